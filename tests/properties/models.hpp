// A random case of linear, of routed_linear and of cached_attention.
#pragma once

#include "../support/linear_case.hpp"
#include "draw.hpp"

namespace test {

template <class T, bool Routes, class Backend>
std::string random_linear(Draw<Backend>& draw) {
  const bool is_quantized = !draw.one_in(4);
  const auto format = static_cast<quoin::Quantization>(draw.below(format_count));
  const int64_t k = !is_quantized ? draw.extent_or_zero()
                                  : block_of(format) * ((draw.extent() * 12 + 200) / 256 *
                                                            (block_of(format) == 32 ? 3 : 1) +
                                                        draw.below(2));
  // The reference is slow, and a large case gets its rows from copies.
  const int64_t m = draw.one_in(2)    ? 1 + draw.below(draw.one_in(2) ? 9 : 1)
                    : draw.is_large() ? 1 + draw.below(Routes ? 40 : 20)
                                      : draw.extent_or_zero();
  const int64_t n = draw.one_in(2) ? 16 + 16 * draw.below(5) : draw.extent();
  const quoin::LinearOptions options{
      .activation = static_cast<quoin::Activation>(draw.one_in(2) ? draw.below(5) : 0),
      .quantize_input = is_quantized && draw.one_in(2),
      .gated = draw.one_in(3)};
  const int64_t rows = options.gated ? 2 * n : n, experts = 1 + draw.below(6),
                each = 1 + draw.below(3);
  const Shape weight_shape = Routes ? Shape{experts, rows, k} : Shape{rows, k};
  const Shape x_shape = !Routes          ? (draw.one_in(4) ? draw.batch_of({m, k}) : Shape{m, k})
                        : draw.one_in(2) ? Shape{m, k}
                                         : Shape{m, each, k};
  Shape shape = Routes ? Shape{m, each, n} : x_shape, sums = shape;
  shape[-1] = n;
  sums[-1] = rows;

  quoin::QuantizedMatrix<> blocks;
  if (is_quantized)
    blocks = quantized_from_bytes(
        format, weight_shape,
        random_blocks(format, weight_shape, static_cast<std::uint64_t>(draw.below(1000))));
  LinearReference reference{
      draw.template values<T>(x_shape),
      is_quantized ? values_of(dequantize<float>(blocks)) : draw.template values<T>(weight_shape),
      options};
  const bool has_norm = draw.one_in(3), has_bias = !Routes && draw.one_in(2);
  if (has_norm) reference.norm = draw.template values<T>({k});
  if (has_bias) reference.bias = draw.template values<T>(draw.part_of(sums));
  for (int64_t i = 0; Routes && i < m * each; ++i)
    reference.choices.push_back(draw.below(2 * experts) - experts);
  draw.note(is_quantized ? quoin::detail::format_of("", format).name : "plain", " ", weight_shape,
            ", activation ", static_cast<int>(options.activation), ", rounds ",
            options.quantize_input, ", gated ", options.gated, ", norm ", has_norm);

  if (!Routes) draw.repeat_up_to(shape, {x_shape, sums});
  return draw.template mismatch_of<T>(
      reference.expected(shape, rounding_of<T>(), rounding_of<T>()), [&](const auto& out) {
        const auto multiply = [&](const auto& x, const auto& weight) {
          if constexpr (Routes) {
            routed_linear_into(out, x, weight,
                               quoin::tensor<int64_t>({m, each}, reference.choices, draw.backend),
                               options);
          } else {
            has_bias ? linear_into(out, x, weight,
                                   draw.repeated(draw.template operand<T>(reference.bias)), options)
                     : linear_into(out, x, weight, options);
          }
        };
        const auto with_weight = [&](const auto& x) {
          is_quantized ? multiply(x, blocks.to(draw.backend))
                       : multiply(x, draw.template operand<T>(reference.weight));
        };
        const auto x = draw.repeated(draw.template operand<T>(reference.x));
        has_norm ? with_weight(with_rms_norm(x, draw.template operand<T>(reference.norm)))
                 : with_weight(x);
      });
}

/// Small multiples of powers of two, so that turning them is exact.
template <class T, class Backend>
std::string random_cached_attention(Draw<Backend>& draw) {
  const int64_t tokens = draw.one_in(3) ? 1 + draw.below(6) : 1,
                depth = draw.one_in(4) ? 2 + 2 * draw.below(20) : 16 + 16 * draw.below(8);
  const Shape all{1 + draw.below(2), 1 + draw.below(2),
                  tokens + (draw.one_in(5) ? 0 : draw.extent() * draw.below(12)), depth};
  const Shape added{all[0], all[1], tokens, depth};
  const auto coarse = [&](const Shape& shape) {
    return quoin::uniform<std::int8_t>(shape, -4, 5, static_cast<std::uint64_t>(draw.below(1000)))
               .template as<T>() /
           4;
  };
  const auto q = coarse({all[0], all[1] * (1 + draw.below(3)), tokens, depth}), k = coarse(added),
             v = coarse(added);
  const auto keys = coarse(all), values = coarse(all);
  const auto cos = coarse({tokens, depth / 2}).template as<quoin::detail::Wide<T>>(),
             sin = coarse({tokens, depth / 2}).template as<quoin::detail::Wide<T>>();
  const bool turns = !draw.one_in(4);
  const quoin::CachedAttentionOptions options{
      .interleaved = draw.one_in(2), .window = draw.one_in(3) ? 1 + draw.below(all[2] + 2) : 0};
  draw.note("turns ", turns, ", interleaved ", options.interleaved, ", window ", options.window);
  const auto turned = [&](const auto& x) {
    return turns ? rotary_embedding(x, cos, sin, {.interleaved = options.interleaved}) : x;
  };

  const auto cached_keys = draw.template place<T>(values_of(keys)),
             cached_values = draw.template place<T>(values_of(values));
  keys.slice(2, all[2] - tokens, all[2]).copy_from(turned(k));
  values.slice(2, all[2] - tokens, all[2]).copy_from(v);
  const Expected want =
      reference_attention(values_of(turned(q)), values_of(keys), values_of(values), {{}, {0}},
                          {.causal = true, .window = options.window}, rounding_of<T>());
  const std::string found = draw.template mismatch_of<T>(want, [&](const auto& out) {
    const std::array in{draw.template operand<T>(values_of(q)),
                        draw.template operand<T>(values_of(k)),
                        draw.template operand<T>(values_of(v))};
    const quoin::KvCache cache{cached_keys.view(), cached_values.view()};
    turns ? cached_attention_into(out, in[0], in[1], in[2], cache, cos.to(draw.backend),
                                  sin.to(draw.backend), options)
          : cached_attention_into(out, in[0], in[1], in[2], cache, options);
  });
  return found + cached_keys.mismatch(exactly(values_of(keys))) +
         cached_values.mismatch(exactly(values_of(values)));
}

}  // namespace test
