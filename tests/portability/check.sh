#!/usr/bin/env bash
# Builds and runs quoin as other projects do: `check.sh [CHECK...]`. Any warning is an error.
# TYPES lists other element types to check; MINGW and LEVEL are the compiler and its -O for Windows.
set -euo pipefail
cd "$(dirname "$0")/../.."

jobs=$(getconf _NPROCESSORS_ONLN)
out=build-portability
strict=(-Werror -Wall -Wextra -Wpedantic -Wconversion -Wshadow -I include -pthread)
opencl=(-DQUOIN_TEST_OPENCL -DQUOIN_LOAD_OPENCL)
newest=(clang++-22 -std=c++23 -stdlib=libc++)
export QUOIN_CACHE_MB=0 WINEDEBUG=-all WINEPREFIX=$PWD/$out/wine
mkdir -p $out

# build_properties NAME TYPES COMPILER ARGUMENT...
build_properties() {
  "$3" "${strict[@]}" "-DQUOIN_TEST_TYPES=${TYPES:-$2}" tests/properties/main.cpp tests/support/padded.cpp \
    "${@:4}" -o "$out/$1"
}

on_each_cpu_path() {
  "$@" cpu 0 1000 100
  QUOIN_CPU_PATH=portable "$@" cpu 0 1000 100
}

# under_fast_math NAME COMPILER ARGUMENT...
under_fast_math() {
  "${@:2}" -ffast-math "${strict[@]}" tests/portability/fast_math.cpp -o "$out/$1"
  "$out/$1"
  build_properties "$1" float,double "${@:2}" -ffast-math
  on_each_cpu_path "$out/$1"
}

gcc_fast_math() { under_fast_math gcc g++ -std=c++23 -O3; }

clang_fast_math() {
  under_fast_math clang "${newest[@]}" -O2 "${opencl[@]}"
  $out/clang opencl 7 6 40
}

windows() {
  mkdir -p $out/khronos
  ln -sfn /usr/include/CL $out/khronos/CL
  local mingw=("${MINGW:-x86_64-w64-mingw32-g++-posix}" -std=c++20 -static)
  "${mingw[@]}" "${strict[@]}" tests/portability/windows_stack.cpp -o $out/stack.exe
  wine $out/stack.exe
  "${mingw[@]}" "${strict[@]}" -fsyntax-only -include quoin/quoin.hpp -include windows.h -x c++ /dev/null
  build_properties windows.exe float "${mingw[@]}" "${LEVEL:--O0}" \
    -Wa,-mbig-obj -isystem $out/khronos -include windows.h "${opencl[@]}"
  on_each_cpu_path wine $out/windows.exe
  wine $out/windows.exe opencl 0 6 40
}

sanitized() {
  build_properties sanitized half clang++-14 -std=c++20 -fsanitize=address,undefined -fno-sanitize-recover=all
  on_each_cpu_path $out/sanitized
}

aarch64() {
  build_properties aarch64 float,half,double,bfloat16 aarch64-linux-gnu-g++ -std=c++20 -O1 -static
  qemu-aarch64 $out/aarch64 cpu 0 500 60
}

cblas() {
  build_properties cblas float,double g++ -std=c++20 -DQUOIN_USE_CBLAS -lopenblas
  $out/cblas cpu 0 500 200
}

# stand_alone PATHSPEC...
stand_alone() {
  git ls-files -z "$@" |
    xargs -0 -I {} -P "$jobs" clang++-14 -std=c++20 "${strict[@]}" -fsyntax-only -include {} -x c++ /dev/null
}

headers() { stand_alone ':(glob)include/quoin/*.hpp' include/quoin/ops; }

# This takes minutes, so it runs only when named. Files made from kernels/ hold only a string.
all_headers() { stand_alone 'include/*.hpp' ':!include/quoin/opencl/kernels'; }

# The linker keeps the first copy of each inline function, so both orders are run.
mixed_flags() {
  local compile=(g++ -std=c++20 "${strict[@]}" -c tests/portability/mixed.cpp)
  "${compile[@]}" -o $out/plain.o -DWITH_MAIN
  "${compile[@]}" -o $out/native.o -O1 -march=native -DQUOIN_LOAD_OPENCL \
    -DCL_HPP_ENABLE_EXCEPTIONS -DCL_HPP_TARGET_OPENCL_VERSION=300
  g++ $out/plain.o $out/native.o -lOpenCL -o $out/mixed
  $out/mixed
  g++ $out/native.o $out/plain.o -lOpenCL -o $out/mixed
  $out/mixed
}

borrowing() {
  "${newest[@]}" "${strict[@]}" -isystem /usr/include/eigen3 tests/portability/borrow.cpp -o $out/borrow
  $out/borrow
}

if (($# == 1)); then
  "$1"
  echo "$1 passed in $SECONDS s"
else
  (($# > 0)) || set -- aarch64 gcc_fast_math clang_fast_math windows sanitized cblas mixed_flags borrowing headers
  printf '%s\n' "$@" | xargs -n 1 -P "$jobs" tests/portability/check.sh
fi
