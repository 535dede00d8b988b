#!/usr/bin/env bash
# A tour of Tunebank on a throwaway server. Needs tunebankd and tunebank on PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

unset TUNEBANK_URL TUNEBANK_TOKEN TUNEBANK_NAMESPACE
TUNEBANK_DATA=$(mktemp -d)
export TUNEBANK_DATA
tunebankd --grpc 127.0.0.1:0 --redis 127.0.0.1:0 --http 127.0.0.1:0 &
server=$!
trap 'echo; kill $server && wait $server; rm -rf "$TUNEBANK_DATA"' EXIT
until [[ -f $TUNEBANK_DATA/connection.json ]]; do
  kill -0 $server
  sleep 0.05
done

# step STATUS TITLE ARGUMENT...: runs tunebank, which must exit with STATUS.
step() {
  local expected=$1 title=$2 status=0
  shift 2
  printf '\n# %s\n$ tunebank %s\n' "$title" "$*"
  tunebank "$@" 2>&1 || status=$?
  ((status == expected))
}

moe=(--producer vllm --kernel fused_moe --signature 'E=8,N=3333,M=64' --arch sm90)
gemm=(--producer aiter --kernel a8w8_blockscale_tuned_gemm
  --signature 'M=128,N=4096,K=7777' --arch gfx1250)

step 0 "CI pushes a bundle with its log. (The example's times are made up.)" \
  push bundle --bundle example --trace tuning.log
step 0 "A compiler on an H200 (sm90) gets the H200's config." \
  get "${moe[@]}" --device NVIDIA_H200
step 1 "An H20 is sm90 too, but it misses, and hears why." \
  get "${moe[@]}" --device NVIDIA_H20
step 0 "A gfx1250 with 256 compute units gets its own config..." \
  get "${gemm[@]}" --units 256
step 0 "...and one with 96 gets another." get "${gemm[@]}" --units 96
step 0 "An engineer sees where the winner came from..." \
  show "${gemm[@]}" --units 256
trace=$(tunebank trace ls --bundle example | awk 'NR == 2 { print $1 }')
step 0 "...and reads the trace." trace cat "$trace" --lines 1:6

printf '\nTo keep a server running: ./dev serve\n'
