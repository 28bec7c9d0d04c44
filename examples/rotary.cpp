// After the rotary embedding, a query's score with a key depends only on how far apart they are.
#include <iostream>
#include <quoin/quoin.hpp>

using namespace quoin;

int main() {
  const auto query = uniform<float>({1, 64}, -1, 1, /*seed=*/1);
  const auto key = uniform<float>({1, 64}, -1, 1, /*seed=*/2);
  for (const std::int64_t start : {0, 1'000'000}) {
    std::cout << "Positions " << start + 5 << " and " << start << '\n';
    std::cout << "score: "
              << gemm(rotary_embedding(query, {.offset = start + 5}),
                      rotary_embedding(key, {.offset = start}).transpose(0, 1))
              << '\n';
  }
}
