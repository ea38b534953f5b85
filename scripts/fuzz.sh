#!/usr/bin/env bash
# Usage: fuzz.sh [SECONDS] [NAME...]
#
# New inputs and findings go to build/fuzz, so the checked-in corpus changes only by hand.
set -euo pipefail
source scripts/setup.sh

seconds=300
if [[ ${1:-} =~ ^[0-9]+$ ]]; then
  seconds=$1
  shift
fi
(($#)) || set -- tests/fuzz/corpus/*

build fuzz fuzzers
for name in "${@##*/}"; do
  [[ -d tests/fuzz/corpus/$name ]] || fail "there is no fuzz target $name: see tests/fuzz/corpus"
  mkdir -p "build/fuzz/corpus/$name"
  say "fuzzing $name for $seconds seconds"
  "build/fuzz/bin/${name}_fuzzer" -max_total_time="$seconds" -verbosity=0 -print_final_stats=1 \
    -artifact_prefix="build/fuzz/$name-" "build/fuzz/corpus/$name" "tests/fuzz/corpus/$name"
done
