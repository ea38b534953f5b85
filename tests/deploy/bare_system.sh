# shellcheck shell=bash
# A bare Debian, made by debootstrap, for tests that must not find this host's packages. It has
# mount and PID namespaces of its own, and the user "user". This needs root.

source tests/deploy/checks.sh
((EUID == 0)) || fail "making a bare Debian needs root"
need debootstrap git

root=$PWD/build/bare/running-$$
trap 'clean_sandbox; rm -rf --one-file-system "$root"' EXIT

# The system trusts what this host trusts, so that it works behind the same proxy.
authorities=/opt/host-authorities
bare_environment=(LANG=C.UTF-8 PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin)
mapfile -t -O "${#bare_environment[@]}" bare_environment < <(env | grep -iE '^(https?|no)_proxy=')
bare_environment+=({SSL_CERT_FILE,CURL_CA_BUNDLE,PIP_CERT}"=$authorities/ca-certificates.crt")
[[ ! -f /etc/ssl/certs/java/cacerts ]] ||
  bare_environment+=("MAVEN_OPTS=-Djavax.net.ssl.trustStore=$authorities/cacerts")

# new_system SUITE: replaces the system in $root with a fresh one.
new_system() {
  local base=build/bare/$1 file
  mkdir -p build/bare
  if [[ ! -d $base ]]; then
    rm -rf --one-file-system "$base.new"
    check "debootstrap makes Debian $1" debootstrap --variant=minbase "$1" "$base.new"
    rm "$base.new"/var/lib/apt/lists/*_*
    mv "$base.new" "$base"
  fi
  rm -rf --one-file-system "$root"
  cp --archive "$base" "$root"
  mkdir "$root$authorities"
  for file in /etc/ssl/certs/{ca-certificates.crt,java/cacerts}; do
    [[ ! -f $file ]] || cp "$file" "$root$authorities"
  done
  cp /etc/{hosts,resolv.conf} "$root/etc"
  install /dev/stdin "$root/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101' # Start no service.
  as root useradd --create-home user
}

# as USER COMMAND...: runs it in the system, in user's home. What it leaves running is killed.
# Each step has a line of its own, since `bash -e` would pass over a failure inside an && list.
# pivot_root is used since a process in a chroot may make no user namespace, as some tests do.
as() {
  # shellcheck disable=SC2016 # The inner shell expands these.
  env --ignore-environment "${bare_environment[@]}" unshare --mount --pid --fork --kill-child \
    bash -ec 'mount --bind "$0" "$0"
      cd "$0"
      mount --types proc proc proc
      mount --rbind /dev dev
      mount --rbind /sys sys
      pivot_root . mnt
      hash -r
      umount --lazy /mnt
      cd /home/user 2>/dev/null || true
      runuser --user "$1" -- "${@:2}"
      exit' "$root" "$@"
}

# script_as USER SCRIPT: the same for a script, which stops at its first failure.
script_as() { as "$1" bash -euxo pipefail -c "$2"; }

apt_get_install() {
  as root apt-get -qq update &&
    as root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@"
}

# give PATH...: copies files to user's home.
give() {
  cp --recursive "$@" "$root/home/user"
  as root chown --recursive user: .
}

# Puts a clone of what is committed in ~/shapecache.
give_clone() {
  git clone --quiet --no-hardlinks . "$root/home/user/shapecache"
  as root chown --recursive user: .
}

# Puts job.jar, an ND4J job, in the directory below user's home, with its jars beside it.
give_job() {
  need @java python3
  python3 tests/deploy/make_job.py "$root/home/user/$1"
  as root chown --recursive user: .
}

# expect_output REGEX: the last check has printed a line that matches.
expect_output() {
  grep -qE -- "$1" "$sandbox/check.log" ||
    fail "FAILED: no line matches \"$1\" in:"$'\n'"$(tail -n 40 "$sandbox/check.log")"
}

# What `shapecache run` reports after a job that has used the pool.
expect_packs_from_the_pool() { expect_output '^shapecache: asked for: .* [1-9][0-9,]* TAD pack'; }

# run_readme SECTION SETUP: runs the script SETUP, and then the shell blocks below that heading of
# the README, as user and in the clone.
run_readme() {
  local commands
  # shellcheck disable=SC2016 # The backquotes are Markdown's.
  commands=$(sed -n "/^#* $1\$/,/^## /p" "$root/home/user/shapecache/README.md" |
    sed -n '/^```sh$/,/^```$/{/^```/!p}')
  [[ -n $commands ]] || fail "the README has no commands below \"$1\""
  check "the README's commands below \"$1\" run" \
    script_as user "cd shapecache; $2"$'\n'"$commands"
}

# run_readme_examples SETUP: those for ND4J, C++ and Python.
run_readme_examples() {
  give_job shapecache
  run_readme "An ND4J job" "$1"
  sed -i '0,/^+ shapecache run /d' "$sandbox/check.log" # The demo before it prints a report too.
  expect_output '^result score '
  expect_packs_from_the_pool
  run_readme "From C++" "$1; PATH=~/.local/bin:\$PATH"
  expect_output '^4096 rows; row 1 starts at 768$'
  expect_output '^entries +[0-9]+ +1$'
  run_readme "From Python" "$1"
  expect_output '^axis 2: right$'
  expect_packs_from_the_pool
}

# runs_replay_and_job BIN_DIR: an ordinary user runs the programs there, with no flag.
runs_replay_and_job() {
  give tests/data/traces/bert_base.*
  check "a replay runs from $1" script_as user "PATH=\$(realpath '$1'):\$PATH"'
    shapecached --metrics-listen off &
    shapecache health --wait 60
    shapecache replay bert_base.keys.jsonl.gz --workers 4
    shapecache stats --json
    kill $!
    wait $!'
  expect_output '"entries":551'
  check "an ND4J job runs from $1" as user "$1/shapecache" run -- java -jar job.jar
  expect_output '^result score '
  expect_packs_from_the_pool
}
