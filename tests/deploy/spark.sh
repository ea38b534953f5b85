#!/usr/bin/env bash
# Runs a scoring job on a Spark standalone master on loopback. Its two executors get the ND4J agent
# as docs/nd4j.md says, and must share one pool.
set -euo pipefail
source tests/deploy/checks.sh
need @build @java jq python3-venv
build programs shapecached shapecache_cli

steps=300
agent=-agentpath:$PWD/build/programs/lib/libshapecache-nd4j.so

if [[ ! -x build/spark/bin/spark-submit ]]; then
  say "installing Spark in build/spark"
  python3 -m venv build/spark
  build/spark/bin/pip install --quiet pyspark==4.0.1
fi
SPARK_HOME=$(build/spark/bin/python build/spark/bin/find_spark_home.py)
export SPARK_HOME SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_DIRS=$sandbox SPARK_SCALA_VERSION=2.13
export SPARK_MASTER_OPTS=-Dspark.master.rest.enabled=false
classes=$(PYTHONPATH=tests/nd4j python3 -c 'import jvm; print(jvm.class_path())')

build_job() {
  # Spark's jars name others in their manifests, which PyPI's package leaves out.
  javac -Xlint:all,-path -Werror -proc:none -cp "${classes%%:*}:$SPARK_HOME/jars/*" \
    -d "$sandbox/job" tests/deploy/spark/Scoring.java &&
    jar --create --file "$sandbox/job.jar" -C "$sandbox/job" . -C "${classes%%:*}" .
}

# submit NAME [OPTION...]: leaves the tasks' results in $sandbox/NAME.
submit() {
  local jars
  # Spark brings its own slf4j.
  jars=$(tr : '\n' <<<"${classes#*:}" | grep -v /slf4j- | sed 's/^/local:/' | paste -sd,)
  "$SPARK_HOME/bin/spark-submit" --master "$master" --name scoring --jars "$jars" \
    --conf spark.ui.enabled=false --conf spark.executor.cores=1 --conf spark.cores.max=2 \
    --conf spark.scheduler.minRegisteredResourcesRatio=1 \
    --conf spark.scheduler.maxRegisteredResourcesWaitingTime=120s \
    "${@:2}" --class Scoring "$sandbox/job.jar" $steps >"$sandbox/$1" &&
    gives 2 grep --count '^result score ' "$sandbox/$1"
}

stat() { shapecache stats --json | jq "$1"; }

check "the job compiles" build_job
start master 'New state: ALIVE' "$SPARK_HOME/bin/spark-class" \
  org.apache.spark.deploy.master.Master --host 127.0.0.1 --port 0 --webui-port 0
master=$(grep -m1 -oP 'spark://[0-9.:]+' "$sandbox/master.log")
start worker 'Successfully registered' "$SPARK_HOME/bin/spark-class" \
  org.apache.spark.deploy.worker.Worker --host 127.0.0.1 --webui-port 0 --cores 2 --memory 2g \
  --work-dir "$sandbox/work" "$master"
start_daemon build/programs/bin

check "the job runs on a stock ND4J" submit stock
check "it runs with the agent" submit pooled --conf "spark.executor.extraJavaOptions=$agent" \
  --conf "spark.executorEnv.SHAPECACHE_RUNTIME_DIR=$SHAPECACHE_RUNTIME_DIR"
check "the results are the same" diff "$sandbox/stock" "$sandbox/pooled"
check "two executors attached" gives 2 stat .attachments
check "neither made a private copy" gives 0 stat '.fallbacks | add'
packs=$(stat .tads.entries)
check "the pool is emptied" shapecache clear
check "one JVM does one task's work" java "$agent" -cp "$classes" jobs.Main score:$steps
check "the two had only the $packs packs that one needs" gives "$packs" stat '.tads.entries | select(. > 0)'
