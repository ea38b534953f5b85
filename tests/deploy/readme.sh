#!/usr/bin/env bash
# Runs every shell block of the README, as typed and in order, in a clone in a bare Debian 12. The
# user has sudo, and a job.jar. The first block has `./dev demo` and `./dev test`.
set -euo pipefail
source tests/deploy/bare_system.sh

check "the README has only the four blocks that are run here" gives 4 grep -c '^```sh$' README.md

new_system bookworm
check "sudo installs" apt_get_install sudo
cat >"$root/etc/sudoers.d/user" <<END
user ALL=(ALL) NOPASSWD: ALL
Defaults env_keep += "http_proxy https_proxy no_proxy"
END
rm "$root"/var/lib/apt/lists/*_*
give_clone

run_readme shapecache 'export DEV_STRICT="not-root no-conda"'
expect_output '^100% tests passed'
run_readme_examples true
