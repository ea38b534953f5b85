#!/usr/bin/env bash
# Usage: clean_debian.sh [STAGE...]
#
# Builds stages of tests/deploy/Dockerfile, by default all, from what is committed. Needs Docker.
set -euo pipefail
source tests/deploy/checks.sh
need git

(($#)) || set -- programs consumer demo test
git clone --quiet . "$sandbox/context/shapecache"
if [[ $* =~ programs|consumer ]]; then
  ./dev package
  cp -r dist "$sandbox/context"
fi
for stage; do
  docker build --file tests/deploy/Dockerfile --target "$stage" \
    --build-arg "BASE_IMAGE=${BASE_IMAGE:-debian:bookworm-slim}" "$sandbox/context"
  echo "ok: $stage, in a clean Debian"
done
