#!/usr/bin/env bash
# Runs one fuzzer that is built already: run.sh NAME[:FORMAT] LIBFUZZER_FLAG...
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

target=$1
shift
found=build/fuzz/found/$target
mkdir -p "$found"
TUNEBANK_FUZZ_FORMAT=${target#*:} "build/fuzz/bin/${target%:*}_fuzzer" -max_len=32768 -verbosity=0 \
  -print_funcs=0 -print_final_stats=1 -artifact_prefix="$found-" "$@" \
  "$found" examples/logs examples/bundle tests/fuzz/seeds tests/fixtures 2>"$found.log" || {
  tail -n 60 "$found.log"
  exit 1
}
echo "$target: no finding in $(sed -n 's/.*executed_units: //p' "$found.log") runs"
