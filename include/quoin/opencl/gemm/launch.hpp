// Queues a product, once the way to do it is chosen.
#pragma once

#include "quoin/opencl/gemm/choose.hpp"
#include "quoin/opencl/gemm/repack.hpp"
#include "quoin/opencl/gemm/tensor_maps.hpp"

namespace quoin::detail::opencl {

/// The device cannot build or run a setting. Nothing has been written to the result.
class UnusableKernel : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

inline const Kernel& usable_kernel(Context& context, const KernelSpec& spec) {
  try {
    const Kernel& kernel = context.programs().get(spec);
    if (kernel.fits) return kernel;
  } catch (const DeviceError& error) {
    throw UnusableKernel(error.what());
  }
  throw UnusableKernel(Activity{spec.file->name, context.facts().name}.says(
      "the kernel cannot run ", spec.group, " work-items together"));
}

inline void launch_on(Context& context, const Kernel& kernel, Index groups, const Product& p,
                      Index tasks, const GemmChoice& choice, Index split_stride) {
  const bool is_double = p.a.type == ElementType::float64;
  const ProductArguments arguments{p.m(),
                                   p.n(),
                                   p.k(),
                                   p.inner_batch,
                                   tasks,
                                   choice.splits,
                                   split_depth(choice, p.k()),
                                   split_stride,
                                   p.out.at,
                                   p.a.at,
                                   p.b.at,
                                   p.c.at,
                                   p.a.blocks,
                                   p.b.blocks};
  context.launch(kernel, groups, p.out.memory, p.a.memory, p.b.memory, p.c.memory, p.members,
                 arguments, RealArgument{p.alpha, is_double}, RealArgument{p.beta, is_double});
}

inline void launch_tiles(Context& context, Product p, const GemmCase& problem, const Candidate& way,
                         Index split_stride) {
  const GemmConfig& config = way.choice.config;
  const Index planes = config.planes();
  Buffer a_copy;
  Buffer b_copy;
  if (repacks_a(config, problem)) a_copy = repack(context, p, p.a, p.a.along_rows(), planes);
  if (repacks_b(config, problem))
    b_copy = repack(context, p, p.b, p.b.along_rows() || needs_b_along_k(config), planes);
  const KernelSpec spec = gemm_spec(config, p, context.facts().capability);
  const Kernel& kernel = usable_kernel(context, spec);
  const Index tasks = tile_count(config, problem) * way.choice.splits;
  Index groups = tasks;
  if (config.kernel == GemmKernel::wgmma) {
    context.state<TensorMaps>().describe(p, config);
    groups = std::min(tasks, context.facts().compute_units * way.resident);
  }
  launch_on(context, kernel, groups, p, tasks, way.choice, split_stride);
}

inline void launch_product(Context& context, const Product& p, const GemmCase& problem,
                           const Candidate& way) {
  const Index splits = way.choice.splits;
  if (splits == 1) return launch_tiles(context, p, problem, way, 0);

  const ElementType wide = p.a.type == ElementType::float64 ? p.a.type : ElementType::float32;
  const Index area = p.m() * p.n();
  const Index results = area * problem.batch;
  const Buffer partials = context.temporary(splits * results * bytes_of(wide));
  Product partial = p;
  partial.out = {partials.get(), wide, p.m(), p.n(), {0, p.n(), 1, area, area * p.inner_batch, 0}};
  partial.c.memory = nullptr;
  partial.alpha = 1;
  partial.activation = Activation::none;
  launch_tiles(context, partial, problem, way, results);

  Product join = p;
  join.a = {partials.get(), wide, p.m(), splits, {}};
  const Kernel& kernel = context.programs().fitted(join_spec(join, context.facts().usual_group()));
  launch_on(context, kernel, ceil_div(results / out_vector(p, 4), kernel.group), join, 0, {},
            results);
}

}  // namespace quoin::detail::opencl
