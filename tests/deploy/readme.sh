#!/usr/bin/env bash
# Runs every shell block of the README, as typed and in order, in a clone in a bare Debian 12. The
# user has sudo, and a job.jar. Those blocks include `./dev demo` and `./dev test`.
set -euo pipefail
source tests/deploy/bare_system.sh

new_system bookworm
check "sudo installs" apt_get_install sudo
echo 'user ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
rm "$root"/var/lib/apt/lists/*_*
give_clone
give_job shapecache

# shellcheck disable=SC2016 # The backquotes are Markdown's.
commands=$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$root/home/user/shapecache/README.md")
check "the README's commands run" script_as user "cd shapecache"$'\n'"$commands"
expect_output '^100% tests passed'
expect_output '^result score '
expect_packs_from_the_pool
expect_output '^4096 rows; row 1 starts at 768$'
