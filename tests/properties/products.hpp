// A random case of gemm and of attention. Each gives its mismatch with the reference, if any.
#pragma once

#include "draw.hpp"

namespace test {

template <class T, class Backend>
quoin::GemmOptions random_gemm_options(Draw<Backend>& draw, bool has_c) {
  constexpr bool is_complex = quoin::detail::Complex<T>;
  const auto scalar = [&]() -> std::complex<double> {
    return {0.75 * static_cast<double>(draw.below(6) - 2), is_complex && draw.one_in(2) ? 1.5 : 0};
  };
  quoin::GemmOptions options;
  if (draw.one_in(2)) options.alpha = scalar();
  if (has_c) options.beta = scalar();
  if (is_complex) {
    options.conjugate_a = draw.one_in(2);
    options.conjugate_b = draw.one_in(2);
  } else if (draw.one_in(2)) {
    options.activation = static_cast<quoin::Activation>(draw.below(5));
  }
  if (std::is_same_v<T, float>) options.precision = static_cast<quoin::Precision>(draw.below(3));
  draw.note("activation ", static_cast<int>(options.activation), ", precision ",
            static_cast<int>(options.precision));
  return options;
}

template <class T, class Backend>
std::string random_gemm(Draw<Backend>& draw) {
  const Shape sizes{draw.extent_or_zero(), draw.extent(), draw.extent_or_zero()};
  Shape left = draw.batch_of({sizes[0], sizes[2]});
  Shape right = left;
  right[-2] = sizes[2];
  right[-1] = sizes[1];
  const bool is_exact = draw.one_in(2);
  const auto values = [&](const Shape& shape) {
    return is_exact ? small_integers<T>(shape, static_cast<std::uint64_t>(draw.below(1000)))
                    : draw.template values<T>(shape);
  };
  const auto a = values(draw.part_of(left, 2));
  const auto b = values(draw.part_of(right, 2));
  const bool has_c = draw.one_in(2);
  const auto c = values(draw.part_of({sizes[0], sizes[1]}));
  const quoin::GemmOptions options = random_gemm_options<T>(draw, has_c);

  const auto want = reference_gemm(a, b, has_c ? &c : nullptr, options, rounding_of<T>());
  if (quoin::detail::Real<T>) draw.repeat_up_to(want.values.shape, {a.shape, b.shape});
  return draw.template mismatch_of<T>(want, [&](const auto& out) {
    const auto x = draw.repeated(draw.template operand<T>(a));
    auto y = draw.template operand<T>(b);
    if (b.shape.rank() > 2) y = draw.repeated(y);
    const auto multiply = [&](const auto& first, const auto& second) {
      if (!has_c) return gemm_into(out, first, second, options);
      const auto addend = draw.repeated(draw.template operand<T>(c));
      if (draw.one_in(2)) return gemm_into(out, first, second, addend, options);
      plan_gemm_into(out, first, second, addend, options).run(out, first, second, addend);
    };
    const int64_t form = draw.below(8);
    draw.note("form ", form);
    if (form == 0) return multiply(pack_lhs(x), y);
    return form == 1 ? multiply(x, pack_rhs(y)) : multiply(x, y);
  });
}

template <class T, class Backend>
std::string random_attention(Draw<Backend>& draw) {
  // Each of the heads that models have is a program of its own.
  constexpr int64_t heads[] = {32, 64, 64, 64, 80, 96, 128, 128, 192, 256};
  const Shape keys{1 + draw.below(2), 1 + draw.below(2), draw.extent_or_zero(),
                   draw.is_large() ? heads[draw.below(std::ssize(heads))]
                                   : std::min<int64_t>(draw.extent(), 136)};
  const Shape scores{keys[0], keys[1] * (1 + draw.below(3)),
                     draw.one_in(3) ? 1 + draw.below(4) : draw.extent(), keys[2]};
  const Values q = draw.template values<T>({scores[0], scores[1], scores[2], keys[3]}, -5, 5);
  const Values k = draw.template values<T>(keys);
  const Values v =
      draw.template values<T>({keys[0], keys[1], keys[2],
                               draw.below(draw.is_large() ? 6 : 2) != 1 ? keys[3] : draw.extent()});
  quoin::AttentionOptions options{.causal = draw.one_in(2), .softcap = draw.one_in(4) ? 2.0 : 0.0};
  if (options.causal && draw.one_in(2)) options.query_offset = draw.below(keys[2] + 9) - 8;
  if (draw.one_in(3)) options.scale = -0.25;
  if (options.causal && draw.one_in(2)) options.window = 1 + draw.below(keys[2] + 2);

  using quoin::detail::MaskKind;
  const auto kind = static_cast<MaskKind>(draw.is_large() && draw.one_in(2) ? 0 : draw.below(3));
  const auto seen = quoin::uniform<std::uint8_t>(draw.part_of(scores), 0, 3, 1).template as<bool>();
  Values mask =
      kind == MaskKind::additive ? draw.template values<T>(seen.shape(), -3, 3) : Values{{}, {0}};
  if (kind == MaskKind::boolean) {
    mask = values_of(seen);
    for (double& value : mask.at) value = value != 0 ? 0 : -quoin::detail::infinite<double>();
  }
  draw.note("mask ", static_cast<int>(kind), ", causal ", options.causal, ", window ",
            options.window, ", cap ", options.softcap);

  const Expected want = reference_attention(q, k, v, mask, options, rounding_of<T>());
  draw.repeat_up_to(want.values.shape, {q.shape, k.shape, v.shape, mask.shape});
  return draw.template mismatch_of<T>(want, [&](const auto& out) {
    const auto operand = [&](const Values& x) {
      return draw.repeated(draw.template operand<T>(x));
    };
    const std::array in{operand(q), operand(k), operand(v)};
    const auto attend = [&](const auto&... given) {
      attention_into(out, in[0], in[1], in[2], given..., options);
    };
    if (kind == MaskKind::none) return attend();
    return kind == MaskKind::boolean ? attend(draw.repeated(seen.to(draw.backend)))
                                     : attend(operand(mask));
  });
}

}  // namespace test
