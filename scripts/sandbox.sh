# shellcheck shell=bash
# A temporary directory and background programs, all gone when the sourcing script exits.

source scripts/setup.sh

# Not under TMPDIR, which may be too long for a socket's path.
sandbox=$(mktemp -d /tmp/shapecache.XXXXXX)

clean_sandbox() {
  local pid
  # Latest first, since a program may need an earlier one in order to stop.
  for pid in $(jobs -p | tac); do
    if kill "$pid" 2>/dev/null; then wait "$pid" || true; fi
  done
  rm -rf "$sandbox"
}
trap clean_sandbox EXIT

# eventually COMMAND...: retries until it succeeds. Returns false after two minutes.
eventually() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

# start NAME READY COMMAND...: runs it in the background, with its output in $sandbox/NAME.log, and
# returns once a line there matches the regular expression READY.
start() {
  local log=$sandbox/$1.log
  : >"$log"
  "${@:3}" >>"$log" 2>&1 &
  eventually is_ready_or_gone "$log" "$2" $! || true
  grep -qE "$2" "$log" || fail "$1 did not start:"$'\n'"$(<"$log")"
}

is_ready_or_gone() { grep -qE "$2" "$1" || ! kill -0 "$3" 2>/dev/null; }

# start_daemon BIN_DIR: puts BIN_DIR on PATH, and starts a daemon that later commands will find.
start_daemon() {
  PATH=$(realpath "$1"):$PATH
  unset "${!SHAPECACHE_@}"
  export SHAPECACHE_RUNTIME_DIR=$sandbox/run
  start daemon ready: shapecached --metrics-listen 127.0.0.1:0
}

metrics_address() { grep -m1 -oP 'http://\K[0-9.:]+(?=/metrics)' "$sandbox/daemon.log"; }

fetch() { curl --fail --silent --show-error --max-time 60 --noproxy '*' "$@"; }

scrape() { fetch "http://$(metrics_address)/metrics"; }
