#!/usr/bin/env bash
# The README's two commands, as root, in a clone in a bare Debian 13.
set -euo pipefail
source tests/deploy/bare_system.sh

new_system trixie
give_clone
as root chown --recursive root: shapecache
check "./dev demo passes in Debian 13" as root shapecache/dev demo
check "./dev test passes in Debian 13" as root env DEV_STRICT=no-conda shapecache/dev test
expect_output '^100% tests passed'
