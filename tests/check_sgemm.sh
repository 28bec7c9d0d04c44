#!/usr/bin/env bash
# check_sgemm.sh SGEMM: runs examples/sgemm as users do.
set -euo pipefail
sgemm=$1
QUOIN_TUNING_FILE=$(mktemp)
export QUOIN_TUNING_FILE
trap 'rm -f "$QUOIN_TUNING_FILE"' EXIT

# expect STATUS WORDS ARGUMENT...
expect() {
  local status=0 output
  output=$("$sgemm" "${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] || { echo "sgemm ${*:3} gave status $status and: $output"; exit 1; }
}

expect 0 PASSED
expect 0 PASSED 70 30 500 -0.75 2 --tune
for type in float double half bfloat16; do expect 0 PASSED 70 30 500 -0.75 2 --backend cpu --type $type; done
expect 1 FAILED 7 3 5 1e39 --backend cpu # an alpha that float cannot hold
expect 0 usage: --help
for bad in "7 3" "7 3 x" "7 3 0" "7 3 5 nan" --type "--type int" --fast; do
  read -ra words <<<"$bad"
  expect 2 usage: "${words[@]}"
done
