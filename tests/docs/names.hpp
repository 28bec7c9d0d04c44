// What the manual's fragments of code take for granted. Those are compiled, and never linked.
#pragma once

#include <iostream>
#include <quoin/blas.hpp>
#include <quoin/dlpack.hpp>
#include <quoin/gguf.hpp>
#include <quoin/io.hpp>
#include <quoin/layers.hpp>
#include <quoin/safetensors.hpp>
#include <quoin/testing.hpp>
#include <quoin/tuning.hpp>

using namespace quoin;

extern Cpu cpu;
extern OpenCL gpu;
extern Tensor<float, OpenCL> a, b, c, x, y, z, w, q, k, v, bias, weight, gate, up, table, mask;
extern Tensor<float, OpenCL> cosines, sines, got, wanted, trained, dy;
extern Tensor<std::int64_t, OpenCL> positions, indices;
extern std::int64_t axis, rows, columns, depth, lda, ldb, ldc, leading, stride, count;
extern std::int64_t a_offset, b_offset, c_offset;
extern float alpha, beta;
extern float *data, *a_data, *b_data, *c_data, **pointers;
extern std::vector<std::uint8_t> bytes;
extern blas::Order order;
extern cl_command_queue queue;
extern cl_mem buffer, a_buffer, b_buffer, c_buffer;
extern DLManagedTensor* managed;

void report(const TuningTrial& trial);
