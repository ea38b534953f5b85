#!/usr/bin/env bash
# The README's commands, in a bare Debian 12, as a user who has micromamba and cannot be root.
# What that user installs must then run beside the system's own JVM, with the checkout gone.
set -euo pipefail
source tests/deploy/bare_system.sh

micromamba=$(type -P micromamba) || fail "this needs micromamba on PATH"

says_how_to_get_micromamba() {
  ! as user shapecache/dev demo >"$sandbox/refusal" 2>&1 && cat "$sandbox/refusal" &&
    gives 1 grep --count '' "$sandbox/refusal" && grep -q 'install micromamba' "$sandbox/refusal"
}

says_that_it_lacks_certificates() {
  ! as user shapecache/dev demo >"$sandbox/refusal" 2>&1 && grep -i certificate "$sandbox/refusal"
}

new_system bookworm
give_clone
check "without micromamba, one line says how to get it" says_how_to_get_micromamba

cp "$micromamba" "$root/usr/local/bin"
check "micromamba says why it cannot download" says_that_it_lacks_certificates
install -D {"$root$authorities","$root/etc/ssl/certs"}/ca-certificates.crt
run_readme shapecache 'export DEV_STRICT="not-root conda-forge"'
expect_output '^100% tests passed'
# shellcheck disable=SC2016 # The system's shell expands it.
run_readme_examples 'export PATH=$PWD/build/conda/bin:$PATH'
expect_output 'shapecache_server-.*-manylinux_2_(1[0-9]|2[0-8])_'

rm -rf "$root/home/user/shapecache"
check "a JVM installs" apt_get_install default-jre-headless
give_job .
runs_replay_and_job .local/bin
