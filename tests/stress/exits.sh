#!/usr/bin/env bash
# Runs exits.cpp's program COUNT times, and fails if any run crashes or hangs: exits.sh PROGRAM COUNT
set -uo pipefail
crashes=0
for ((run = 0; run < $2; ++run)); do
  # In every other run, PoCL is still compiling when the process ends.
  POCL_KERNEL_CACHE=$((run % 2)) timeout 60 "$1" "$run" || { echo "run $run gave $?" && ((++crashes)); }
done
echo "$crashes of $2 exits failed"
((crashes == 0))
