// conv on the CPU: a product whose `a` is unfolded one strip at a time, as the kernels need it.
#pragma once

#include "quoin/cpu/gemm/batch.hpp"

namespace quoin::detail::cpu {

template <class In, class To>
class Unfolder final : public Reader<In, To> {
 public:
  Unfolder(Path path, const Unfolding& unfolding) : path_(path), unfolding_(unfolding) {}

  /// Goes along a row of the result's pixels for each run of steps, since those lie evenly spaced.
  void read(Grid<To> to, const In* images, Index line, Index lines, Index at,
            Index steps) const override {
    const auto& [window, channels, pixel_stride] = unfolding_;
    const auto& [depth, height, width] = window;
    // The taps across the width are one run, if nothing lies between them.
    const Index run_taps = width.dilation == 1 && channels == pixel_stride ? width.taps : 1;
    const Index run = run_taps * channels;
    for (Index i = 0, count = 0; i < lines; i += count) {
      const Index column = (line + i) % width.output;
      const Index row = (line + i) / width.output;
      const Index plane = row / height.output;
      const Index image = plane / depth.output;
      count = std::min(lines - i, width.output - column);
      for (Index s = 0, length = 0; s < steps; s += length) {
        const Index within = (at + s) % run;
        const Index tap = (at + s) / run * run_taps;
        length = std::min(steps - s, run - within);
        const Index d = depth.place(plane % depth.output, tap / width.taps / height.taps);
        const Index h = height.place(row % height.output, tap / width.taps % height.taps);
        const Index end = depth.is_inside(d) && height.is_inside(h) ? width.input : 0;
        const Index first_pixel = ((image * depth.input + d) * height.input + h) * width.input;
        for (Index j = 0, w = width.place(column, tap % width.taps); j < count;
             ++j, w += width.stride) {
          const Index low = std::clamp<Index>(-w * channels - within, 0, length);
          const Index high = std::clamp<Index>((end - w) * channels - within, low, length);
          To* const target = to.from(i + j, s).data;
          if (high - low < length) std::fill_n(target, length, To{});
          if (low < high)
            copy(target + low, images + ((first_pixel + w) * pixel_stride + within + low),
                 high - low);
        }
      }
    }
  }

 private:
  void copy(To* to, const In* from, Index count) const {
    if constexpr (std::is_same_v<To, In>) {
      std::memcpy(to, from, to_size(count) * sizeof(In));
    } else {
      QUOIN_CPU_KERNEL(path_, convert_run<To, In>)(to, from, count, false);
    }
  }

  Path path_;
  const Unfolding& unfolding_;
};

template <class T>
void run(Context& context, const ConvProblem& p, Types<T> /*types*/) {
  const Unfolder<T, Wide<T>> wide(context.path, p.unfolding);
  const Unfolder<T, T> narrow(context.path, p.unfolding);
  const bool uses_amx = choose_method(p.product, context.path, 1) == GemmMethod::amx;
  multiply_batch<T>(context, p.product, uses_amx ? GemmMethod::amx : GemmMethod::tiles,
                    {.a = &wide, .narrow_a = &narrow});
}

}  // namespace quoin::detail::cpu
