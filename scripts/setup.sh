# shellcheck shell=bash
# Installing and building, for ./dev and its scripts. Source it from the repository's root.

say() { printf 'dev: %s\n' "$*" >&2; }

fail() {
  say "$@"
  exit 1
}

# skip WHAT: reports a check that cannot run here. That is a failure if DEV_STRICT is set, as in CI.
skip() {
  [[ -z ${DEV_STRICT:-} ]] || fail "DEV_STRICT is set, and this would be skipped: $*"
  say "skipped $*"
}

source scripts/dependencies.sh

# Puts a virtual environment on PATH, with this checkout's Python package, its test tools and buf.
use_python_tools() {
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  # Exported, so that the tests' own builds of the wheel find these objects in ccache.
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD
  say "installing the Python package in build/venv"
  SKBUILD_BUILD_DIR=build/python build/venv/bin/pip install --quiet '.[dev]' buf-bin==1.75.0
  PATH=$PWD/build/venv/bin:$PATH
}

# build PRESET [TARGET...]
build() {
  cmake --preset "$1" --log-level=WARNING >/dev/null
  cmake --build --preset "$1" ${2:+--target "${@:2}"}
}

# Puts the source of the latest release in build/released/source. Returns false, and says why, if
# the git history does not have it.
unpack_release() {
  local commit=861846c3355a28f3a480f202c42036c69d861b81 dir=build/released
  [[ $(cat "$dir/commit" 2>/dev/null) != "$commit" ]] || return 0
  if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
    say "the released commit ${commit:0:7} is not in the git history: use a full clone"
    return 1
  fi
  rm -rf "$dir"
  mkdir -p "$dir/source"
  git archive "$commit" | tar --extract --touch --directory "$dir/source" ||
    fail "cannot unpack commit $commit"
  echo "$commit" >"$dir/commit"
}

# check_skips SUITE JUNIT_FILE...: if DEV_STRICT is set, fails on a skipped test that
# tests/expected_skips.txt does not list.
check_skips() {
  [[ -z ${DEV_STRICT:-} ]] || python3 scripts/check_skips.py tests/expected_skips.txt "$@"
}

# run_ctest PRESET [OPTION...]
run_ctest() {
  local report=$PWD/build/$1/junit.xml
  ctest --parallel "${CTEST_PARALLEL_LEVEL:-$(nproc)}" --output-junit "$report" --preset "$@"
  check_skips "$1" "$report"
}

# run_pytest [ARG...]
run_pytest() {
  pytest --junit-xml build/pytest.xml "$@"
  check_skips python build/pytest.xml
}

maven() {
  mvn --batch-mode --no-transfer-progress --file client/java/pom.xml \
    "-Dnd4j.platform=linux-$(uname -m | sed s/aarch64/arm64/)" "$@"
}
