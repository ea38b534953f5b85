# shellcheck shell=bash
# Installs what a command needs, from apt or from conda-forge. setup.sh sources it.
#
# DEV_PACKAGES chooses the source: apt, conda, or none. By default it is apt wherever that works,
# and else conda. A checkout that was last built with conda keeps to it.

conda_env=$PWD/build/conda
conda_marker=build/built-with-conda

# need NAME...: a NAME is a Debian package, or @LIST for those of scripts/packages/LIST.txt. The
# conda environment stands in for every list, but not for the other packages.
need() {
  local name lists=() others=()
  for name; do
    case $name in
      @*) mapfile -t -O "${#lists[@]}" lists <"scripts/packages/${name#@}.txt" ;;
      *) others+=("$name") ;;
    esac
  done
  [[ ! -f $conda_marker ]] || : "${DEV_PACKAGES:=conda}"
  case ${DEV_PACKAGES:-} in
    '') apt_install "${lists[@]}" || DEV_PACKAGES=conda ;;
    apt) apt_install "${lists[@]}" || fail "cannot install the dependencies: $apt_trouble" ;;
    conda | none) ;;
    *) fail "DEV_PACKAGES is $DEV_PACKAGES, but must be apt, conda or none" ;;
  esac
  if [[ ${DEV_PACKAGES:-} == conda ]]; then
    enter_conda_env
  elif [[ -f $conda_marker ]]; then
    forget_builds
  fi

  if [[ ${DEV_PACKAGES:-apt} == apt ]]; then
    apt_install "${others[@]}" || fail "cannot install ${others[*]}: $apt_trouble"
    return
  fi
  for name in "${others[@]}"; do
    command -v "$name" >/dev/null || say "this also needs your system's equivalent of Debian's $name"
  done
}

# They have the paths of the compilers and libraries that they were configured with.
forget_builds() {
  rm -rf build/{programs,release,tidy,asan,tsan,fuzz,python,venv} client/java/target "$conda_marker"
}

# Prints what apt would install to satisfy the arguments. Returns false if it cannot satisfy them.
apt_plan() {
  local plan
  plan=$(apt-get --simulate satisfy --no-install-recommends --no-remove "$@" 2>/dev/null) &&
    sed -n 's/^Inst \([^ ]*\).*/\1/p' <<<"$plan"
}

# Asks sudo itself only if that needs no password, since it reports a user who may not use it.
may_use_sudo() {
  command -v sudo >/dev/null &&
    { [[ " $(id -Gn) " =~ \ (sudo|admin|wheel)\  ]] || sudo --non-interactive true 2>/dev/null; }
}

# apt_install REQUIREMENT...: each is such as "cmake (>= 3.25)". Returns false, with the reason in
# $apt_trouble, if apt is not the way to get them here.
apt_install() {
  local missing sudo=()
  (($#)) || return 0
  apt_trouble="this system has no apt"
  command -v apt-get >/dev/null || return
  if missing=$(apt_plan "$@") && [[ -z $missing ]]; then return 0; fi
  if ((EUID != 0)); then
    apt_trouble="you are not root and have no sudo"
    may_use_sudo || return
    sudo=(sudo)
  fi
  # One unreachable source need not stop the packages of the others from installing.
  "${sudo[@]}" apt-get -qq update || say "going on with the package lists at hand"
  apt_trouble="apt's packages are missing, too old or in conflict"
  missing=$(apt_plan "$@") || return
  say "installing $(wc -w <<<"$missing") packages with apt"
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 \
    satisfy --no-install-recommends --no-remove "$@" >/dev/null || fail "apt-get has failed"
}

# Prints the first of these programs that is here. A shell's set-up often leaves only a variable.
find_conda() {
  local tool
  for tool in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    type -P "$tool" && return
  done
  return 1
}

# Makes the environment unless it matches its file, and puts it to use in this process.
enter_conda_env() {
  local file=scripts/packages/environment.yml tool
  if [[ $(cat "$conda_env/environment.yml" 2>/dev/null) != "$(<"$file")" ]]; then
    tool=$(find_conda) || fail "${apt_trouble:+$apt_trouble, so }the dependencies must come from" \
      "conda-forge: install micromamba (https://mamba.readthedocs.io), mamba or conda, and try again"
    say "${apt_trouble:+$apt_trouble, so }installing the dependencies from conda-forge in build/conda"
    [[ ! -f $conda_marker ]] || forget_builds
    rm -rf "$conda_env"
    # With packages for this glibc, what is built here also runs on older systems, such as RHEL 8.
    CONDA_OVERRIDE_GLIBC=2.28 "$tool" env create --yes --prefix "$conda_env" --file "$file" >&2 ||
      fail "cannot install $file"
    ln -sf pkgconf "$conda_env/bin/pkg-config" # The package lacks the name that people type.
    cp "$file" "$conda_env"
  fi
  if [[ ! -f $conda_marker ]]; then
    forget_builds
    touch "$conda_marker"
  fi
  [[ ${CONDA_PREFIX:-} == "$conda_env" ]] || PATH=$conda_env/bin:$PATH
  export CONDA_PREFIX=$conda_env JAVA_HOME=$conda_env/lib/jvm
  export CMAKE_TOOLCHAIN_FILE=$PWD/cmake/conda.cmake
}

# use_conda PACKAGE...: puts programs that Debian lacks on PATH, from conda-forge by way of
# build/tools. Returns false if there is no micromamba, mamba or conda to install them with.
use_conda() {
  local package prefix tool
  tool=$(find_conda) || return
  for package; do
    prefix=$PWD/build/tools/$package
    if [[ ! -f $prefix/installed ]]; then
      say "installing $package in build/tools"
      rm -rf "$prefix"
      "$tool" create --yes --prefix "$prefix" --override-channels --channel conda-forge \
        "$package" >&2 || fail "cannot install $package"
      touch "$prefix/installed"
    fi
    PATH=$prefix/bin:$PATH
  done
}
