// The memory-bound operations on the OpenCL device against the plainest copy kernel, and the cost
// of a call against a bare launch of that kernel.
#include <quoin/opencl.hpp>
#include <quoin/opencl/runtime/context.hpp>

#include "memory_contests.hpp"
#include "quantized_contests.hpp"

namespace bench {
namespace {

using namespace quoin::detail;

constexpr opencl::SourceFile plain_copy{"plain_copy", 0, {}, R"(
kernel void plain_copy(global float4* to, global const float4* from) {
  to[get_global_id(0)] = from[get_global_id(0)];
})"};

/// Calls OpenCL directly, with its arguments already set.
Contestant make_copy(std::int64_t bytes) {
  const quoin::OpenCL gpu;
  opencl::Context& context = opencl::context_of(gpu);
  const auto from = random_values<float>({bytes / 4}).to(gpu);
  const auto to = quoin::empty<float>(from.shape(), gpu);
  const std::size_t group = to_size(context.facts().usual_group());
  const cl::Kernel kernel =
      context.programs().get({plain_copy, static_cast<int>(group), {}}).handle;
  const std::size_t items = to_size(bytes / 16) / group * group;
  return {"copy",
          [=, queue = context.queue(), handle = kernel(), has_arguments = false]() mutable {
            for (cl_uint i = 0; !has_arguments && i < 2; ++i) {
              cl_mem memory = buffer_of(i == 0 ? to : from);
              clSetKernelArg(handle, i, sizeof(cl_mem), &memory);
            }
            has_arguments = true;
            opencl::Activity{"copy", "the device"}.check(
                "clEnqueueNDRangeKernel", clEnqueueNDRangeKernel(queue, handle, 1, nullptr, &items,
                                                                 &group, 0, nullptr, nullptr));
          },
          [gpu] { gpu.synchronize(); }};
}

void tiny_calls(const Plan& plan) {
  const quoin::OpenCL gpu;
  const auto x = quoin::full<float>({4, 4}, 1, gpu);
  const auto out = x.clone();
  const auto norm = quoin::empty<float>({}, gpu);
  const auto first_of = [](const auto& result, double want) {
    return std::abs(result.to_vector().front() / want - 1);
  };
  const auto contest = [&](const std::string& name, const std::function<void()>& run,
                           const std::function<double()>& error) {
    if (!plan.includes("gpu/tiny/" + name)) return;
    Contestant bare = make_copy(4096);
    bare.name = "launch";
    hold(plan, {"gpu/tiny/" + name, "calls/ms", 1e-3, 1e-6},
         {{"quoin", run, bare.wait, error}, bare});
  };
  contest(
      "gemm", [&] { gemm_into(out, x, x); }, [&] { return first_of(out, 4); });
  contest(
      "add", [&] { add_into(out, x, x); }, [&] { return first_of(out, 2); });
  const auto row = x.select(0, 0);
  auto result = out;
  contest(
      "operator", [&] { result = x * row; }, [&] { return first_of(result, 1); });
  contest(
      "l2norm", [&] { l2norm_into(norm, x); }, [&] { return first_of(norm, 4); });
  contest(
      "l2_normalize", [&] { l2_normalize_into(out, x); }, [&] { return first_of(out, 0.5); });
  contest(
      "rotary", [&] { rotary_embedding_into(out, x); }, [&] { return first_of(out, 1); });
  const auto part = quoin::full<float>({2, 4}, 3, gpu);
  contest(
      "concat",
      [&] {
        quoin::concat_into(out, {part, part}, 0);
      },
      [&] { return first_of(out, 3); });
}

}  // namespace

void gpu_memory(const Plan& plan) {
  const quoin::OpenCL gpu;
  const std::int64_t bytes = std::int64_t{gpu.is_gpu() ? 1024 : 128} << 20;
  MemoryContests<float, quoin::OpenCL>(plan, "gpu/memory", bytes, gpu, make_copy).hold_all();
  MemoryContests<quoin::bfloat16, quoin::OpenCL>(plan, "gpu/memory", bytes, gpu, make_copy)
      .hold_all();
  quantized_contests(plan, "gpu", bytes >> 19, gpu,
                     [](std::int64_t all) { return make_copy(all / 2); });
  tiny_calls(plan);
}

}  // namespace bench
