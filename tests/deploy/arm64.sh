#!/usr/bin/env bash
# Cross-builds the client library for arm64, and runs a forking worker under qemu-user against the
# native daemon, with each size of page that arm64 has.
set -euo pipefail
source tests/deploy/checks.sh
need @build g++-aarch64-linux-gnu qemu-user
build programs shapecached shapecache_cli

worker=$sandbox/worker

build_worker() {
  aarch64-linux-gnu-g++ -std=c++20 -O1 -I. -Icore/include -Iclient/include -o "$worker" \
    tests/fault/emulated_worker.cc tests/fault/workload.cc \
    -Lbuild/arm64/lib -lshapecache "-Wl,-rpath,$PWD/build/arm64/lib"
}

runs_with_pages_of() {
  shapecache resize 4MiB &&
    qemu-aarch64 -L /usr/aarch64-linux-gnu -p "$1" "$worker" "$1" "$(command -v shapecache)" |
    grep -x ok
}

check "the library builds for arm64" build arm64
check "a worker builds against it" build_worker
start_daemon build/programs/bin
for bytes in 4096 16384 65536; do
  check "the worker runs with pages of $bytes bytes" runs_with_pages_of $bytes
done
