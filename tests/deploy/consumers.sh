#!/usr/bin/env bash
# Builds a worker outside the checkout in each way that the docs offer, and runs it against an
# installed daemon. FetchContent clones this repository, so it sees only what is committed.
set -euo pipefail
source tests/deploy/checks.sh
need @build @test @package
build release shapecached shapecache_cli shapecache_client shapecache_client_static

prefix=$sandbox/moved
consumer=$sandbox/consumer

install_and_move() {
  scripts/bundle.sh build/release "$sandbox/installed" library development agent programs &&
    mv "$sandbox/installed" "$prefix"
}

# A job's LD_LIBRARY_PATH may well offer other builds of the same libraries.
programs_load_only_their_own_libraries() {
  LD_LIBRARY_PATH=/usr/lib/$(uname -m)-linux-gnu ldd "$prefix"/bin/* >"$sandbox/libraries" &&
    grep -F "=> $prefix/" "$sandbox/libraries" | grep libgrpc &&
    ! grep -F '=>' "$sandbox/libraries" | grep -vF "=> $prefix/" |
    grep -vE '^\s*lib(c|dl|m|pthread|rt)\.so'
}

# shares PROGRAM: it uses the pool, and loads neither gRPC, protobuf nor Boost.
shares() { gives "128 rows, shared" "$1" && ! ldd "$1" | grep -E 'grpc|protobuf|boost'; }

# A JVM does not start if it cannot load an agent.
runs_java_with() { shapecache run -- java -version 2>&1 | grep -F -- "-agentpath:$1"; }

# builds_with_cmake NAME OPTION...
builds_with_cmake() {
  cmake -S "$consumer" -B "$sandbox/$1" -G Ninja "${@:2}" && cmake --build "$sandbox/$1" &&
    shares "$sandbox/$1/shared_worker" && shares "$sandbox/$1/static_worker" &&
    ! grep -iE '^\w*(grpc|protobuf|boost)' "$sandbox/$1/CMakeCache.txt"
}

builds_with_pkg_config() {
  local -x PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib
  local flags
  read -ra flags < <(pkg-config --cflags --libs shapecache) &&
    g++ -std=c++20 "$consumer/main.cc" "${flags[@]}" -o "$sandbox/worker" &&
    shares "$sandbox/worker" &&
    gcc -std=c99 -fsyntax-only -xc "${flags[@]}" - <<<'#include <shapecache.h>'
}

cp -r tests/deploy/consumer "$consumer"
check "the project installs" install_and_move
start_daemon "$prefix/bin"
check "the programs run from a moved prefix" shapecache health
check "they load only glibc from outside it" programs_load_only_their_own_libraries
check "run gives a JVM the installed agent" runs_java_with "$prefix/lib/libshapecache-nd4j.so"
check "find_package" builds_with_cmake found -DCMAKE_PREFIX_PATH="$prefix"
check "pkg-config" builds_with_pkg_config
check "FetchContent" builds_with_cmake fetched -DSHAPECACHE_GIT_URL="file://$PWD"
