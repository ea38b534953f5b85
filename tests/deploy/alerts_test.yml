# For `promtool test rules`. In each test, host "bad" must alert and the other hosts must not.
rule_files:
  - ../../deploy/prometheus/alerts.yml
evaluation_interval: 1m

tests:
  - name: a daemon that stays down alerts, a restart and another job do not
    interval: 1m
    input_series:
      - {series: 'up{job="shapecache",instance="bad"}', values: 1 1 0 0 0}
      - {series: 'up{job="shapecache",instance="restarted"}', values: 1 1 1 0 0}
      - {series: 'up{job="other",instance="other"}', values: 0 0 0 0 0}
    alert_rule_test:
      - alertname: ShapecacheDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, job: shapecache, instance: bad}
            exp_annotations:
              summary: The daemon on bad does not answer, so misses are not shared.
              runbook: docs/operations.md#shapecachedown

  - name: a target that has gone missing alerts
    interval: 1m
    input_series:
      - {series: 'up{job="shapecache",instance="bad"}', values: 1 1 stale}
      - {series: 'up{job="other",instance="other"}', values: 1+0x5}
    alert_rule_test:
      - {alertname: ShapecacheDown, eval_time: 3m}
      - alertname: ShapecacheDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, job: shapecache}
            exp_annotations:
              summary: Prometheus finds no daemon to scrape, so misses are not shared.
              runbook: docs/operations.md#shapecachedown

  - name: steady fallbacks alert, the burst of a restart does not
    interval: 1m
    input_series:
      - {series: 'shapecache_fallbacks_total{instance="bad",reason="exhausted"}', values: 0+5x20}
      - series: 'shapecache_fallbacks_total{instance="restarted",reason="unavailable"}'
        values: 0 0 9000+0x18
    alert_rule_test:
      - alertname: ShapecacheFallbacks
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, reason: exhausted}
            exp_annotations:
              summary: Workers on bad keep making private copies (exhausted).
              runbook: docs/operations.md#shapecachefallbacks

  - name: a pool that is mostly held alerts, one that is merely full does not
    interval: 1m
    input_series:
      - {series: 'shapecache_memory_limit_bytes{instance="bad"}', values: 1000+0x20}
      - {series: 'shapecache_held_bytes{instance="bad"}', values: 750+0x20}
      - {series: 'shapecache_memory_limit_bytes{instance="full"}', values: 1000+0x20}
      - {series: 'shapecache_memory_used_bytes{instance="full"}', values: 950+0x20}
      - {series: 'shapecache_held_bytes{instance="full"}', values: 650+0x20}
    alert_rule_test:
      - {alertname: ShapecacheHeldNearLimit, eval_time: 9m}
      - alertname: ShapecacheHeldNearLimit
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: Workers on bad hold 75% of the pool.
              runbook: docs/operations.md#shapecacheheldnearlimit

  - name: evicting while missing alerts, either of them alone does not
    interval: 1m
    input_series:
      - {series: 'shapecache_hits_total{instance="bad",cache="tad"}', values: 0+1800x20}
      - {series: 'shapecache_misses_total{instance="bad",cache="tad"}', values: 0+600x20}
      - {series: 'shapecache_evictions_total{instance="bad",cache="tad"}', values: 0+600x20}
      - {series: 'shapecache_hits_total{instance="full",cache="tad"}', values: 0+60000x20}
      - {series: 'shapecache_misses_total{instance="full",cache="tad"}', values: 0+600x20}
      - {series: 'shapecache_evictions_total{instance="full",cache="tad"}', values: 0+600x20}
      - {series: 'shapecache_hits_total{instance="cold",cache="tad"}', values: 0+0x20}
      - {series: 'shapecache_misses_total{instance="cold",cache="tad"}', values: 0+600x20}
      - {series: 'shapecache_evictions_total{instance="cold",cache="tad"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: ShapecacheThrashing, eval_time: 10m}
      - alertname: ShapecacheThrashing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, cache: tad}
            exp_annotations:
              summary: The tad cache on bad evicts while 25% of its requests miss.
              runbook: docs/operations.md#shapecachethrashing

  - name: sweeps that stay blocked alert, one that met a fork does not
    interval: 1m
    input_series:
      - {series: 'shapecache_blocked_sweeps_total{instance="bad"}', values: 0+10x20}
      - {series: 'shapecache_blocked_sweeps_total{instance="forked"}', values: 0 0 1+0x18}
    alert_rule_test:
      - alertname: ShapecacheSweepsBlocked
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: A forking worker on bad keeps the pool from evicting.
              runbook: docs/operations.md#shapecachesweepsblocked

  - name: steady refusals alert, a single one does not
    interval: 1m
    input_series:
      - series: 'shapecache_refused_clients_total{instance="bad",reason="incompatible"}'
        values: 0+2x20
      - series: 'shapecache_refused_clients_total{instance="once",reason="silent"}'
        values: 0 0 1+0x18
    alert_rule_test:
      - alertname: ShapecacheClientsRefused
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, reason: incompatible}
            exp_annotations:
              summary: The daemon on bad keeps refusing clients (incompatible).
              runbook: docs/operations.md#shapecacheclientsrefused
