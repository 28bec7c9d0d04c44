// Each mistake beside its right twin. MISTAKE picks at most one.
#include <quoin/opencl.hpp>

using namespace quoin;

enum class Mistake {
  none,
  mixed_types,
  mixed_backends,
  mixed_parts,
  integer_product,
  read_only_result,
  device_address,
  assigned_view,
  unnamed_window
};

#if !defined(MISTAKE)
#define MISTAKE none
#endif

template <Mistake chosen, class T>
void use(const Tensor<T>& x, const Tensor<const T>& read_only, const Tensor<T, OpenCL>& on_device) {
  using enum Mistake;
  if constexpr (chosen == none) {
    gemm_into(x, read_only, on_device.to(Cpu()));
    concat({x, read_only}, 0);
    x.slice(0, 0, 1).copy_from(x);
    max_pool(x, {.window = {2, 3}});
  }
  if constexpr (chosen == mixed_types) gemm(x, x.template as<double>());
  if constexpr (chosen == mixed_backends) gemm(x, on_device);
  if constexpr (chosen == mixed_parts) concat({x, on_device}, 0);
  if constexpr (chosen == integer_product) gemm(x.template as<int>(), x.template as<int>());
  if constexpr (chosen == read_only_result) gemm_into(read_only, x, x);
  if constexpr (chosen == device_address) on_device.data();
  if constexpr (chosen == assigned_view) x.slice(0, 0, 1) = x;
  if constexpr (chosen == unnamed_window) max_pool(x, {2, 3});
}

template void use<Mistake::MISTAKE>(const Tensor<float>&, const Tensor<const float>&,
                                    const Tensor<float, OpenCL>&);

// Calls that look like NumPy's or PyTorch's, and would mean something else. No overload takes them,
// so one compilation checks them all.
#define COMPILES(...) (requires { __VA_ARGS__; })

template <class X, class T>
void use_bare_numbers(const X& x, std::int64_t n, T /*element*/) {
  static_assert(!COMPILES(max_pool(x, {2, 3})) && COMPILES(max_pool(x, {2})));
  static_assert(!COMPILES(max_pool(x, {2, n})) && COMPILES(max_pool(x, {{2, 3}, {1, 1}})));
  static_assert(!COMPILES(max_pool_into(x, x, {2, 3})) && COMPILES(max_pool_into(x, x, {{2, 3}})));
  static_assert(!COMPILES(average_pool(x, {2, 2, 2})));
  static_assert(COMPILES(average_pool(x, {.window = 2, .stride = 1})));
  static_assert(!COMPILES(conv(x, x, {2, 2})) && COMPILES(conv(x, x, {.stride = 2, .groups = 2})));
  static_assert(!COMPILES(conv(x, x, x, {2, 2})) && COMPILES(conv(x, x, x, {})));
  static_assert(!COMPILES(conv_into(x, x, x, x, {2, 2})));

  static_assert(!COMPILES(pad(x, {1})) && !COMPILES(pad(x, {1, 2})) && !COMPILES(pad(x, {{1, 2}})));
  static_assert(!COMPILES(pad(x, {{1, 1}, {2, 2}})) && !COMPILES(pad_into(x, x, {{1, 1}, {2, 2}})));
  static_assert(COMPILES(pad(x, {.before = {1, 1}, .after = {2, 2}})));
  static_assert(COMPILES(pad(x, {.after = {1}})) && COMPILES(pad(x, {x.shape(), x.shape()})));

  static_assert(!COMPILES(layer_norm(x, {768})) && COMPILES(layer_norm(x, {.axis = 1})));
  static_assert(!COMPILES(layer_norm(x, {n, 2})) && COMPILES(layer_norm(x, {1, 1e-6})));
  static_assert(!COMPILES(layer_norm(x, 768)) && !COMPILES(layer_norm_into(x, x, x, x, {768})));
  static_assert(!COMPILES(rms_norm(x, {768})) && COMPILES(rms_norm(x, {.epsilon = 0})));
  static_assert(!COMPILES(rms_norm_into(x, x, x, {768})) && COMPILES(rms_norm_into(x, x, x, {})));
  static_assert(!COMPILES(l2_normalize(x, {0, 1})) && COMPILES(l2_normalize(x, {0})));
  static_assert(!COMPILES(rotary_embedding(x, {0, 1, 2})) && !COMPILES(x.rotary_embedding({0, 1})));
  static_assert(COMPILES(x.rotary_embedding({.offset = 1, .dims = 2})));
  static_assert(!COMPILES(attention(x, x, x, {true, 0.125})) && !COMPILES(attention(x, x, x, {1})));
  static_assert(!COMPILES(attention_into(x, x, x, x, x, {true, 0.125})));
  static_assert(COMPILES(attention(x, x, x, {.causal = true, .scale = 0.125})));

  static_assert(!COMPILES(argmax(x, {0, 1})) && COMPILES(argmax(x, {0, true})));
  static_assert(!COMPILES(sort(x, {0, 1})) && !COMPILES(top_k(x, 2, {0, 1})));
  static_assert(!COMPILES(softmax(x, {0, 1})) && !COMPILES(cumsum(x, {0, 1})));
  static_assert(!COMPILES(sum(x, true)) && !COMPILES(sum(x, {true})) && !COMPILES(sum(x, 0.5)));
  static_assert(!COMPILES(sum(x, 0, 1)) && COMPILES(sum(x, {{0, 1}, true})));
  static_assert(!COMPILES(fuse_reduce(Reduction::sum, {0, 1}, std::negate(), x)));

  static_assert(!COMPILES(zeros<T>(2, 3)) && !COMPILES(empty<T>(2, 3)) && !COMPILES(eye<T>(2, 3)));
  static_assert(!COMPILES(full<T>(2, 3, 1)) && COMPILES(full<T>(2, 3, x.backend())));
}

template void use_bare_numbers(const Tensor<float>&, std::int64_t, float);
