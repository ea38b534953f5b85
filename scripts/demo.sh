#!/usr/bin/env bash
# Usage: demo.sh BIN_DIR
set -euo pipefail
source scripts/sandbox.sh

heading() { printf '\n== %s\n' "$*"; }

heading "A daemon starts in $sandbox"
start_daemon "$1"
cat "$sandbox/daemon.log"

heading "Four worker processes replay the requests of BERT-base, and check every answer"
shapecache replay tests/data/traces/bert_base.keys.jsonl.gz --workers 4

heading "What Prometheus would scrape, less the request histograms and the counters still at 0"
scrape | grep '^shapecache_' | grep -vE '^shapecache_request_duration|_total(\{.*\})? 0$'
