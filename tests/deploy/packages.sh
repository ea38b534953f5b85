#!/usr/bin/env bash
# Makes everything in dist, and uses each file in a bare Debian, of this host's release.
set -euo pipefail
source tests/deploy/bare_system.sh
need lintian

suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

runs_python_job() {
  echo 'import shapecache
shapecache.connect(strict=True).get_or_create_tad((2, 3), dtype="float32")' >"$root/home/user/job.py"
  check "a Python job runs" script_as user '. venv/bin/activate; shapecache run -- python job.py'
  expect_packs_from_the_pool
}

# The client's wheel is for one version of Python, so it is built with Debian's.
PATH=/usr/bin:$PATH ./dev package
check "lintian finds no error" lintian --fail-on error dist/*.deb

new_system "$suite"
check "Python and a JVM install" apt_get_install python3-venv default-jre-headless
give dist
give_job .
check "the tarball unpacks" script_as user \
  'tar -xzf dist/*.tar.gz; mv shapecache-* "moved here"'
runs_replay_and_job "moved here/bin"
check "the two wheels install" script_as user \
  'python3 -m venv venv; venv/bin/pip install --no-index dist/*.whl'
runs_replay_and_job venv/bin
runs_python_job

check "a compiler installs" apt_get_install cmake g++ git libxxhash-dev ninja-build python3-dev
give_clone
# shellcheck disable=SC2016 # The system's shell expands it.
check "the client's wheel installs from a git URL" script_as user \
  'venv/bin/pip uninstall --yes shapecache; venv/bin/pip install "git+file://$PWD/shapecache"'
runs_python_job

check "the libraries' Debian packages install" script_as root \
  'apt-get -qq install --no-install-recommends ./dist/libshapecache*.deb
  if dpkg-query --show | grep -E "grpc|protobuf|boost"; then exit 1; fi'
# shellcheck disable=SC2016 # The system's shell expands these.
check "a worker builds against them, and from git" script_as user '
  cp -r shapecache/tests/deploy/consumer .
  cmake -S consumer -B found -G Ninja
  cmake -S consumer -B fetched -G Ninja -DSHAPECACHE_GIT_URL="file://$PWD/shapecache"
  for build in found fetched; do
    cmake --build $build
    $build/shared_worker | grep "128 rows"
    $build/static_worker | grep "128 rows"
  done'

check "the daemon's Debian package installs" script_as root \
  'apt-get -qq install --no-install-recommends ./dist/shapecache_*.deb
  id shapecache
  dpkg --listfiles shapecache | grep -Ec "man1/.|completions/." | grep -x 6'
runs_replay_and_job /usr/bin
