// linear with quantised weights and few rows, against a plain pass over as many bytes.
#pragma once

#include <quoin/quantized.hpp>

#include "gemm_contest.hpp"

namespace bench {

/// `make_pass(bytes)` gives the contestant that moves so many.
template <class Backend>
void quantized_contests(const Plan& plan, const std::string& group, std::int64_t repeats,
                        const Backend& backend,
                        const std::function<Contestant(std::int64_t)>& make_pass) {
  using namespace quoin;
  constexpr std::int64_t rows = 64, depth = 4096;
  for (const Quantization format : {Quantization::q4_0, Quantization::q4_k, Quantization::q6_k,
                                    Quantization::q8_0, Quantization::q3_k, Quantization::q5_1}) {
    for (const auto& [m, rounds] : {std::pair(1, true), {4, true}, {8, true}, {1, false}}) {
      const std::string name = detail::message(group, "/quantized/", rounds ? "rounded/" : "exact/",
                                               m, "/", detail::format_of("", format).name);
      if (!plan.includes(name)) continue;
      const auto some = quantize(normal<float>({rows, depth}, 0, 0.02, 1), format);
      const auto weights = concat_rows(std::vector(detail::to_size(repeats), some.to(backend)));
      const auto x = normal<half>({m, depth}, 0, 1, 2, backend);
      const auto out = empty<half>({m, repeats * rows}, backend);
      const auto error = [&] {
        const auto wanted = linear(x.to(Cpu()).template as<float>(), dequantize<float>(some));
        const auto got =
            out.slice(1, (repeats - 1) * rows, repeats * rows).to(Cpu()).template as<float>();
        return double{l2norm(got - wanted).item() / l2norm(wanted).item()};
      };
      const LinearOptions options{.quantize_input = rounds};
      const std::int64_t bytes = repeats * std::ssize(some.to_bytes());
      hold(plan, {name, "GB/s", 1e-9 * static_cast<double>(bytes), rounds ? 0x1p-7 : 0x1p-10},
           {{"quoin", [&] { linear_into(out, x, weights, options); },
             [&] { backend.synchronize(); }, error},
            make_pass(bytes)});
    }
  }
}

}  // namespace bench
