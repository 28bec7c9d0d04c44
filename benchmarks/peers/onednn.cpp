// oneDNN's matmul, on plain layouts and OpenMP threads. The primitive is made outside the timing.
#include <omp.h>

#include <oneapi/dnnl/dnnl.hpp>

#include "../host_buffer.hpp"
#include "../product.hpp"

namespace bench {
namespace {

std::optional<Contestant> enter(const Product& p) {
  using dnnl::memory;
  const bool has_amx = dnnl::get_effective_cpu_isa() == dnnl::cpu_isa::avx512_core_amx;
  if (p.type != Type::f32 && !(p.type == Type::bf16 && has_amx)) return std::nullopt;
  omp_set_num_threads(p.threads);
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const std::shared_ptr<char> result = host_buffer<char>(p.out_bytes());
  const auto matrix = [&](const void* data, std::int64_t rows, std::int64_t columns,
                          bool transposed) {
    using Tag = memory::format_tag;
    const auto type = p.type == Type::f32 ? memory::data_type::f32 : memory::data_type::bf16;
    const memory::desc layout =
        p.batch == 1
            ? memory::desc({rows, columns}, type, transposed ? Tag::ba : Tag::ab)
            : memory::desc({p.batch, rows, columns}, type, transposed ? Tag::acb : Tag::abc);
    return memory(layout, engine, const_cast<void*>(data));
  };
  const memory a = matrix(p.a, p.m, p.k, p.a_transposed);
  const memory b = matrix(p.b, p.k, p.n, p.b_transposed);
  const memory out = matrix(result.get(), p.m, p.n, false);
#if DNNL_VERSION_MAJOR >= 3
  const dnnl::matmul matmul(
      dnnl::matmul::primitive_desc(engine, a.get_desc(), b.get_desc(), out.get_desc()));
#else
  const dnnl::matmul matmul(
      dnnl::matmul::primitive_desc({a.get_desc(), b.get_desc(), out.get_desc()}, engine));
#endif
  const std::unordered_map<int, memory> arguments{
      {DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, out}};
  return Contestant{"oneDNN",
                    [matmul, arguments, engine, stream = dnnl::stream(engine)] {
                      matmul.execute(stream, arguments);
                    },
                    [] {}, [=] { return p.error_of(result.get()); }};
}

std::string description() {
  const dnnl::cpu_isa isa = dnnl::get_effective_cpu_isa();
  const std::string name = isa == dnnl::cpu_isa::avx512_core_amx ? "AMX"
                           : isa == dnnl::cpu_isa::avx2
                               ? "AVX2"
                               : "set " + std::to_string(static_cast<int>(isa));
  return "oneDNN " + std::to_string(dnnl::version()->major) + "." +
         std::to_string(dnnl::version()->minor) + " with " + name;
}

const Peer& registered = cpu_peers().emplace_back(Peer{description, enter});

}  // namespace
}  // namespace bench
