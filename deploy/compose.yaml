# One daemon, three example workers that share its pool, and Prometheus. See docs/deployment.md.
name: shapecache

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-shapecache-image: &shapecache-image
  image: ${SHAPECACHE_IMAGE:-shapecache:latest}
  # If this host lacks the image, the daemon's service builds it.
  pull_policy: never

services:
  daemon:
    <<: [*confined, *shapecache-image]
    build:
      context: ..
      args:
        BASE_IMAGE: ${BASE_IMAGE:-debian:bookworm-slim}
    environment:
      SHAPECACHE_MEMORY_LIMIT: ${SHAPECACHE_MEMORY_LIMIT:-256MiB}
      SHAPECACHE_STATE_FILE: /var/lib/shapecache/keys.jsonl.gz
      SHAPECACHE_STATE_INTERVAL: ${SHAPECACHE_STATE_INTERVAL:-300}
    # The pool, a tenth more, 48 MiB, and a second pool during a resize.
    mem_limit: ${DAEMON_MEMORY:-640m}
    volumes:
      - sockets:/run/shapecache
      - state:/var/lib/shapecache
    # The daemon saves its keys when it stops.
    stop_grace_period: 1m
    restart: unless-stopped

  # All that a worker needs is the directory and its group.
  worker:
    <<: [*confined, *shapecache-image]
    entrypoint: [shapecache-example-worker]
    user: "1000:1000"
    group_add: ["17420"]
    volumes:
      - sockets:/run/shapecache:ro
    network_mode: none
    healthcheck:
      disable: true
    depends_on:
      daemon:
        condition: service_healthy
    deploy:
      replicas: 3

  prometheus:
    <<: *confined
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v2.42.0}
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:${PROMETHEUS_PORT:-9090}:9090
    restart: unless-stopped

  grafana:
    profiles: [grafana]
    image: ${GRAFANA_IMAGE:-grafana/grafana:11.6.0}
    cap_drop: [ALL]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/shapecache/dashboard.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboard.json:/etc/shapecache/dashboard.json:ro
    ports:
      - 127.0.0.1:${GRAFANA_PORT:-3000}:3000
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  sockets:
  state:
  prometheus:
