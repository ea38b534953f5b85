#!/usr/bin/env bash
# Has each file of deploy/ judged by the tool that will read it. Starts nothing.
set -euo pipefail
source tests/deploy/checks.sh
need jq prometheus systemd

every_alert_is_tested_and_in_the_runbook() {
  local alerts alert
  alerts=$(grep -oP -- '- alert: \K\w+' deploy/prometheus/alerts.yml) || return
  for alert in $alerts; do
    echo "$alert"
    grep -q "alertname: $alert" tests/deploy/alerts_test.yml &&
      grep -qx "### $alert" docs/operations.md || return
  done
}

# verify wants the program to exist, and reports a misspelt setting without failing.
unit_verifies() {
  sed 's|^ExecStart=shapecached$|ExecStart=true|' deploy/systemd/shapecache.service \
    >"$sandbox/shapecache.service" &&
    systemd-analyze verify "$sandbox/shapecache.service" >"$sandbox/verify.log" 2>&1 &&
    ! grep shapecache.service "$sandbox/verify.log"
}

compose_is_confined() {
  "$@" --file deploy/compose.yaml --profile grafana config --format json | jq -e '.services
    | all(.[]; .cap_drop == ["ALL"] and (has("privileged") or has("ipc") | not))
      and ([.[].ports[]?.host_ip] | unique == ["127.0.0.1"])
      and .daemon.pull_policy == "never" and .daemon.read_only and (.daemon | has("mem_limit"))'
}

check "Prometheus accepts its configuration" promtool check config deploy/prometheus/prometheus.yml
check "the alerts fire when they should" promtool test rules tests/deploy/alerts_test.yml
check "every alert has a test and a runbook entry" every_alert_is_tested_and_in_the_runbook
check "every chart of the dashboard hides series that are all zero" jq -e '.panels
  | map(select(.type == "timeseries").fieldConfig.overrides[0].matcher.options.reducer)
  | unique == ["allIsZero"]' deploy/grafana/dashboard.json
check "systemd accepts the unit" unit_verifies
check "systemd rates the unit's exposure at 2.0 of 10 or less" \
  systemd-analyze security --offline=true --threshold=20 deploy/systemd/shapecache.service

if docker compose version &>/dev/null; then
  check "the compose file is valid and confined" compose_is_confined docker compose
elif use_conda docker-compose; then
  check "the compose file is valid and confined" compose_is_confined docker-compose
else
  skip "the compose file: it needs Docker Compose, or micromamba to install it"
fi
