// The results that -ffast-math would spoil, and that random cases are too small or too tame to
// show.
#include <iostream>
#include <quoin/testing.hpp>

using namespace quoin;

namespace {

int failures = 0;

template <class T>
void expect(const char* name, const Tensor<T>& got, double wanted, double ulps) {
  const auto result = testing::compare(got, full(got.shape(), wanted), {.ulps = ulps});
  if (result) return;
  ++failures;
  std::cerr << name << ": " << result << '\n';
}

}  // namespace

int main() {
  const auto tenths = full<double>({1 << 24}, 0.1, Cpu{{.threads = 1}});
  expect("a long norm", l2norm(tenths), 4096 * 0.1, 4);
  expect("long columns", l2norm(tenths.reshape({-1, 16}), {.axes = {0}}), 1024 * 0.1, 4);

  for (const float size : {3e-37F, 3e38F}) {
    const auto x = full<float>({64}, size);
    expect("l2_normalize", l2_normalize(x, {.epsilon = 0}), 0.125, 5);
    expect("divide", divide(x, x), 1, 0);
    expect("divide by one number", divide(x, full<float>({}, size)), 1, 0);
  }

  // Rounded to float first, it would be a tie, and go down.
  const auto past_a_tie = full<double>({4}, 1 + 0x1p-11 + 0x1p-40);
  expect("rounding once", past_a_tie.as<half>(), 1 + 0x1p-10, 0);
  return failures;
}
