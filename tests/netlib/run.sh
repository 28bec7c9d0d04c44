#!/usr/bin/env bash
# run.sh SHIM FOLDER LEVEL LETTER: runs one of Netlib's testers on its own inputs. Each routine that
# it tests must reach quoin and pass, but for those on banded and packed matrices, and sdsdot and dsdot.
set -euo pipefail
shim=$1 folder=$2 level=$3 letter=$4

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

if ((level == 1)); then
  LD_PRELOAD=$shim "$folder/xblat1$letter" | tee calls
  mapfile -t routines < <(awk '/subprogram number/ && $NF !~ /DSDOT/ {print $NF}' calls)
  (($(grep -c 'subprogram number' calls) == $(grep -c -e '- PASS -' calls)))
else
  sed -E 's/^(.[GHST][BP][A-Z0-9 ]{3}) T /\1 F /' "$folder/${letter}blat$level.in" >input
  LD_PRELOAD=$shim "$folder/xblat$level$letter" <input | tee calls
  cat "${letter}blat$level.out"
  mapfile -t routines < <(awk '$2 == "T" && $3 == "PUT" {print $1}' input)
  for routine in "${routines[@]}"; do
    grep -q " $routine  *PASSED THE TESTS OF ERROR-EXITS" "${letter}blat$level.out"
    grep -q " $routine  *PASSED THE COMPUTATIONAL TESTS" "${letter}blat$level.out"
  done
fi
((${#routines[@]} >= 6))
for routine in "${routines[@]}"; do grep -q "quoin took $routine " calls; done
