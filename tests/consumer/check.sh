#!/usr/bin/env bash
# Builds and runs a program outside the checkout, through each way of taking quoin in.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$checkout/tests/consumer" .
mkdir source
git -C "$checkout" ls-files -z | tar -C "$checkout" --null -T - -c | tar -x -C source
git -C source init -q -b main
git -C source add -A
git -C source -c user.name=test -c user.email=test@localhost commit -qm source

# runs_on BACKEND COMMAND...
runs_on() {
  local used
  used=$("${@:2}")
  [[ $used == "$1" ]] || { echo "${*:2} ran on $used, not on $1" >&2 && return 1; }
}

# with_cmake WAY SOURCE PART [OPTION]
with_cmake() {
  cmake -S consumer -B "$1" -DWAY="$1" -DSOURCE="$2" -DPART="$3" "${@:4}" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON >/dev/null
  cmake --build "$1" --parallel "$(nproc)" >/dev/null
  runs_on "$([[ $3 == quoin ]] && echo cpu || echo opencl)" "$1/consumer"
  # It gets none of quoin's own programs, flags or installed files, and builds none unasked.
  local commands
  commands=$(grep '"command"' "$1/compile_commands.json" | grep -v /quoin/compiled/)
  [[ $(wc -l <<<"$commands") == 1 && ! $commands =~ -W|-O[0-3] ]]
  [[ $3 == compiled || -z $(find "$1" -name '*quoin_compiled.a') ]]
  cmake --install "$1" --prefix "$1-installed" >/dev/null
  [[ $(ls "$1-installed") == exported ]]
  echo "$1 works with quoin::$3"
}

cp -r source/include copied
"${CXX:-c++}" -std=c++20 -I copied -pthread consumer/main.cpp -o plain
runs_on cpu ./plain
echo "a copied include folder works"
with_cmake add_subdirectory "$scratch/source" quoin -DQUOIN_USE_CBLAS=ON -DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON
[[ ! -e add_subdirectory/_deps ]]

# Without OpenCL, one that asks gets Khronos's headers; the system's stand in for the downloads.
mkdir -p khronos/include
cp -r /usr/include/CL khronos/include
echo 'add_library(headers INTERFACE)
add_library(OpenCL::Headers ALIAS headers)' >khronos/CMakeLists.txt
with_cmake add_subdirectory "$scratch/source" opencl -DQUOIN_OPENCL=ON -DQUOIN_LOAD_OPENCL=ON \
  -DFETCHCONTENT_SOURCE_DIR_OPENCL_{HEADERS,CLHPP}="$scratch/khronos"
grep -q khronos/include add_subdirectory/compile_commands.json

with_cmake FetchContent "file://$scratch/source" opencl -DQUOIN_LOAD_OPENCL=ON

# An empty file hides the OpenCL library.
mkdir hidden
touch hidden/libOpenCL.so.1
LD_LIBRARY_PATH=hidden runs_on cpu FetchContent/consumer
echo "loading at run time works"

cmake -S source -B packaging -DQUOIN_BUILD_{EXAMPLES,TESTS,BENCHMARKS}=OFF >/dev/null
cmake --build packaging --target package >/dev/null
mkdir moved
tar -xf packaging/quoin-*.tar.gz -C moved --strip-components=1
rm -rf source packaging
with_cmake find_package "$scratch/moved" opencl
if LD_LIBRARY_PATH=hidden find_package/consumer 2>/dev/null; then exit 1; fi
with_cmake find_package "$scratch/moved" opencl -DQUOIN_LOAD_OPENCL=ON
LD_LIBRARY_PATH=hidden runs_on cpu find_package/consumer
with_cmake find_package "$scratch/moved" compiled
LD_LIBRARY_PATH=hidden runs_on cpu find_package/consumer

cmake -S consumer -B find_package -DRANKS=mpi >/dev/null
cmake --build find_package --target ranks >/dev/null
mpicxx -std=c++20 -I copied -pthread consumer/ranks.cpp -o ranks # which has no OpenCL
for program in find_package/ranks ./ranks; do
  [[ $("$checkout/tests/mpi/launch.sh" mpiexec -n 2 "$program" | xargs) == "2 2" ]]
done
echo "quoin::mpi works"

read -ra flags <<<"$(PKG_CONFIG_PATH=moved/share/pkgconfig pkg-config --cflags --libs quoin-opencl)"
"${CXX:-c++}" -std=c++20 -DON_OPENCL consumer/main.cpp "${flags[@]}" -o configured
runs_on opencl ./configured
OCL_ICD_VENDORS=$scratch/copied OCL_ICD_FILENAMES="" runs_on cpu ./configured
echo "pkg-config works"
