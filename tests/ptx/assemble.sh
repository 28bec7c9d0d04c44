#!/usr/bin/env bash
# Checks, with no GPU, that each kernel with inline PTX compiles and assembles, and that ptxas can
# keep Hopper's matrix instructions asynchronous.
#
#   tests/ptx/assemble.sh WRITE_SOURCES_PROGRAM FOLDER
#
# CLANG (16 or later) and PTXAS (12.3 or later) name the tools.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
folder=$2
export here CLANG=${CLANG:-clang} PTXAS=${PTXAS:-ptxas}

assemble() {
  set -euo pipefail
  local stem=${1%.cl}
  local target=${stem##*.}
  local group
  group=$(sed -n 's/^#define GROUP //p' "$1")
  "$CLANG" -x cl -cl-std=CL1.2 -target nvptx64-nvidia-nvcl -march="${target%a}" -O3 -S -w \
    -Xclang -target-feature -Xclang +ptx78 -include "$here/builtins.cl" "$1" -o "$stem.ptx"
  sed -i -e 's|// sm_90a only: ||' -e "s|^\.target .*|.target $target|" -e 's|^\.version .*|.version 8.3|' "$stem.ptx"
  "$PTXAS" -arch="$target" --maxntid="$group" --minnctapersm=1 -v "$stem.ptx" -o "$stem.cubin" 2>"$stem.log" ||
    { cat "$stem.log"; exit 1; }
  if grep -H 'Performance Loss' "$stem.log"; then exit 1; fi
}
export -f assemble

rm -f "$folder"/*.sm_*
mkdir -p "$folder"
"$1" "$folder"
sources=("$folder"/*.cl)
# shellcheck disable=SC2016  # the inner shell expands $0
printf '%s\0' "${sources[@]}" | xargs -0 -n 1 -P "$(nproc)" bash -c 'assemble "$0"'
echo "Assembled ${#sources[@]} kernels."
