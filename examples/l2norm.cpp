// Norms stay right where the squares would overflow a float.
#include <iostream>
#include <quoin/quoin.hpp>

using namespace quoin;

int main() {
  const auto x = tensor<float>({3, 2}, {3, 4, 3e30F, 4e30F, 0, 0});
  std::cout << "norm of each row:\n" << l2norm(x, {.axes = {1}}) << '\n';
  std::cout << "rows of length 1:\n" << l2_normalize(x) << '\n';
}
