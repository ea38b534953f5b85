#!/usr/bin/env bash
# Runs every linter, also after one has failed.
set -euo pipefail
source scripts/setup.sh

# files PATHSPEC...: the matching files, new ones included.
files() { git ls-files --cached --others --exclude-standard --deduplicate -- "$@"; }

lint_format() { files '*.[ch]' '*.cc' '*.java' | xargs clang-format-16 --dry-run -Werror; }

lint_shell() {
  files | xargs -d '\n' grep -IlE '^(#!.*[/ ](ba)?sh$|# shellcheck shell=)' |
    xargs shellcheck --external-sources
}

lint_python() { ruff check && ruff format --check && mypy; }

lint_proto() { buf lint proto; }

nd4j_maven() { mvn --batch-mode --quiet --file tests/nd4j/pom.xml "$@"; }

# The Spark job compiles against three jars, which spares CI the whole of Spark.
lint_spark_job() {
  local artifact out=$PWD/build/nd4j/spark
  for artifact in org.apache.spark:spark-{core,common-utils}_2.13:4.0.1 \
    org.scala-lang:scala-library:2.13.16; do
    nd4j_maven dependency:copy -Dartifact="$artifact" -DoutputDirectory="$out" || return
  done
  javac -Xlint:all -Werror -proc:none -cp "build/nd4j/classes:$out/*" -d "$out" \
    tests/deploy/spark/Scoring.java
}

# Both Maven builds pass -Xlint:all -Werror to javac.
lint_java() {
  maven --quiet test-compile && nd4j_maven compile && lint_spark_job &&
    javac -Xlint:all -Werror -cp client/java/target/classes -d build/java-bench \
      tests/bench/*.java client/java/examples/*.java
}

# tidy BUILD_DIR [OPTION...]: checks the files that standard input names.
tidy() {
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-16 --quiet -p "$@" 2>&1 |
    sed -E '/^[0-9]+ warnings? generated\.$/d'
}

# clang-tidy spends most of its time in the dependencies' headers, so it reads each target as one
# "unity" file, which CMake writes and which includes all the target's sources.
unity_files() { jq -r '.[].file' build/tidy/compile_commands.json | grep /Unity/; }

sources_in_unity_files() {
  unity_files | xargs -d '\n' sed -n 's/^#include "\(.*\)"$/\1/p' |
    xargs -d '\n' realpath --relative-to .
}

other_sources() { files '*.c' '*.cc' ':!client/java' | grep -vxFf <(sources_in_unity_files); }

lint_tidy() {
  local flags=(
    # A source that only a test's script builds has no compile command to give it these.
    "-I$PWD" "-I$PWD/core/include" "-I$PWD/client/include"
    # In a unity file, one source's names would shadow another's. g++ checks each source alone.
    -Wno-shadow
  )
  { unity_files && other_sources; } | tidy build/tidy "${flags[@]/#/--extra-arg=}"
}

lint_jni() { files 'client/java/*.cc' | tidy client/java/target/native; }

failed=()
for linter in format shell python proto java jni tidy; do
  say "linting: $linter"
  "lint_$linter" || failed+=("$linter")
done
((${#failed[@]} == 0)) || fail "these linters failed: ${failed[*]}"
