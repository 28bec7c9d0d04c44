// Norms stay right where the squares would overflow a float.
#include "print.hpp"

using namespace quoin;

int main() {
  const auto x = tensor<float>({3, 2}, {3, 4, 3e30F, 4e30F, 0, 0});
  print("norm of each row", l2norm(x, {.axes = {1}}));
  print("rows of length 1", l2_normalize(x));
}
