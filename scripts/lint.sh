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

# Both builds pass -Xlint:all -Werror to javac.
lint_java() {
  maven --quiet test-compile && mvn --batch-mode --quiet --file tests/nd4j/pom.xml compile
}

# tidy BUILD_DIR PATHSPEC...
tidy() {
  files "${@:2}" | xargs -n 1 -P "$(nproc)" clang-tidy-16 --quiet -p "$1" 2>&1 |
    sed -E '/^[0-9]+ warnings? generated\.$/d'
}

lint_tidy() {
  tidy build/release '*.c' '*.cc' ':!client/java' && tidy client/java/target/native 'client/java/*.cc'
}

failed=()
for linter in format shell python proto java tidy; do
  say "linting: $linter"
  "lint_$linter" || failed+=("$linter")
done
((${#failed[@]} == 0)) || fail "these linters failed: ${failed[*]}"
