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
  assigned_view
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
  }
  if constexpr (chosen == mixed_types) gemm(x, x.template as<double>());
  if constexpr (chosen == mixed_backends) gemm(x, on_device);
  if constexpr (chosen == mixed_parts) concat({x, on_device}, 0);
  if constexpr (chosen == integer_product) gemm(x.template as<int>(), x.template as<int>());
  if constexpr (chosen == read_only_result) gemm_into(read_only, x, x);
  if constexpr (chosen == device_address) on_device.data();
  if constexpr (chosen == assigned_view) x.slice(0, 0, 1) = x;
}

template void use<Mistake::MISTAKE>(const Tensor<float>&, const Tensor<const float>&,
                                    const Tensor<float, OpenCL>&);
