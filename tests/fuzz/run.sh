#!/usr/bin/env bash
# Fuzzes one target after another, and stops at the first finding.
# Usage: tests/fuzz/run.sh SECONDS-EACH [TARGET...]
# What the fuzzers learn and find stays in build/fuzz. To keep a finding as a test, move it to
# tests/fuzz/corpus/TARGET.
set -euo pipefail
cd "$(dirname "$0")"

seconds=$1
shift
[ $# -gt 0 ] || set -- corpus/*
for target in "${@##*/}"; do
  work=../../build/fuzz/work/$target
  mkdir -p "$work/corpus"
  cat words/json.dict >"$work/words"
  [ ! -f "words/$target.dict" ] || cat "words/$target.dict" >>"$work/words"
  TIMEFORMAT="$target: %U s user and %S s system in %R s"
  time "../../build/fuzz/tests/fuzz_$target" -max_total_time="$seconds" -max_len=4096 -timeout=60 \
    -verbosity=0 -print_funcs=0 -print_final_stats=1 -dict="$work/words" -artifact_prefix="$work/" \
    "$work/corpus" "corpus/$target"
done
