#!/usr/bin/env bash
# A real Prometheus, with the shipped configuration, scrapes a real daemon and a worker.
set -euo pipefail
source tests/deploy/checks.sh
need @build @test curl jq prometheus
build release shapecached shapecache_cli example_worker

start_prometheus() {
  cp deploy/prometheus/alerts.yml "$sandbox"
  sed "s/daemon:17420/$(metrics_address)/; s/scrape_interval: .*/scrape_interval: 1s/" \
    deploy/prometheus/prometheus.yml >"$sandbox/prometheus.yml"
  start prometheus 'Listening on' prometheus --config.file="$sandbox/prometheus.yml" \
    --storage.tsdb.path="$sandbox/data" --web.listen-address=127.0.0.1:0
  prometheus_address=$(grep -oP 'Listening on" address=\K\S+' "$sandbox/prometheus.log")
}

metrics_are_clean() { scrape | promtool check metrics; }

every_metric_is_documented() {
  local names name
  names=$(scrape | grep -oP '^# TYPE \K(shapecache|process)_\w+') || return
  for name in $names; do
    echo "$name"
    grep -q "^|.*\`$name\`" docs/operations.md || return
  done
}

# A rate needs requests to measure.
has_data_under_load() {
  shapecache get 2x3 --dtype float32 && query "$1" | grep -v NaN
}

# Grafana's variables are replaced as it would replace them.
dashboard_queries() {
  jq -r '.panels[].targets[].expr | gsub("\\$instance"; ".*") | gsub("\\$__rate_interval"; "1m")' \
    deploy/grafana/dashboard.json
}

start_daemon build/release/bin
start_prometheus
start worker '^attached' example_worker

check "the target is up" eventually gives 1 query 'up{job="shapecache"}'
check "the worker is counted" eventually gives 1 query shapecache_clients
check "Prometheus agrees with the CLI" eventually prometheus_agrees_with shapecache stats --json

queries=$(dashboard_queries)
while read -r expression; do
  check "the dashboard has data for $expression" eventually has_data_under_load "$expression"
done <<<"$queries"
names=$(grep -oP 'shapecache_\w+' deploy/prometheus/alerts.yml | sort -u)
for name in $names; do
  check "the alerts' metric $name exists" has_data_under_load "$name"
done

check "promtool finds no fault in the metrics" metrics_are_clean
check "every metric is documented" every_metric_is_documented
