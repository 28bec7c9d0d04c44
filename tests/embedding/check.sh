#!/usr/bin/env bash
# Checks that quoin, header-only, lives well inside someone else's program.
set -euo pipefail
cd "$(dirname "$0")"
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
compile=(c++ -std=c++20 -Werror -Wall -Wextra -I ../../include -pthread)
library=("${compile[@]}" -shared -fPIC -fvisibility=hidden plugin.cpp)

# expect WHAT FOUND WANTED
expect() {
  [[ $2 == "$3" ]] || { echo "$1: found '$2', not '$3'" >&2 && return 1; }
}

"${library[@]}" -DON_OPENCL -lOpenCL -o "$out/one.so" &
"${library[@]}" -o "$out/cpu.so"
"${compile[@]}" -fsyntax-only macros.cpp
"${compile[@]}" host.cpp -ldl -o "$out/host"
"${compile[@]}" host.cpp -ldl -Wl,--no-as-needed -lgomp -o "$out/openmp"
wait $!

cp "$out/one.so" "$out/other.so"
"$out/host" "$out/one.so" "$out/other.so"

counts=$("$out/host" "$out/cpu.so")
((${counts% *} > 1)) || echo "With one processor, there are no threads to check."
expect "threads after dlclose" "${counts#* }" 1
expect "threads with OMP_PROC_BIND" "$(OMP_PROC_BIND=true "$out/openmp" "$out/cpu.so")" "$counts"
echo "Plugins, OpenMP and macros are all lived with."
