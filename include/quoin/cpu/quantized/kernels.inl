// Decodes panels, and multiplies by them. A vector has a lane for each of some rows of the panel.
//
// Each set includes this after defining Words, which has four codes in each lane, and its
// functions.

inline constexpr int panel_vectors = PanelLayout::rows / Floats::width;

QUOIN_INLINE Floats load_bytes(const std::int8_t* from) { return as_floats(widened_bytes(from)); }

/// The shape of a format's codes, which is all that its kernels are compiled for.
template <int Bits, bool HasTable>
struct Codes {
  static constexpr int low = Bits == 8 ? 8 : Bits >= 4 ? 4 : 2;
  static constexpr int high = Bits - low;
  static constexpr int level_bits = HasTable ? 8 : Bits;
  static constexpr Index run_bytes = Bits * PanelLayout::line_bytes;

  template <int Width>
  static QUOIN_INLINE Words field(const std::uint8_t* lines, int quad) {
    const Words words = load_words(lines + quad * Width / 8 * PanelLayout::line_bytes);
    return Width == 8 ? words : masked(words, quad * Width % 8, 0x01010101U * ((1U << Width) - 1));
  }

  /// Steps 4 * quad to 4 * quad + 3 of a run of 32, as signed bytes.
  static QUOIN_INLINE Words of(const std::uint8_t* lines, int quad, Words table) {
    const Words codes = field<low>(lines, quad);
    if constexpr (high > 0)
      return joined(codes, field<high>(lines + low * PanelLayout::line_bytes, quad), low);
    return HasTable ? looked_up(table, codes) : codes;
  }

  static QUOIN_INLINE Words table_of(const PanelRun& run) {
    return HasTable ? load_table(run.layout.format->table.data()) : splat_word(0);
  }

  static QUOIN_INLINE void fetch_ahead(const PanelRun& run, Index runs_done) {
    QUOIN_UNROLL
    for (Index line = 0; line <= Bits; ++line)
      prefetch<false>(run.ahead, runs_done * run.pace + line * cache_line);
  }
};

/// 2 to the power of a byte less 128, in two steps since it may be subnormal.
QUOIN_INLINE Floats power_of_byte(Floats signed_byte) {
  const Floats half = splat(128.0F);
  return times_power_of_two(
      splat(1.0F), if_less(signed_byte, splat(0.0F), signed_byte + half, signed_byte - half));
}

template <int Factors, int ScaleBytes>
void find_scales(const PanelRun& run, int added_to_codes) {
  constexpr Index rows = PanelLayout::rows;
  const QuantizedFormat& format = *run.layout.format;
  const int group_shift = std::countr_zero(to_size(format.group));
  const int block_shift = std::countr_zero(to_size(format.groups()));
  const Floats minus_zero = splat(static_cast<float>(-format.codes.zero - added_to_codes));
  const Floats scale_zero = splat(static_cast<float>(format.scales.zero));
  const auto* const factors = reinterpret_cast<const half*>(run.panel);
  const auto* const integers =
      reinterpret_cast<const std::int8_t*>(run.panel + run.layout.scales_at);
  GroupScales* to = run.groups;
  const Index last = (run.first + run.steps - 1) >> group_shift;
  for (Index group = run.first >> group_shift; group <= last; ++group, ++to) {
    QUOIN_UNROLL
    for (Index row = 0; row < rows; row += Floats::width) {
      const half* const factor = factors + (group >> block_shift) * Factors * rows + row;
      const std::int8_t* const integer = integers + group * ScaleBytes * rows + row;
      Floats scale = Factors == 0 ? power_of_byte(load_bytes(integer)) : load(factor);
      Floats offset = Factors == 2 ? load(factor + rows) : splat(0.0F);
      if (Factors == 2 && ScaleBytes == 1) {
        const Words both = widened_bytes(integer);
        scale = scale * as_floats(masked(both, 0, 15));
        offset = offset * (splat(0.0F) - as_floats(masked(both, 4, 15)));
      } else if (Factors > 0 && ScaleBytes > 0) {
        scale = scale * (load_bytes(integer) - scale_zero);
        if (Factors == 2) offset = offset * (splat(0.0F) - load_bytes(integer + rows));
      }
      store(to->scale + row, scale);
      store(to->base + row, multiply_add(scale, minus_zero, offset));
    }
  }
}

/// Stores the weights, or with an x adds their products to `to`.
template <class Own, bool Multiplies>
QUOIN_INLINE void decode_run(const PanelRun& run, float* to, Index step_stride, const float* x) {
  const Words table = Own::table_of(run);
  const int group_shift = std::countr_zero(to_size(run.layout.format->group));
  const std::uint8_t* const codes = run.panel + run.layout.codes_at;
  Floats sums[panel_vectors][4];
  QUOIN_UNROLL
  for (int i = 0; i < 4 * panel_vectors; ++i) sums[i / 4][i % 4] = splat(0.0F);
  for (Index done = 0; done < run.steps; done += 16) {
    const Index at = run.first + done;
    const GroupScales& group = run.groups[(at >> group_shift) - (run.first >> group_shift)];
    if (done % 32 == 0) Own::fetch_ahead(run, done / 32);
    for (int quad = static_cast<int>(at & 16) / 4, step = 0; step < 16; quad += 2, step += 8) {
      QUOIN_UNROLL
      for (int i = 0; i < 2 * panel_vectors; ++i) {
        const Index row = Index{i % panel_vectors} * Floats::width;
        const Words four =
            Own::of(codes + at / 32 * Own::run_bytes + 4 * row, quad + i / panel_vectors, table);
        QUOIN_UNROLL
        for (int byte = 0; byte < 4; ++byte) {
          const Index place = done + step + Index{4} * (i / panel_vectors) + byte;
          const Floats weight = multiply_add(as_floats(signed_byte(four, byte)),
                                             load(group.scale + row), load(group.base + row));
          Floats& sum = sums[i % panel_vectors][byte];
          if constexpr (Multiplies) sum = multiply_add(weight, splat(x[place]), sum);
          if constexpr (!Multiplies) store(to + place * step_stride + row, weight);
        }
      }
    }
  }
  for (Index v = 0; Multiplies && v < panel_vectors; ++v) {
    float* const own = to + v * Floats::width;
    store(own, load(own) + ((sums[v][0] + sums[v][1]) + (sums[v][2] + sums[v][3])));
  }
}

template <class Own>
void decode_panel(const PanelRun& run, float* to, Index step_stride) {
  decode_run<Own, false>(PanelRun(run), to, step_stride, nullptr);
}

template <class Own>
void add_panel_product(const PanelRun& run, float* sums, const float* x) {
  decode_run<Own, true>(PanelRun(run), sums, 0, x);
}

#if defined(QUOIN_HAS_DOTS)
/// A value that is not finite makes the scale so.
inline void round_row(RoundedRun* to, Index pitch, const float* x, Index steps) {
  constexpr Index vectors = 32 / Floats::width;
  for (Index at = 0; at < steps; at += 32, to += pitch) {
    Words sizes = splat_word(0);
    QUOIN_UNROLL
    for (Index v = 0; v < vectors; ++v)
      sizes = larger(sizes, masked(load_words(x + at + v * Floats::width), 0, INT32_MAX));
    const auto size = std::bit_cast<float>(largest_lane(sizes));
    const Floats inverse = splat(size > 0x1p-120F ? 127 / size : 0);
    Floats halves[2] = {splat(0.0F), splat(0.0F)};
    QUOIN_UNROLL
    for (Index v = 0; v < vectors; ++v) {
      const Floats levels = nearest_integer(load(x + at + v * Floats::width) * inverse);
      store_bytes(to->levels + v * Floats::width, levels);
      halves[2 * v / vectors] = halves[2 * v / vectors] + levels;
    }
    to->scale = size * (1.0F / 127);
    const float sums[] = {sum_lanes(halves[0]), sum_lanes(halves[1])};
    to->sums[0] = to->scale * sums[0];
    to->sums[1] = to->scale * sums[1];
    to->sums[2] = to->scale * (sums[0] + sums[1]);
  }
}

template <class Own, int Group, int Rows>
void add_rounded(const PanelRun& given, Grid<float> sums, const RoundedRun* x, Index pitch) {
  constexpr int quads = std::min(Group / 4, quads_in_a_sum(Own::level_bits));
  const PanelRun run = given;
  const Words table = Own::table_of(run);
  const std::uint8_t* codes = run.panel + run.layout.codes_at + run.first / 32 * Own::run_bytes;
  const GroupScales* groups = run.groups;
  Floats totals[Rows][panel_vectors];
  QUOIN_UNROLL
  for (int i = 0; i < Rows * panel_vectors; ++i) totals[i % Rows][i / Rows] = splat(0.0F);
  for (Index done = 0; done < run.steps / 32;
       ++done, codes += Own::run_bytes, x += pitch, groups += 32 / Group) {
    if (Rows == 1 || run.pace > 0) Own::fetch_ahead(run, done);
    QUOIN_UNROLL
    for (int first = 0; first < 8; first += quads) {
      Words dots[Rows][panel_vectors];
      QUOIN_UNROLL
      for (int i = 0; i < Rows * panel_vectors; ++i) dots[i % Rows][i / Rows] = splat_word(0);
      QUOIN_UNROLL
      for (Index quad = first; quad < first + quads; ++quad) {
        Words four[panel_vectors];
        QUOIN_UNROLL
        for (Index v = 0; v < panel_vectors; ++v)
          four[v] = Own::of(codes + 4 * v * Floats::width, static_cast<int>(quad), table);
        QUOIN_UNROLL
        for (int i = 0; i < Rows * panel_vectors; ++i)
          add_dots<Own::level_bits>(dots[i / panel_vectors][i % panel_vectors],
                                    four[i % panel_vectors],
                                    x[i / panel_vectors].levels + 4 * quad);
      }
      const GroupScales& group = groups[4 * first / Group];
      QUOIN_UNROLL
      for (int i = 0; i < Rows * panel_vectors; ++i) {
        const int r = i / panel_vectors;
        const Index v = i % panel_vectors;
        Floats total =
            multiply_add(as_floats(sum_of_dots<Own::level_bits>(dots[r][v])),
                         load(group.scale + v * Floats::width) * splat(x[r].scale), totals[r][v]);
        if (4 * first % Group == 0)
          total = multiply_add(load(group.base + v * Floats::width),
                               splat(x[r].sums[Group == 32 ? 2 : first / 4]), total);
        totals[r][v] = total;
      }
    }
  }
  QUOIN_UNROLL
  for (Index i = 0; i < Index{Rows} * panel_vectors; ++i) {
    float* const own = sums.from(i / panel_vectors, i % panel_vectors * Floats::width).data;
    store(own, load(own) + totals[i / panel_vectors][i % panel_vectors]);
  }
}
#endif

template <int Number>
constexpr PanelKernels kernels_of_row() {
  constexpr QuantizedFormat format = quantized_formats[Number];
  using Own = Codes<format.codes.bits(), format.has_table()>;
  PanelKernels kernels{find_scales<format.factors(), format.scale_bytes()>, decode_panel<Own>,
                       add_panel_product<Own>};
#if defined(QUOIN_HAS_DOTS)
  kernels.round_row = round_row;
  kernels.add_rounded_row = add_rounded<Own, format.group, 1>;
  kernels.add_rounded_tile = add_rounded<Own, format.group, dot_rows>;
  kernels.tile_rows = dot_rows;
  kernels.added_to_codes = Own::level_bits == 8 ? added_to_bytes : 0;
#endif
  return kernels;
}

template <int Number = 0>
PanelKernels kernels_for(const QuantizedFormat& format) {
  if constexpr (Number + 1 < std::ssize(quantized_formats)) {
    if (format.gguf_type != quantized_formats[Number].gguf_type)
      return kernels_for<Number + 1>(format);
  }
  return kernels_of_row<Number>();
}

#undef QUOIN_HAS_DOTS
