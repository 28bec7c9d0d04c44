// borrow, on Eigen's types and on mdspan.
#include <Eigen/Core>
#include <iostream>
#include <quoin/quoin.hpp>
#include <version>

#if defined(__cpp_lib_mdspan)
#include <mdspan>
#endif

using namespace quoin;

namespace {

int failures = 0;

template <class T>
void expect(const Tensor<T>& x, const float* first, const Shape& shape,
            const std::vector<float>& values) {
  if (x.data() == first && x.shape() == shape && x.to_vector() == values) return;
  ++failures;
  std::cerr << x << " is not the view of shape " << shape << " that was borrowed\n";
}

void borrow_from_eigen(float* data) {
  Eigen::Map<Eigen::MatrixXf> columns(data, 2, 3);
  expect(borrow(columns), data, {2, 3}, {0, 2, 4, 1, 3, 5});
  expect(borrow(columns.transpose(), Cpu()), data, {3, 2}, {0, 1, 2, 3, 4, 5});
  expect(borrow(columns.block(1, 1, 1, 2)), data + 3, {1, 2}, {3, 5});
  expect(borrow(columns.row(1)), data + 1, {3}, {1, 3, 5});

  const auto rows = borrow(Eigen::Map<const Eigen::Matrix<float, 2, 3, Eigen::RowMajor>>(data));
  static_assert(std::is_same_v<decltype(rows), const Tensor<const float>>);
  expect(rows, data, {2, 3}, {0, 1, 2, 3, 4, 5});

  Eigen::MatrixXf owned = columns;
  borrow(owned)(1, 0) = 9;
  expect(borrow(owned.col(0)), owned.data(), {2}, {0, 9});
}

#if defined(__cpp_lib_mdspan)
void borrow_from_mdspan(float* data) {
  using Extents = std::dextents<int, 2>;
  expect(borrow(std::mdspan(data, 2, 3)), data, {2, 3}, {0, 1, 2, 3, 4, 5});
  expect(borrow(std::mdspan<const float, Extents, std::layout_left>(data, 2, 3)), data, {2, 3},
         {0, 2, 4, 1, 3, 5});
  expect(borrow(std::mdspan(data, std::layout_stride::mapping(Extents(2, 2), std::array{1, 4}))),
         data, {2, 2}, {0, 4, 1, 5});
  expect(borrow(std::mdspan<float, std::extents<int>>(data + 2)), data + 2, {}, {2});
}
#else
void borrow_from_mdspan(float* /*data*/) {
  ++failures;
  std::cerr << "this standard library has no mdspan\n";
}
#endif

}  // namespace

int main() {
  float data[] = {0, 1, 2, 3, 4, 5};
  borrow_from_eigen(data);
  borrow_from_mdspan(data);
  return failures;
}
