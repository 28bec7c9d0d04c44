#!/usr/bin/env bash
# clblast_programs.sh OURS THEIRS [ROUTINE...]: runs CLBlast's own test programs, unchanged, on both
# libraries; by default for every routine that we provide and it has a program for.
#
# The programs import private helpers from CLBlast, so it is loaded behind ours. They count an error
# as a skip, so we must pass as many cases as it does.
set -euo pipefail
ours=$1 theirs=$2
shift 2
(($# > 0)) || set -- swap scal copy axpy dot dotu dotc nrm2 asum amax gemv hemv symv trmv trsv ger geru gerc \
  her her2 syr syr2 gemm gemmbatched gemmstridedbatched symm hemm syrk herk syr2k her2k trmm trsm

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "$1" >&2
  exit 1
}

public_symbols() {
  nm --dynamic --defined-only "$1" | awk '{print $3}' | grep -E '^(CLBlast|_ZN7clblast[0-9]+[A-Z][A-Za-z0-9]*I.*EENS_10StatusCodeE)' |
    grep -Ev 'TunerAPI|ErrorCode' | sort
}

count() {
  sed 's/\x1b\[[0-9;]*m//g' "$1" | awk -v word="$2" '$2 == "test(s)" && $3 == word {sum += $1} END {print sum + 0}'
}

public_symbols "$ours" >"$scratch/symbols"
lacking=$(public_symbols "$theirs" | comm -23 - "$scratch/symbols")
[[ -z $lacking ]] || fail "$ours lacks: $lacking"

for routine in "$@"; do
  program=clblast_test_x$routine
  rm -f "$scratch"/bindings.*
  LD_PRELOAD="$ours $theirs" LD_DEBUG=bindings LD_DEBUG_OUTPUT=$scratch/bindings "$program" >"$scratch/ours" ||
    fail "$(cat "$scratch/ours")"
  cat "$scratch"/bindings.* | grep -Ff "$scratch/symbols" >"$scratch/bound" || fail "$program called no routine"
  ! grep -vF " to $ours " "$scratch/bound" || fail "$program reached those in another library"
  LD_PRELOAD=$theirs "$program" >"$scratch/theirs" || true
  passed=$(count "$scratch/ours" passed) wanted=$(count "$scratch/theirs" passed)
  echo "$routine: $passed passed and $(count "$scratch/ours" failed) failed; CLBlast passes $wanted"
  ((passed >= wanted && wanted > 0 && $(count "$scratch/ours" failed) == 0))
done
