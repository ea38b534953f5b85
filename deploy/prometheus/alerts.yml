# Each alert has an entry in docs/operations.md. None fires on a full pool: that is a cache at work.
groups:
  - name: shapecache
    rules:
      - alert: ShapecacheDown
        expr: up{job="shapecache"} == 0 or absent(up{job="shapecache"})
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ with $labels.instance }}The daemon on {{ . }} does not answer{{ else }}Prometheus finds
            no daemon to scrape{{ end }}, so misses are not shared.
          runbook: docs/operations.md#shapecachedown

      # The window is shorter than the wait, so the burst of one restart cannot fire this.
      - alert: ShapecacheFallbacks
        expr: rate(shapecache_fallbacks_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Workers on {{ $labels.instance }} keep making private copies ({{ $labels.reason }}).
          runbook: docs/operations.md#shapecachefallbacks

      # Held shapes of rank 1 fill the pool at 76%, since the index takes most of the rest.
      - alert: ShapecacheHeldNearLimit
        expr: shapecache_held_bytes / shapecache_memory_limit_bytes > 0.7
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Workers on {{ $labels.instance }} hold {{ $value | humanizePercentage }} of the pool.
          runbook: docs/operations.md#shapecacheheldnearlimit

      # Evictions alone are normal, and so are the misses of a cold pool. Together they are not.
      - alert: ShapecacheThrashing
        expr: |
          rate(shapecache_misses_total[5m])
            / (rate(shapecache_hits_total[5m]) + rate(shapecache_misses_total[5m])) > 0.1
          and rate(shapecache_evictions_total[5m]) > 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            The {{ $labels.cache }} cache on {{ $labels.instance }} evicts while
            {{ $value | humanizePercentage }} of its requests miss.
          runbook: docs/operations.md#shapecachethrashing

      - alert: ShapecacheSweepsBlocked
        expr: rate(shapecache_blocked_sweeps_total[5m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A forking worker on {{ $labels.instance }} keeps the pool from evicting.
          runbook: docs/operations.md#shapecachesweepsblocked

      - alert: ShapecacheClientsRefused
        expr: rate(shapecache_refused_clients_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The daemon on {{ $labels.instance }} keeps refusing clients ({{ $labels.reason }}).
          runbook: docs/operations.md#shapecacheclientsrefused
