#!/usr/bin/env bash
# Usage: compose.sh [--no-build]
#
# Brings deploy/compose.yaml up under a name and a port of its own, and kills its daemon.
set -euo pipefail
source tests/deploy/checks.sh
need curl jq
docker compose version &>/dev/null || fail "this needs Docker 23 or later, with its Compose plugin"

export SHAPECACHE_IMAGE=${SHAPECACHE_IMAGE:-shapecache:latest}
export COMPOSE_PROJECT_NAME=shapecache-test-$$ COMPOSE_FILE=deploy/compose.yaml PROMETHEUS_PORT=0

tear_down() {
  (($? == 0)) || docker compose logs --tail 20 >&2 || true
  docker compose down --volumes --timeout 5 &>/dev/null || say "cannot remove $COMPOSE_PROJECT_NAME"
  clean_sandbox
}

stats() { docker compose exec -T daemon shapecache stats --json; }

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
  '') docker build --build-arg "BASE_IMAGE=${BASE_IMAGE:-debian:bookworm-slim}" -t "$SHAPECACHE_IMAGE" . ;;
  --no-build) ;;
  *) fail "unknown option $1: the only one is --no-build" ;;
esac

trap tear_down EXIT
check "the stack comes up" docker compose up --detach --no-build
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

check "the daemon is killed" docker kill "$daemon"
check "the workers notice" eventually every_worker_says "not attached"
check "Prometheus notices" eventually gives 0 query 'up{job="shapecache"}'
check "the daemon starts again" docker start "$daemon"
check "every worker reattaches" eventually every_worker_says "attached to daemon 2"
check "5 workers are attached" workers_are_counted 5
check "they refill the pool" eventually gives "$entries" query 'sum(shapecache_entries)'
check "they let go of the old one" eventually gives 0 query shapecache_old_arena_bytes
# A worker exits on a wrong byte, and nothing restarts it.
check "no worker has exited" gives true inspect '{{.State.Running}}' "${workers[@]}"

check "the stack stops" docker compose stop --timeout 60
check "all exit cleanly" gives 0 inspect '{{.State.ExitCode}}' "$daemon" "${workers[@]}"
