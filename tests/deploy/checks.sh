# shellcheck shell=bash
# What the deployment tests share. Like them, it expects to run in the repository's root.

source scripts/sandbox.sh

# check CLAIM COMMAND...: ends the test unless the command succeeds. `set -e` does not reach into
# a function that is checked, so chain its steps with &&.
check() {
  if "${@:2}" >"$sandbox/check.log" 2>&1; then
    echo "ok: $1"
  else
    tail -n 40 "$sandbox/check.log" >&2
    fail "FAILED: $1"
  fi
}

# prometheus_api ENDPOINT [CURL_OPTION...]: asks the Prometheus at $prometheus_address.
prometheus_api() { fetch "http://${prometheus_address:?}/api/v1/$1" "${@:2}"; }

# query EXPRESSION: its values, one a line.
query() { prometheus_api query --data-urlencode "query=$1" | jq -r '.data.result[].value[1]'; }

# gives VALUE COMMAND...
gives() {
  local found
  found=$("${@:2}") || return
  [[ $found == "$1" ]] && return
  echo "expected $1, found $found, from: ${*:2}"
  return 1
}

# prometheus_agrees_with STATS_COMMAND...: on the current and peak entries and bytes of each cache.
prometheus_agrees_with() {
  local stats cache field expected
  stats=$("$@") || return
  for cache in shape tad; do
    for field in entries bytes peak_entries peak_bytes; do
      expected=$(jq -e ".${cache}s.$field | select(. > 0)" <<<"$stats") &&
        gives "$expected" query "shapecache_$field{cache='$cache'}" || return
    done
  done
}
