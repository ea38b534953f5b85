#!/usr/bin/env bash
# Usage: release_check.sh [NAME...]
#
# The checks that a release must pass, and that are too slow for .ci/run: by default all of them.
# Stops at the first that fails.
set -euo pipefail
source scripts/setup.sh

all=(arm64 packages compat compose soak readme debian13 conda)
(($#)) || set -- "${all[@]}"
for name; do
  [[ " ${all[*]} " == *" $name "* ]] || fail "there is no check $name: choose from ${all[*]}"
done
[[ -z $(git status --porcelain) ]] || fail "commit your changes first: most checks use a clone"

export DEV_STRICT=1
source scripts/stages.sh
for name; do
  case $name in
    compat | soak) stage "$name" ;;
    *) stage deploy-test "$name" ;;
  esac
done
