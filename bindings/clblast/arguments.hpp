// CLBlast's arguments, as quoin::blas takes them.
#pragma once

#include "call.hpp"

namespace quoin::clblast_api {

/// CLBlast's half is an integer that holds the bits.
template <class T>
using Element = std::conditional_t<std::is_same_v<T, cl_half>, half, T>;

template <class T>
inline constexpr detail::ElementType type_of = detail::element_type_of<Element<T>>();

template <class T>
Element<T> number(T value) {
  return std::bit_cast<Element<T>>(value);
}

template <class T>
std::vector<Element<T>> numbers(const T* values, std::size_t count) {
  std::vector<Element<T>> all(count);
  std::transform(values, values + count, all.begin(), number<T>);
  return all;
}

/// A step of a lone line can be any size, and is then of no account.
inline std::int64_t ours(std::size_t size) {
  return static_cast<std::int64_t>(std::min(size, detail::to_size(detail::max_elements)));
}

// A value that CLBlast does not name stays out of range, and is refused.
inline blas::Order ours(clblast::Layout layout) {
  return static_cast<blas::Order>(static_cast<int>(layout) - 101);
}
inline blas::Op ours(clblast::Transpose op) {
  return static_cast<blas::Op>(static_cast<int>(op) - 111);
}
inline blas::Uplo ours(clblast::Triangle triangle) {
  return static_cast<blas::Uplo>(static_cast<int>(triangle) - 121);
}
inline blas::Diag ours(clblast::Diagonal diagonal) {
  return static_cast<blas::Diag>(static_cast<int>(diagonal) - 131);
}
inline blas::Side ours(clblast::Side side) {
  return static_cast<blas::Side>(static_cast<int>(side) - 141);
}

/// CLBlast's updates of rank k take either transpose for the one that the routine means.
inline blas::Op plain_or(blas::Op transpose, clblast::Transpose op) {
  return op == clblast::Transpose::kYes || op == clblast::Transpose::kConjugate ? transpose
                                                                                : ours(op);
}

template <class T>
blas::Buffer<Element<T>> at(cl_mem buffer, std::size_t offset) {
  return {buffer, ours(offset)};
}

/// CLBlast puts a real result in the first part of a complex element.
template <class T>
blas::Buffer<detail::RealPart<Element<T>>> real_part_at(cl_mem buffer, std::size_t offset) {
  return {buffer, ours(offset) * (detail::Complex<T> ? 2 : 1)};
}

inline Operand result(cl_mem buffer, std::size_t offset, std::size_t bytes = 0) {
  return {of_result, buffer, offset, 1, 1, 1, bytes};
}

inline Operand batch_of(Operand member, std::size_t count, std::size_t stride) {
  member.members = count;
  member.stride = stride;
  return member;
}

}  // namespace quoin::clblast_api
