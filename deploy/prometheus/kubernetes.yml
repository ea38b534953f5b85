# For a Prometheus inside the cluster, whose service account may list and watch pods.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: shapecache
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [shapecache]
        selectors:
          - role: pod
            label: app.kubernetes.io/name=shapecache
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: metrics
        action: keep
      # A pool belongs to its node, and its series should outlive a pod.
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
