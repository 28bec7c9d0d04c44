// Prints a small tensor on one line.
#pragma once

#include <iostream>
#include <quoin/quoin.hpp>

template <class T, class Backend>
void print(const char* label, const quoin::Tensor<T, Backend>& x) {
  std::cout << "  " << label << ' ' << x.shape() << ':';
  for (const auto value : x.to_vector()) std::cout << ' ' << value;
  std::cout << '\n';
}
