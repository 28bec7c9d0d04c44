#!/usr/bin/env bash
# Fuzzes one parser under ASan and UBSan: run.sh npy|safetensors|gguf|properties|tuning|cache SECONDS FOLDER
set -euo pipefail
target=$1 seconds=$2 folder=$3/$1
tests=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$folder/corpus"
cd "$folder"

case $target in
npy)
  seed() { printf "\x93NUMPY\x01\x00\x40\x00%-64s%$4s" "{'descr': '$1', 'fortran_order': $2, 'shape': $3}" ''; }
  seed '|b1' False '(2, 3)' 6 >corpus/bool
  seed '<f2' True '(9, 8)' 144 >corpus/half
  seed '>c16' False '(1L,)' 16 >corpus/complex
  ;;
safetensors)
  printf '\xA0\0\0\0\0\0\0\0%-160s%9s' '{"__metadata__":{"a":"b"},"x":{"dtype":"F16","shape":[2,2],"data_offsets":[0,8]},"y":{"dtype":"BOOL","shape":[],"data_offsets":[8,9]}}' '' >corpus/two
  printf '{"weight_map":{"x":"input"}}' >corpus/index
  ;;
gguf)
  cp "$tests/gguf/formats.gguf" corpus/
  printf 'GGUF\3\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0w\1\0\0\0 \0\0\0\0\0\0\0\2\0\0\0\0\0\0\0\0\0\0\0%300s' '' >corpus/one
  ;;
properties)
  while read -r line; do printf '%s' "${line// /$'\n'}" >"corpus/${line%% *}"; done <<'SEEDS'
fully_connected input_shape=1:2:3 unit=4 activation=relu disable_bias=true weight_initializer=he_normal
addition input_shape=2:3,2:3 name=sum input_layers=a,b
swiglu input_shape=5,5
rmsnorm input_shape=1:2:3 epsilon=1e-3 gamma_initializer=ones
reshape input_shape=1:2:3 target_shape=3:-1:1
transpose input_shape=1:2:3 direction=3,1,2
concat input_shape=1:2:3,1:2:4 axis=3
l2norm input_shape=1:2:3 axis=2 epsilon=0
rotary_embedding input_shape=1:2:8 num_heads=2 timestep=7 rope_theta=500
embedding input_shape=1:1:3 in_dim=5 out_dim=4
attention input_shape=2:3:4,2:5:4 causal_mask=true scaled_dot_product=true
conv2d input_shape=2:5:5 filters=3 kernel_size=3,2 stride=2 padding=1,0 dilation=1
pooling2d input_shape=2:5:5 pooling=average pool_size=2 stride=1,2 padding=1
layer_normalization input_shape=1:2:3 epsilon=1e-3
cross_entropy input_shape=1:2:3,1:2:1
mse input_shape=5,5
SEEDS
  ;;
tuning) printf 'quoin-tuning 1\r\n# note\n"a \\" b" half full nt 1 2 3 4 tiled-f32-32x32 2\n' >corpus/file ;;
cache) head -c 25 /dev/zero >corpus/undamaged ;;
esac

clang++-14 -std=c++20 -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  -I "$tests/../include" "$tests/fuzz/$target.cpp" -lOpenCL -o fuzzer
./fuzzer corpus -max_total_time="$seconds" -timeout=60 2>log || { tail -40 log && exit 1; }
echo "$target: $(tail -1 log)"
