#!/usr/bin/env bash
# Runs a command on Oclgrind, and fails if that reports anything: oclgrind.sh MODE COMMAND...
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

case $1 in
races) options=(--data-races --check-api) ;;
small) options=(--local-mem-size 10240 --max-wgsize 64) ;;
unset)
  c++ -std=c++20 -shared -fPIC -I "$(dirname "$0")/../../include" "$(dirname "$0")/oclgrind_shim.cpp" -o "$scratch/shim.so"
  # Version 21.10 cannot follow all that its optimiser and its inliner make.
  options=(--uninitialized --build-options '-cl-opt-disable -Dalways_inline='
    bash -c "LD_PRELOAD=$scratch/shim.so:\$LD_PRELOAD \"\$@\"" --)
  ;;
esac
QUOIN_CACHE_MB=0 oclgrind --max-errors 5 "${options[@]}" "${@:2}" 2>&1 | sed -u '/warnings* generated/d' | tee "$scratch/log"
! grep -qP '^\tKernel: |OCLGRIND FATAL|OpenCL runtime error' "$scratch/log"
