#!/usr/bin/env bash
# Builds and runs each release's examples, unchanged, against today's headers: check.sh LIBRARY,
# where LIBRARY is a built quoin::compiled.
set -euo pipefail
library=$(realpath "$1")
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PYTHONPATH=$checkout/tests/llama PYTHONDONTWRITEBYTECODE=1

for archive in "$checkout"/tests/released/examples-*.tar.gz; do
  cd "$(mktemp -d -p "$scratch")"
  tar -xf "$archive" --strip-components=1
  printf '%s\n' llama/main.cpp ./*.cpp | xargs -I {} -P "$(nproc)" c++ -std=c++20 -DQUOIN_COMPILED \
    -DQUOIN_LLAMA_FRONT_END='""' -I "$checkout/include" {} "$library" -lOpenCL -pthread -o {}.out
  for example in tour devices gemm concat l2norm rotary layers own_kernel; do "./$example.cpp.out" >/dev/null; done
  ./sgemm.cpp.out 70 30 500 | grep PASSED >/dev/null
  python3 -c 'import numpy; numpy.save("rows", numpy.eye(3, dtype=numpy.float32))'
  [[ $(./search.cpp.out --top 1 rows.npy rows.npy | cut -f 3 | xargs) == "0 1 2" ]]
  python3 -c 'import sys; from pathlib import Path; from check import check_model
check_model(Path(sys.argv[2]), Path(sys.argv[2] + ".json"))' llama/main.cpp.out "$checkout/tests/llama/tied-yarn"
  echo "$(basename "$archive") works"
done
