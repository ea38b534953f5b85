# shellcheck shell=bash
# Installing and building, for ./dev and its scripts. Source it from the repository's root.

say() { printf 'dev: %s\n' "$*" >&2; }

fail() {
  say "$@"
  exit 1
}

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

# need NAME...: installs the Debian packages that are missing. @LIST is scripts/packages/LIST.txt.
# On any other system it names them, and leaves the rest to the build's own checks.
need() {
  local name packages=() missing=() sudo=()
  for name; do
    case $name in
      @*) mapfile -t -O "${#packages[@]}" packages <"scripts/packages/${name#@}.txt" ;;
      *) packages+=("$name") ;;
    esac
  done
  if ! is_debian_12; then
    say "this is not Debian 12, so nothing is installed. You need its equivalents of: ${packages[*]}"
    return
  fi
  for name in "${packages[@]}"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
      missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo. As root, run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  say "installing ${missing[*]}"
  # An unreachable source of the user's own need not stop Debian's packages from installing.
  "${sudo[@]}" apt-get -qq update || say "going on with the package lists at hand"
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 \
    install --no-install-recommends "${missing[@]}" >/dev/null
}

# Puts a virtual environment on PATH, with this checkout's Python package, its test tools and buf.
use_python_tools() {
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  # Exported, so that the tests' own builds of the wheel find these objects in ccache.
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD
  say "installing the Python package in build/venv"
  SKBUILD_BUILD_DIR=build/python build/venv/bin/pip install --quiet '.[dev]' buf-bin==1.75.0
  PATH=$PWD/build/venv/bin:$PATH
}

# use_conda PACKAGE...: puts programs that Debian 12 lacks on PATH, from conda-forge by way of
# build/tools. Returns false if there is no micromamba to install them with.
use_conda() {
  local package prefix
  command -v micromamba >/dev/null || return
  for package; do
    prefix=$PWD/build/tools/$package
    if [[ ! -d $prefix/bin ]]; then
      say "installing $package in build/tools"
      micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$package" ||
        fail "cannot install $package"
    fi
    PATH=$prefix/bin:$PATH
  done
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

# run_ctest PRESET [OPTION...]
run_ctest() { ctest --parallel "${CTEST_PARALLEL_LEVEL:-$(nproc)}" --preset "$@"; }

maven() {
  mvn --batch-mode --no-transfer-progress --file client/java/pom.xml \
    "-Dnd4j.platform=linux-$(uname -m | sed s/aarch64/arm64/)" "$@"
}
