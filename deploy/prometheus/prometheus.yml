global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: shapecache
    static_configs:
      - targets: ["daemon:17420"]
