// Readies a complex product for the real kernels. problems/complex_gemm.hpp has the method.
#pragma once

#include <span>
#include <utility>

#include "quoin/opencl/gemm/members.hpp"
#include "quoin/opencl/kernels/gemm/gemm_complex.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/complex_gemm.hpp"

namespace quoin::detail::opencl {

/// Plans the passes that come before the real product.
class RealForm {
 public:
  /// With `members`, `given` is what they share.
  QUOIN_NOINLINE RealForm(Plan& plan, const DeviceFacts& facts, const GemmProblem& given,
                          std::span<const GemmMember> members = {})
      : plan_(plan),
        facts_(facts),
        complex_(with_contiguous_rows(given)),
        real_(as_real_product(complex_)),
        members_(members) {
    const GemmProblem& p = complex_;
    for (const GemmMember& member : members) {
      real_members_.push_back({2 * member.out.offset, 2 * member.a.offset, 2 * member.b.offset,
                               p.k == 0 ? 0 : real_factor(member.alpha), member.beta.real()});
    }
    const auto is_unreal = [](const GemmMember& member) { return member.beta.imag() != 0; };
    if (scales_c_first(p) || std::any_of(members.begin(), members.end(), is_unreal)) scale_c();
    if (p.k == 0) return;
    if (!a_is_real_matrix(p)) copy_a();
    expand_b();
  }

  const GemmProblem& problem() const { return real_; }
  const std::vector<Member>& members() const { return real_members_; }

 private:
  void scale_c() {
    const GemmProblem& p = complex_;
    Loop<2> loop;
    for (int axis = 0; axis < p.batch.rank(); ++axis) {
      const Loop<4>::Axis& each = p.batch[axis];
      loop.add(each.extent,
               {2 * each.strides[GemmProblem::of_out], 2 * each.strides[GemmProblem::of_c]});
    }
    loop.add(p.m, {2 * p.out.row_stride, 2 * p.c.row_stride});
    loop.add(p.n, {2, 2 * p.c.column_stride});
    std::vector<Member> list;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      list.push_back({real_members_[i].out, real_members_[i].out, 0, members_[i].beta.real(),
                      members_[i].beta.imag()});
      real_members_[i].beta = 1;
    }
    launch(real_.out, p.c, loop, {{}, 0, 1, 0, 0, 0}, p.beta, list);
  }

  void copy_a() {
    const GemmProblem& p = complex_;
    real_.a.row_stride = round_up(real_.k, 4);
    real_.a.column_stride = 1;
    std::vector<Member> list;
    Loop<2> loop =
        make_copies(real_.a, GemmProblem::of_a, p.m * real_.a.row_stride, &Member::a, list);
    loop.add(p.m, {real_.a.row_stride, 2 * p.a.row_stride});
    loop.add(p.k, {2, 2 * p.a.column_stride});
    launch(real_.a, p.a, loop, {{}, 0, 1, 0, 0, 0}, 1, list);
  }

  /// The expansion lies the same way round as b does.
  void expand_b() {
    const GemmProblem& p = complex_;
    const bool along_k = p.b.row_stride == 1 && p.b.column_stride != 1;
    const Index pitch = round_up(along_k ? real_.k : real_.n, 4);
    Matrix& b = real_.b;
    b.row_stride = along_k ? 1 : pitch;
    b.column_stride = along_k ? pitch : 1;
    std::vector<Member> list;
    Loop<2> loop =
        make_copies(b, GemmProblem::of_b, pitch * (along_k ? real_.n : real_.k), &Member::b, list);
    for (std::size_t i = 0; i < list.size(); ++i) {
      list[i].alpha = complex_factor(members_[i].alpha).real();
      list[i].beta = members_[i].alpha.imag();
    }
    loop.add(p.k, {2 * b.row_stride, 2 * p.b.row_stride});
    loop.add(p.n, {2 * b.column_stride, 2 * p.b.column_stride});
    launch(b, p.b, loop.in_memory_order_of(0),
           {{}, 0, b.column_stride, b.row_stride, p.conjugate_a ? 1 : 0, p.conjugate_b ? 1 : 0},
           complex_factor(p.alpha), list);
  }

  /// Points the real product's operand at new matrices of `area`, one for each that the batch has.
  /// Returns the loop over them, and lists each member's copy.
  QUOIN_NOINLINE Loop<2> make_copies(Matrix& operand, std::size_t which, Index area,
                                     Index Member::*offset, std::vector<Member>& list) {
    Loop<2> loop;
    for (int axis = real_.batch.rank() - 1; axis >= 0; --axis) {
      Index& stride = real_.batch[axis].strides[which];
      if (stride == 0) continue;
      loop.add(real_.batch[axis].extent, {area, stride});
      stride = area;
      area *= real_.batch[axis].extent;
    }
    for (Member& member : real_members_) {
      const Index place = static_cast<Index>(list.size()) * area;
      list.push_back({place, std::exchange(member.*offset, place), 0, 1, 0});
    }
    operand.origin.memory = plan_.temporary(std::max<Index>(static_cast<Index>(list.size()), 1) *
                                            area * bytes_of(operand.origin.type));
    operand.origin.offset = 0;
    return loop;
  }

  QUOIN_NOINLINE void launch(const Matrix& to, const Matrix& from, const Loop<2>& loop,
                             ComplexArguments how, std::complex<double> factor,
                             const std::vector<Member>& list) {
    const bool is_double = to.origin.type == ElementType::float64;
    how.origin = {to.origin.offset, 2 * from.origin.offset};
    how.members = std::max<Index>(static_cast<Index>(list.size()), 1);
    const KernelSpec spec(kernels::gemm_complex, facts_.usual_group(),
                          {{"USES_DOUBLE", is_double},
                           {"EXPANDS", how.row_stride != 0},
                           {"DEPTH", std::max(depth_of(loop), 3)}});
    plan_.launch(spec, ceil_div(how.members * loop.size(), spec.group))
        .with(to.origin.memory, from.origin.memory, list_constant(plan_, list, is_double),
              nest_of(loop), how, RealArgument{factor.real(), is_double},
              RealArgument{factor.imag(), is_double});
  }

  Plan& plan_;
  const DeviceFacts& facts_;
  GemmProblem complex_;
  GemmProblem real_;
  std::span<const GemmMember> members_;
  std::vector<Member> real_members_;
};

}  // namespace quoin::detail::opencl
