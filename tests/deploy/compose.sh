#!/usr/bin/env bash
# Usage: compose.sh [--no-build]
#
# Brings deploy/compose.yaml up under a name and a port of its own, and kills, resizes and
# restarts its daemon.
set -euo pipefail
source tests/deploy/checks.sh
need curl jq
docker compose version &>/dev/null || fail "this needs Docker 23 or later, with its Compose plugin"

image=${SHAPECACHE_IMAGE:-shapecache:latest}
export COMPOSE_PROJECT_NAME=shapecache-test-$$ PROMETHEUS_PORT=0 SHAPECACHE_STATE_INTERVAL=1
unset DAEMON_MEMORY SHAPECACHE_MEMORY_LIMIT

# The stack asks for an image that this host lacks, as a first user's does. So that no second
# compilation is needed, Compose builds it from the one under test.
export SHAPECACHE_IMAGE=localhost/$COMPOSE_PROJECT_NAME
export COMPOSE_FILE=deploy/compose.yaml:$sandbox/override.yaml
mkdir "$sandbox/context"
printf 'FROM %s\nLABEL test=%s\n' "$image" "$COMPOSE_PROJECT_NAME" >"$sandbox/context/Dockerfile"
echo "services: {daemon: {build: {context: '$sandbox/context'}}}" >"$sandbox/override.yaml"

tear_down() {
  (($? == 0)) || docker compose logs --tail 20 >&2 || true
  docker compose down --volumes --timeout 5 &>/dev/null || say "cannot remove $COMPOSE_PROJECT_NAME"
  docker image rm --no-prune "$SHAPECACHE_IMAGE" &>/dev/null || true
  clean_sandbox
}

comes_up_without_a_pull() {
  docker compose up --detach 2>&1 | tee "$sandbox/up.log" &&
    ! grep -E "($SHAPECACHE_IMAGE|daemon|worker).* Pulling" "$sandbox/up.log"
}

in_daemon() { docker compose exec -T daemon "$@"; }

stats() { in_daemon shapecache stats --json; }

stat_is() { gives "$2" jq "$1" <<<"$(stats)"; }

state_file_has() { in_daemon zgrep -F "$1" /var/lib/shapecache/keys.jsonl.gz; }

daemon_has_logged() { docker logs "$daemon" 2>&1 | grep "$1"; }

is_warm_with() { eventually stat_is .loading false && in_daemon shapecache exists "$1"; }

resize_is_refused_for_the_container() {
  grep "memory limit of its container" < <(in_daemon shapecache resize "$1" 2>&1) && stat_is .resizes 0
}

workers_are_counted() { eventually gives "$1" query shapecache_clients; }

# every_worker_says LINE
every_worker_says() {
  local worker
  for worker in "${workers[@]}"; do
    docker logs "$worker" 2>&1 | grep -x "$1" || return
  done
}

# inspect FORMAT CONTAINER...: the distinct values.
inspect() { docker inspect --format "$@" | sort -u; }

list_workers() { mapfile -t workers < <(docker compose ps --all --quiet worker); }

case ${1:-} in
  '') docker build --build-arg "BASE_IMAGE=${BASE_IMAGE:-debian:bookworm-slim}" -t "$image" . ;;
  --no-build) docker image inspect "$image" &>/dev/null || fail "there is no $image: leave out --no-build" ;;
  *) fail "unknown option $1: the only one is --no-build" ;;
esac

trap tear_down EXIT
check "the stack builds its image, and comes up" comes_up_without_a_pull
prometheus_address=$(docker compose port prometheus 9090)
daemon=$(docker compose ps --quiet daemon)
list_workers

check "the daemon is healthy" gives healthy inspect '{{.State.Health.Status}}' "$daemon"
check "the daemon is not root" gives 17420 docker exec "$daemon" id -u
check "the image has the ND4J agent" docker exec "$daemon" test -r /usr/lib/libshapecache-nd4j.so
check "the workers are another user" gives 1000 docker exec "${workers[0]}" id -u
check "the target is up" eventually gives 1 query 'up{job="shapecache"}'
check "3 workers are attached" workers_are_counted 3
check "each has been through its keys" eventually every_worker_says "attached to daemon 1"
check "Prometheus agrees with the CLI" eventually prometheus_agrees_with stats
entries=$(query 'sum(shapecache_entries)')

check "2 more workers start" docker compose up --detach --no-build --no-recreate --scale worker=5
list_workers
check "each has been through its keys" eventually every_worker_says "attached to daemon 1"
check "5 workers are attached" workers_are_counted 5
check "Prometheus agrees with the CLI" eventually prometheus_agrees_with stats
check "there are still $entries entries" gives "$entries" query 'sum(shapecache_entries)'

check "a key is added that no worker asks for" in_daemon shapecache get 7x11x13
check "the daemon saves it unasked" eventually state_file_has 7,11,13
check "the daemon is killed" docker kill "$daemon"
check "the workers notice" eventually every_worker_says "not attached"
check "Prometheus notices" eventually gives 0 query 'up{job="shapecache"}'
check "the daemon starts again" docker start "$daemon"
check "every worker reattaches" eventually every_worker_says "attached to daemon 2"
check "5 workers are attached" workers_are_counted 5
check "it has the key from before the kill" is_warm_with 7x11x13
check "it has all the others too" eventually gives $((entries + 1)) query 'sum(shapecache_entries)'
check "the workers let go of the old pool" eventually gives 0 query shapecache_old_arena_bytes

check "a size that its container has no room for is refused" resize_is_refused_for_the_container 1GiB
check "the pool is resized" in_daemon shapecache resize 64MiB
check "every worker follows" eventually every_worker_says "attached to daemon 3"
check "Prometheus sees the new limit" eventually gives $((64 << 20)) query shapecache_memory_limit_bytes
check "no entry is lost" stat_is '.shapes.entries + .tads.entries' $((entries + 1))
check "the workers let go of the old pool" eventually stat_is .old_arena_bytes 0

check "another key is added" in_daemon shapecache get 17x19x23
check "the daemon is restarted cleanly" docker restart --time 60 "$daemon"
check "every worker reattaches" eventually every_worker_says "attached to daemon 4"
check "the old daemon saved its keys as it stopped" daemon_has_logged 'saved [0-9]* keys'
check "the new one has that key" is_warm_with 17x19x23
check "doctor finds no fault in a worker's container" docker exec "${workers[0]}" shapecache doctor
# A worker exits on a wrong byte, and nothing restarts it.
check "no worker has exited" gives true inspect '{{.State.Running}}' "${workers[@]}"

check "the stack stops" docker compose stop --timeout 60
check "all exit cleanly" gives 0 inspect '{{.State.ExitCode}}' "$daemon" "${workers[@]}"
