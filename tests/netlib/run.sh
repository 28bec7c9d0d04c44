#!/usr/bin/env bash
# run.sh SHIM TESTER LETTER: runs one of Netlib's level-3 testers, on its own inputs, for GEMM alone.
set -euo pipefail
shim=$1 tester=$2 letter=$3

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
sed -E '/^.GEMM /! s/^(.[A-Z0-9]{4}[A-Z ]) T /\1 F /' "$(dirname "$tester")/${letter}blat3.in" |
  LD_PRELOAD=$shim "$tester" | tee calls
grep GEMM "${letter}blat3.out"
grep -q 'quoin took [1-9]' calls
grep -q 'GEMM  PASSED THE TESTS OF ERROR-EXITS' "${letter}blat3.out"
grep -q 'GEMM  PASSED THE COMPUTATIONAL TESTS' "${letter}blat3.out"
