#!/usr/bin/env bash
# Usage: bundle.sh BUILD_DIR DIR COMPONENT...
#
# Installs those components of a build in a fresh DIR, with every library that the programs load
# but for glibc's. The tree can be moved, and runs wherever glibc is new enough.
set -euo pipefail
source scripts/setup.sh

build_dir=$1
tree=$2
private=$tree/lib/shapecache
licences=$tree/share/doc/shapecache/bundled
glibc='^(ld-linux.*|lib(c|dl|m|pthread|resolv|rt|util))\.so'

# Prints the file or the directory with the licence of a library, if its packager can tell.
licence_of() {
  local record package
  if [[ $1 == "$conda_env"/* ]]; then
    record=$(grep -lF "\"${1#"$conda_env"/}\"" "$conda_env"/conda-meta/*.json | sed -n 1p) &&
      echo "$(grep -oP '"extracted_package_dir": "\K[^"]+' "$record")/info/licenses"
  else
    package=$(dpkg-query --search "*/${1##*/}" 2>/dev/null | sed -n '1s/:.*//p') &&
      echo "/usr/share/doc/$package/copyright"
  fi
}

rm -rf "$tree"
for component in "${@:3}"; do
  cmake --install "$build_dir" --strip --component "$component" --prefix "$tree" >/dev/null
done

mkdir -p "$private" "$licences"
# Without that variable, ldd finds the libraries that the programs were linked with.
libraries=$(env --unset LD_LIBRARY_PATH ldd "$build_dir"/bin/shapecache{,d})
! grep -F 'not found' <<<"$libraries" || fail "libraries are missing: build again"
while read -r name path; do
  [[ ! $name =~ $glibc ]] || continue
  install --mode 644 "$path" "$private/$name"
  if licence=$(licence_of "$(realpath "$path")") && [[ -e $licence ]]; then
    cp --recursive --dereference "$licence" "$licences/$name"
  else
    say "found no licence for $name: add one before you pass $tree on"
  fi
done < <(sed -n 's/^\s*\(\S*\) => \(.*\) (0x.*/\1 \2/p' <<<"$libraries" | sort --unique)

# DT_RPATH goes before LD_LIBRARY_PATH, by which a job may offer its own protobuf or Abseil.
patchelf --force-rpath --set-rpath "\$ORIGIN/../lib/shapecache" "$tree"/bin/*
patchelf --force-rpath --set-rpath "\$ORIGIN" "$private"/*
# The agent and the client library join other people's processes, and bring no library with them.
for library in "$tree"/lib/*.so; do patchelf --remove-rpath "$(realpath "$library")"; done
