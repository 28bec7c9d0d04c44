// gather and take_along_axis on the CPU.
#pragma once

#include "quoin/cpu/ops/indices.hpp"

namespace quoin::detail::cpu {

/// Two axes of picks, whose strides count bytes: of the result, the indices and the table.
struct PickGrid {
  char* out;
  const char* indices;
  const char* table;
  Loop<3>::Axis down;
  Loop<3>::Axis across;
  Index choices;
  Index choice_stride;
  Index bytes;  ///< Of each pick.
};

/// Each pick is so many `Moves` of `Bytes`, the second of which may overlap the first; or if there
/// are none, of any size. The loop is so short that many of its reads wait for memory together.
template <int Bytes, int Moves>
void pick_grid(const PickGrid& grid) {
  const auto [first_out, first_index, first_entry, down, across, choices, stride, bytes] = grid;
  constexpr Index ahead = 32;
  const bool is_far = choices * magnitude(stride) > Index{1} << 20;
  for (Index i = 0; i < down.extent; ++i) {
    char* out = first_out + i * down.strides[0];
    const char* indices = first_index + i * down.strides[1];
    const char* table = first_entry + i * down.strides[2];
    if (Moves == 1 && across.strides[1] == 0) {  // a slice, whose elements lie apart
      const auto index = load_bits<Index>(indices);
      const char* const from = table + (index < 0 ? index + choices : index) * stride;
      for (Index j = 0; j < across.extent; ++j)
        std::memcpy(out + j * across.strides[0], from + j * across.strides[2], Bytes);
      continue;
    }
    for (Index j = 0; j < across.extent; ++j) {
      const auto index = load_bits<Index>(indices + j * across.strides[1]);
      if (is_far && j + ahead < across.extent)
        prefetch<false>(table,
                        (j + ahead) * across.strides[2] +
                            load_bits<Index>(indices + (j + ahead) * across.strides[1]) * stride);
      char* const to = out + j * across.strides[0];
      const char* const from =
          table + j * across.strides[2] + (index < 0 ? index + choices : index) * stride;
      std::memcpy(to, from, Moves == 0 ? to_size(bytes) : std::size_t{Bytes});
      if (Moves == 2) std::memcpy(to + bytes - Bytes, from + bytes - Bytes, Bytes);
    }
  }
}

inline auto picker_for(Index bytes) -> void (*)(const PickGrid&) {
  constexpr decltype(&pick_grid<1, 1>) once[] = {pick_grid<1, 1>, pick_grid<2, 1>, pick_grid<4, 1>,
                                                 pick_grid<8, 1>, pick_grid<16, 1>};
  constexpr decltype(&pick_grid<1, 1>) twice[] = {pick_grid<2, 2>, pick_grid<4, 2>, pick_grid<8, 2>,
                                                  pick_grid<16, 2>, pick_grid<32, 2>};
  return bytes > 64 ? pick_grid<1, 0>
         : bytes <= 16 && std::has_single_bit(to_size(bytes))
             ? for_size(once, bytes)
             : twice[std::bit_width(to_size(bytes - 1) / 4)];
}

QUOIN_DEFINITION void run(Context& context, const GatherProblem& p, AnyTypes /*types*/) {
  check_indices(context, p.name, p.indices, p.picks, 1, p.choices);
  const Index size = bytes_of(p.out.type);
  Loop<3> nest;
  for (int axis = 0; axis < p.picks.rank(); ++axis) {
    const auto [extent, strides] = p.picks[axis];
    nest.add(extent, {strides[0] * size, strides[1] * Index{sizeof(Index)}, strides[2] * size});
  }
  for (int axis = 0; axis < p.slice.rank(); ++axis)
    nest.add(p.slice[axis].extent,
             {p.slice[axis].strides[0] * size, 0, p.slice[axis].strides[1] * size});
  nest = nest.in_memory_order_of(0);
  const bool has_runs = nest.innermost().strides == Loop<3>::Offsets{size, 0, size};
  const Index bytes = has_runs ? nest.take_innermost().extent * size : size;
  if (bytes * nest.size() == 0) return;
  const auto pick = picker_for(bytes);
  const auto pick_box = [&](Loop<3>::Offsets corner, const Loop<3>& box, Index /*done*/) {
    const int across =
        bytes > 64 || box.innermost().extent >= 8 ? box.rank() - 1 : handiest_axis(box);
    for_each_grid(box, bytes > 64 ? std::max(across - 1, -1) : handiest_axis(box, across), across,
                  [&](Loop<3>::Offsets at, const Loop<3>::Axis& down) {
                    pick({address_of(p.out, 0) + corner[0] + at[0],
                          address_of(p.indices, 0) + corner[1] + at[1],
                          address_of(p.table, 0) + corner[2] + at[2], down,
                          across < 0 ? box.innermost() : box[across], p.choices,
                          p.choice_stride * size, bytes});
                  });
  };
  const int threads = context.threads_for_bytes(nest.size() * (bytes + 32));
  context.pool.run(threads, threads, [&](Index task) {
    constexpr Index in_cache = 2048;  // so few picks may be made in any order
    const Share share(nest.size(), threads, task);
    for (Index at = share.begin; at < share.end; at += in_cache)
      for_each_box(nest, at, std::min(at + in_cache, share.end), pick_box);
  });
}

}  // namespace quoin::detail::cpu
