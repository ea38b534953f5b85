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

# clang-tidy spends most of its time in the dependencies' headers, so it reads each target as the
# one file that CMake makes of it. This lists those files, and the sources that are in none of them.
translation_units() {
  local targets
  targets=$(jq -r '.[].file | select(contains("/Unity/"))' build/tidy/compile_commands.json)
  echo "$targets"
  files '*.c' '*.cc' ':!client/java' |
    grep -vxFf <(xargs -d '\n' grep -h '^#include' <<<"$targets" | cut -d '"' -f 2 |
      xargs -d '\n' realpath --relative-to .)
}

# A source that only a test's script builds has no compile command, and so needs the include paths.
# Shadowing and unused constants are left to g++, which sees one source at a time.
lint_tidy() {
  translation_units |
    tidy build/tidy --extra-arg={-I"$PWD"{,/core/include,/client/include},-Wno-shadow}
}

lint_jni() { files 'client/java/*.cc' | tidy client/java/target/native; }

failed=()
for linter in format shell python proto java jni tidy; do
  say "linting: $linter"
  "lint_$linter" || failed+=("$linter")
done
((${#failed[@]} == 0)) || fail "these linters failed: ${failed[*]}"
