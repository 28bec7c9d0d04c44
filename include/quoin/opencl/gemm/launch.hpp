// The launches of a product, once the way to do it is chosen.
#pragma once

#include "quoin/opencl/gemm/kernel.hpp"
#include "quoin/opencl/gemm/repack.hpp"
#include "quoin/opencl/kernels/gemm/gemm_join.hpp"

namespace quoin::detail::opencl {

inline void add_tiles(Plan& plan, Product p, const GemmChoice& choice, const DeviceFacts& facts) {
  const std::size_t first_copy = plan.next_temporary;
  if (!choice.kernel->is_portable()) {
    const GemmCase problem = p.as_case();
    if (choice.repacks_a(problem))
      add_repack(plan, p, p.a, p.a.along_rows(), choice.row.planes(), facts);
    if (choice.repacks_b(problem))
      add_repack(plan, p, p.b, p.b.along_rows() || choice.needs_b_along_k(), choice.row.planes(),
                 facts);
  }
  choice.kernel->add_launches(plan, p, choice, facts);
  plan.next_temporary = first_copy;
}

/// The splits that keep each plain sum too short for its drift to show in the result. Few results
/// can afford more of them.
inline Index splits_for_accuracy(const Product& p, const GemmTuning& row) {
  const Index longest =
      longest_plain_sum * (bytes_of(p.out.type) < 4 || row.arithmetic == Arithmetic::tf32 ? 4 : 1);
  return p.k() <= longest ? 1 : ceil_div(p.k(), p.results() <= 4096 ? longest / 4 : longest);
}

/// A split k is summed into partial results, which a second kernel joins. If they would be too many
/// or too large, that is done in passes, and the first partial result holds the total so far.
QUOIN_NOINLINE inline void add_product(Plan& plan, const Product& p, GemmChoice choice,
                                       const DeviceFacts& facts) {
  const ElementType wide = format_of(p.a.type).sums_in;
  const Index result_bytes = p.results() * bytes_of(wide);
  const Index wanted =
      std::max(choice.splits,
               result_bytes <= facts.max_allocation / 2 ? splits_for_accuracy(p, choice.row) : 1);
  if (wanted == 1) return add_tiles(plan, p, choice, facts);

  const Index per_pass = std::max(
      choice.splits,
      std::clamp<Index>((Index{64} << 20) / result_bytes, 1, std::min<Index>(wanted, 4096)));
  // Whole slabs, and whole blocks of any layout.
  const Index pass_depth = round_up(ceil_div(p.k(), ceil_div(wanted, per_pass)), 192);
  const Index area = p.m() * p.n();
  const Operand sums{plan.temporary((per_pass + (pass_depth < p.k() ? 1 : 0)) * result_bytes),
                     wide,
                     p.m(),
                     p.n(),
                     {0, p.n(), 1, area, area * p.inner_batch, 0}};
  Product plain = p;
  plain.out = sums;
  plain.c.memory = nullptr;
  plain.alpha = 1;
  plain.activation = Activation::none;
  for (Index at = 0; at < p.k(); at += pass_depth) {
    Product part = plain;
    for (Operand* operand : {&part.a, &part.b}) {
      operand->at.offset +=
          operand->is_blocked() ? operand->blocks.step_offset(at) : at * operand->at.column_stride;
      operand->columns = std::min(pass_depth, p.k() - at);
    }
    part.a.first_step = part.b.first_step = at;
    part.out.at.offset = at == 0 ? 0 : p.results();
    choice.splits = per_pass;
    choice.splits = ceil_div(part.k(), choice.split_depth(part.k()));
    add_tiles(plan, part, choice, facts);

    Product join = at + pass_depth < p.k() ? plain : p;
    join.a = {sums.memory, wide, p.m(), choice.splits + (at == 0 ? 0 : 1), {}};
    join.b = {};
    join.b.rows = p.n();
    const GemmChoice one_by_one{choice.kernel, {.tile = {1, 1}}};
    const KernelSpec spec =
        gemm_spec(kernels::gemm_join, facts.usual_group(), one_by_one.row, join, 4);
    add_gemm_launch(plan, spec, ceil_div(p.results() / out_vector(join, 4), spec.group), join,
                    one_by_one);
  }
}

}  // namespace quoin::detail::opencl
