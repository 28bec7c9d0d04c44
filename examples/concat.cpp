// Joins tensors, and views of them, along either axis.
#include "print.hpp"

using namespace quoin;

int main() {
  const auto x = tensor<int>({2, 2}, {1, 2, 3, 4});
  print("a row below", concat({x, zeros<int>({1, 2})}, 0));
  print("the transpose beside", concat({x, x.transpose(0, 1)}, -1));
}
