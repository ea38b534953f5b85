#!/usr/bin/env bash
# Makes everything in dist from build/programs. docs/install.md says what each file holds.
set -euo pipefail
source scripts/setup.sh
umask 022 # The archives keep the modes of their files.

version=$(build/programs/bin/shapecached --version | cut -d' ' -f2)
stage=build/package
python=$stage/venv/bin/python

make_tarball() {
  local name
  name=shapecache-$version-linux-$(uname -m)
  scripts/bundle.sh build/programs "$stage/$name" library development agent programs
  tar --create --gzip --owner 0 --group 0 --file "dist/$name.tar.gz" --directory "$stage" "$name"
}

# The newest version of glibc that a file in this directory asks for, such as 2_36.
glibc_needed_by() {
  objdump --private-headers "$1"/bin/* "$1"/lib/*.so "$1"/lib/shapecache/* |
    grep -oP ' GLIBC_\K2\.\d+' | sort --version-sort | tail -n 1 | tr . _
}

# A wheel's "data" is installed in the environment's own prefix, so the programs need no wrapper.
make_server_wheel() {
  local root=$stage/wheel name=shapecache_server-$version
  local tree=$root/$name.data/data info=$root/$name.dist-info
  scripts/bundle.sh build/programs "$tree" agent programs
  rm -r "$tree/lib/systemd"
  mkdir "$info"
  cat >"$info/METADATA" <<END
Metadata-Version: 2.4
Name: shapecache-server
Version: $version
Summary: The shapecache daemon, its command-line tool and its ND4J agent
License: Apache-2.0. The licences of the bundled libraries are in share/doc/shapecache/bundled.
END
  cat >"$info/WHEEL" <<END
Wheel-Version: 1.0
Root-Is-Purelib: false
Tag: py3-none-manylinux_$(glibc_needed_by "$tree")_$(uname -m)
END
  "$python" -m wheel pack --dest-dir dist "$root" >/dev/null
}

make_client_wheel() {
  CMAKE_CXX_COMPILER_LAUNCHER=ccache SKBUILD_BUILD_DIR=$stage/python \
    "$python" -m pip wheel --quiet --no-deps --wheel-dir dist .
}

make_debian_packages() {
  cpack --preset programs >"$stage/cpack.log" 2>&1 || fail "$(<"$stage/cpack.log")"
  rm -r dist/_CPack_Packages
}

rm -rf dist "$stage"
mkdir dist
python3 -m venv "$stage/venv"
"$python" -m pip install --quiet wheel
make_tarball
make_server_wheel
make_client_wheel
if [[ -f $conda_marker ]] || ! command -v dpkg-shlibdeps >/dev/null; then
  say "made no Debian packages: those need a build with apt's libraries"
else
  make_debian_packages
fi
ls dist/*
