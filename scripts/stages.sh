# shellcheck shell=bash
# `stage ARG...` runs `./dev ARG...`. The time of each stage is printed when the script exits.

times=()
trap 'printf "\nSeconds per stage:\n"; printf "%6d  %s\n" "${times[@]}" "$SECONDS" total' EXIT

stage() {
  local started=$SECONDS
  printf '\n==== ./dev %s\n' "$*"
  ./dev "$@"
  times+=($((SECONDS - started)) "$*")
}
