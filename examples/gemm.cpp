// A linear layer in 16 bits: relu(x @ weights' + bias), in one pass.
#include <iostream>
#include <quoin/quoin.hpp>

using namespace quoin;

int main() {
  const auto x = tensor<half>({2, 3}, {1, 2, 3, -1, -2, -3});
  const auto weights = tensor<half>({2, 3}, {1, 0, 1, 0, 1, 0});  // a row for each output
  const auto bias = tensor<half>({2}, {0.5, 3});
  std::cout << "y:\n"
            << gemm(x, weights.transpose(0, 1), bias, {.activation = Activation::relu}) << '\n';
}
