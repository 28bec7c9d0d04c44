// Draws the shapes, views and values of one case from its seed, alike with every standard library.
#pragma once

#include <random>
#include <string>

#include "../support/padded.hpp"

namespace test {

template <class Backend>
bool has_doubles(const Backend& backend) {
  if constexpr (requires { backend.has_fp64(); }) return backend.has_fp64();
  return true;
}

template <class Backend>
class Draw {
 public:
  /// A large case that calls repeat_up_to has up to `most_elements` in a tensor; 0 is for the rest.
  Draw(const Backend& on, unsigned seed, int64_t longest, int64_t most_elements = 0)
      : backend(on),
        most_elements_(most_elements),
        random_(seed),
        longest_(longest),
        is_aligned_(one_in(2)) {}

  bool is_large() const { return most_elements_ > 0; }

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_()) % limit; }
  bool one_in(int64_t count) { return below(count) == 0; }

  /// Half of the cases keep to what vectors and matrix units need, which chance would rarely give.
  int64_t extent() {
    if (is_aligned_) return 8 + 8 * below(longest_ / 8);
    return 1 + below(one_in(2) ? std::min<int64_t>(longest_, 10) : longest_);
  }
  int64_t extent_or_zero() { return one_in(20) ? 0 : extent(); }

  /// Up to three short axes, and then `last`.
  Shape batch_of(const Shape& last) {
    Shape shape;
    for (int64_t axes = below(6) - 2; axes > 0; --axes) shape.push_back(1 + below(3));
    for (const int64_t each : last) shape.push_back(each);
    return shape;
  }
  Shape shape() {
    return one_in(4) ? batch_of({extent()}) : batch_of({extent_or_zero(), extent()});
  }
  int64_t axis_of(const Shape& whole) { return below(2 * whole.rank()) - whole.rank(); }

  /// A shape that broadcasts to `whole`, and has its last `kept` axes.
  Shape part_of(const Shape& whole, int kept = 0) {
    Shape part;
    const int loose = whole.rank() - kept;
    for (int64_t axis = one_in(3) ? below(loose + 1) : 0; axis < whole.rank(); ++axis)
      part.push_back(axis < loose && one_in(4) ? 1 : whole[axis]);
    return part;
  }

  template <class T>
  ValuesOf<Exact<T>> values(const Shape& extents, double low = -1, double high = 1) {
    return values_of(quoin::uniform<T>(extents, low, high, random_()));
  }

  /// Normal numbers, of any size that T has room for.
  template <class T>
  Values far_values(const Shape& extents) {
    const int64_t reach = std::is_same_v<T, quoin::half> ? 5 : sizeof(T) == 8 ? 960 : 95;
    const double size = std::ldexp(1, static_cast<int>(below(2 * reach) - reach));
    return values<T>(extents, -size, size);
  }

  template <class T>
  quoin::Tensor<T, Backend> operand(const ValuesOf<Exact<T>>& elements) {
    return place<T>(elements).view();
  }

  template <class T>
  Padded<T, Backend> place(const ValuesOf<Exact<T>>& elements) {
    Placement placement{static_cast<Spacing>(below(is_aligned_ ? 2 : 4)), one_in(3)};
    if (one_in(6)) placement.reversed = static_cast<unsigned>(below(16));
    note(elements.shape, " spacing ", static_cast<int>(placement.spacing), " transposed ",
         placement.transposed, " reversed ", placement.reversed);
    return {elements, placement, backend};
  }

  /// Makes a large case of copies of a small one, along the first axis of its result, so that one
  /// reference serves for them all. `others` are the shapes of its largest operands.
  void repeat_up_to(const Shape& result, std::initializer_list<Shape> others) {
    if (!is_large() || count_of(result) == 0 || one_in(5)) return;
    int64_t largest = count_of(result);
    for (const Shape& shape : others) largest = std::max(largest, count_of(shape));
    result_ = result;
    copies_ = 1 + below(std::max<int64_t>(most_elements_ / largest, 1));
    note(copies_, " copies");
  }

  /// The operand with all its copies, if it has the first axis of the result.
  template <class T>
  quoin::Tensor<T, Backend> repeated(const quoin::Tensor<T, Backend>& x) const {
    Shape shape = x.shape();
    if (copies_ == 1 || shape.rank() != result_.rank() || shape[0] != result_[0]) return x;
    const auto all = x.broadcast_to(with_copies(shape)).clone();
    shape[0] *= copies_;
    return all.reshape(shape);
  }

  /// `write(out)` must give what is wanted, and touch nothing else.
  template <class T, class Write>
  std::string mismatch_of(const ExpectedOf<Exact<T>>& want, const Write& write) {
    if constexpr (quoin::detail::Real<T>) {
      if (copies_ > 1) {
        const auto all = repeated(quoin::full<T>(result_, nan_with_payload<T>(1), backend));
        write(all);
        const auto each = all.reshape(with_copies(result_));
        const std::string above = mismatch(values_of(amax(each, {.axes = {0}})), want);
        return !above.empty() ? above : mismatch(values_of(amin(each, {.axes = {0}})), want);
      }
    }
    const Padded<T, Backend> out = place<T>({want.values.shape, {}});
    write(out.view());
    return out.mismatch(want);
  }

  /// As mismatch_of, for `write(out, x)`, which is sometimes done in place.
  template <class T, class Write>
  std::string mismatch_from(const Values& x, const Expected& want, const Write& write) {
    const Padded<T, Backend> in = place<T>(x);
    if (!one_in(4)) return mismatch_of<T>(want, [&](const auto& out) { write(out, in.view()); });
    write(in.view(), in.view());
    return in.mismatch(want);
  }

  template <class... Parts>
  void note(const Parts&... parts) {
    notes += quoin::detail::message("\n  ", parts...);
  }

  const Backend backend;
  std::string notes;

 private:
  Shape with_copies(const Shape& one) const {
    Shape shape{copies_};
    for (const int64_t extent : one) shape.push_back(extent);
    return shape;
  }

  int64_t most_elements_;
  int64_t copies_ = 1;
  Shape result_;
  std::mt19937 random_;
  int64_t longest_;
  bool is_aligned_;
};

}  // namespace test
