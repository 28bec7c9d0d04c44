// One small call of each operation, for tests that put the library under some strain.
#pragma once

#include <quoin/blas.hpp>
#include <quoin/opencl.hpp>
#include <quoin/testing.hpp>
#include <vector>

#include "blas_memory.hpp"

namespace test {

template <class Backend>
struct Call {
  using Floats = quoin::Tensor<float, Backend>;
  const char* name;
  Floats (*run)(const Floats& x);
};

/// What each call takes.
template <class Backend>
quoin::Tensor<float, Backend> workload_input(const Backend& backend) {
  return quoin::uniform<float>({24, 24}, -1, 1, 1, backend);
}

template <class Backend>
std::vector<Call<Backend>> workload() {
  using namespace quoin;
  using X = const Tensor<float, Backend>&;
  return {
      {"l2norm",
       [](X x) {
         return l2norm(x.broadcast_to({512, 24, 24}));
       }},
      {"gemm", [](X x) { return gemm(x, x, x, {.alpha = 0.5}); }},
      {"half gemm",
       [](X x) {
         const auto narrow = x.template as<half>();
         return gemm(narrow, narrow).template as<float>();
       }},
      {"complex gemm",
       [](X x) {
         const auto both = x.template as<std::complex<float>>();
         return l2norm(gemm(both, both));
       }},
      {"plan",
       [](X x) {
         auto out = empty<float>(x.shape(), x.backend());
         plan_gemm(x, x, x).run(out, x, x, x);
         return out;
       }},
      {"blas",
       [](X x) {
         auto out = zeros<float>({}, x.backend());
         blas::nrm2(x.backend(), x.size(), memory_of(x), 1, memory_of(out));
         return out;
       }},
      {"concat",
       [](X x) {
         return concat({x, x.transpose(0, 1), x}, 1);
       }},
      {"rotary_embedding", [](X x) { return rotary_embedding(x, {.base = 1234.5}); }},
      {"swiglu", [](X x) { return swiglu(x, x); }},
      {"sum",
       [](X x) {
         return sum(x.broadcast_to({512, 24, 24}));
       }},
      {"conv",
       [](X x) {
         return conv(x.reshape({1, 4, 144}), x.reshape({36, 4, 4}));
       }},
      {"routed_linear",
       [](X x) {
         return routed_linear(x, x.reshape({2, 12, 24}),
                              full<std::int64_t>({24, 1}, 1, x.backend()));
       }},
      {"softmax", [](X x) { return softmax(x); }},
      {"gather", [](X x) { return gather(x, full<std::int64_t>({3}, 5, x.backend())); }},
      {"attention",
       [](X x) {
         const auto heads = x.reshape({1, 1, 24, 24});
         return attention(heads, heads, heads);
       }},
  };
}

/// The results of every call, end to end.
template <class Backend>
std::vector<float> run_workload(const Backend& backend) {
  const auto x = workload_input(backend);
  std::vector<float> all;
  for (const Call<Backend>& call : workload<Backend>()) {
    for (const float value : call.run(x).to_vector()) all.push_back(value);
  }
  return all;
}

}  // namespace test
