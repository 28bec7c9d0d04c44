#include "padded.hpp"

namespace test {

PaddedLayout::PaddedLayout(const Shape& shape, Placement placement) : layout{shape, shape, 0} {
  constexpr int64_t margin = 64;
  const Spacing spacing = placement.spacing;
  const int rank = shape.rank();
  layout.offset = margin + (spacing >= Spacing::odd ? 1 : 0);
  int64_t stride = spacing == Spacing::stepped ? 3 : 1;
  for (int back = 0; back < rank; ++back) {
    const int axis = rank - 1 - (placement.transposed && rank > 1 && back < 2 ? 1 - back : back);
    layout.strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
    if (spacing == Spacing::pitched) stride = (stride / 8 + 1) * 8;
    if (spacing >= Spacing::odd) stride = (stride + 1) | 1;
  }
  storage_size = stride + 2 * margin;
  for (int back = 0; back < rank; ++back) {
    if ((placement.reversed >> back & 1U) == 0) continue;
    layout.offset += std::max<int64_t>(shape[-1 - back] - 1, 0) * layout.strides[-1 - back];
    layout.strides[-1 - back] *= -1;
  }

  places.push_back(layout.offset);
  for (int axis = 0; axis < rank; ++axis) {
    std::vector<int64_t> longer;
    for (const int64_t place : places) {
      for (int64_t i = 0; i < shape[axis]; ++i) longer.push_back(place + i * layout.strides[axis]);
    }
    places = std::move(longer);
  }
}

unsigned next_payload() {
  static unsigned payload = 0;
  return ++payload;
}

}  // namespace test
