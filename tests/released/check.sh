#!/usr/bin/env bash
# Builds and runs the latest release's examples, unchanged, against today's headers: check.sh LIBRARY,
# where LIBRARY is a built quoin::compiled.
set -euo pipefail
library=$(realpath "$1")
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PYTHONPATH=$checkout/tests/llama PYTHONDONTWRITEBYTECODE=1

cd "$scratch"
tar -xf "$checkout"/tests/released/examples-*.tar.gz --strip-components=1
printf 'R"python(%s)python"\n' "$(<llama/tokenizer.py)" >tokenizer_py.inl
# shellcheck disable=SC2046  # the flags are several words
printf '%s\n' ./*/*.cpp ./*.cpp | xargs -I {} -P "$(nproc)" c++ -std=c++20 -DQUOIN_COMPILED \
  -I "$checkout/include" -I . $(pkg-config --cflags stb) -c {} -o {}.o
link() { c++ "${@:2}" "$library" -lOpenCL -pthread -o "built/$1"; }

mkdir built
for example in tour devices gemm concat l2norm rotary layers own_kernel; do
  link "$example" "$example.cpp.o"
  "built/$example" >/dev/null
done
link sgemm sgemm.cpp.o
built/sgemm 70 30 500 | grep PASSED >/dev/null
link search search.cpp.o
python3 -c 'import numpy; numpy.save("rows", numpy.eye(3, dtype=numpy.float32))'
[[ $(built/search --top 1 rows.npy rows.npy | cut -f 3 | xargs) == "0 1 2" ]]
link llama llama/*.o
python3 -c 'import sys; from pathlib import Path; from check import check_model
for model in sys.argv[2:]: check_model(Path(model), Path(model.removesuffix(".gguf") + ".json"))' \
  built/llama "$checkout"/tests/llama/{tied-yarn,mixtral.gguf}
link chat chat/main.cpp.o llama/{checkpoint,model,ranks,tokenizer}.cpp.o
link embed embed/main.cpp.o
link classify classify/main.cpp.o -lstb -lexif
link train train.cpp.o -lz
python3 "$checkout/tests/check_models.py" "$PWD/built" cpu
echo "The released examples work."
