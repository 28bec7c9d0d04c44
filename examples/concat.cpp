// Joins tensors, and views of them, along either axis.
#include <iostream>
#include <quoin/quoin.hpp>

using namespace quoin;

int main() {
  const auto x = tensor<int>({2, 2}, {1, 2, 3, 4});
  std::cout << "a row below:\n" << concat({x, zeros<int>({1, 2})}, 0) << '\n';
  std::cout << "the transpose beside:\n" << concat({x, x.transpose(0, 1)}, -1) << '\n';
}
