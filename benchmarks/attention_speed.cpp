// quoin's side of attention_speed.py. Each line of its input is a case, and gets the seconds of one
// call: TYPE BATCH HEADS SHARED_HEADS QUERIES KEYS DEPTH VALUE_DEPTH CAUSAL WINDOW PADDED.
#include <iostream>
#include <quoin/opencl.hpp>
#include <quoin/testing.hpp>
#include <sstream>

#include "harness.hpp"

namespace {

using namespace quoin;

/// Repeats a block, since drawing every value would take longer than the timing.
template <class T>
Tensor<T, OpenCL> random_heads(const Shape& shape, std::uint64_t seed) {
  constexpr std::int64_t period = 262139;
  const std::int64_t size = shape[0] * shape[1] * shape[2] * shape[3];
  const auto block = uniform<T>({period}, -1.7, 1.7, seed).to(OpenCL());
  return block.broadcast_to({size / period + 1, period})
      .clone()
      .reshape({-1})
      .slice(0, 0, size)
      .reshape(shape);
}

template <class T>
bench::Contestant checked_case(std::istream& words) {
  std::int64_t sizes[10] = {};
  for (std::int64_t& size : sizes) words >> size;
  const auto [batch, heads, shared, queries, keys, depth, value_depth, causal, window, padded] =
      sizes;
  const auto q = random_heads<T>({batch, heads, queries, depth}, 1);
  const auto k = random_heads<T>({batch, shared, keys, depth}, 2);
  const auto v = random_heads<T>({batch, shared, keys, value_depth}, 3);
  const auto out = empty<T>({batch, heads, queries, value_depth}, OpenCL());
  const auto seen = full<bool>({batch, 1, 1, keys}, true);
  for (std::int64_t i = 0; i < seen.size() && padded != 0; ++i)
    seen.data()[i] = i % keys < keys - i / keys * keys / (2 * batch);
  const AttentionOptions options{.causal = causal != 0, .window = window};
  const std::function<void()> run = [=, mask = seen.to(OpenCL()), has_mask = padded != 0] {
    has_mask ? attention_into(out, q, k, v, mask, options) : attention_into(out, q, k, v, options);
  };
  run();
  const auto last = [](const auto& x, int axis) {
    return x.slice(axis, x.shape()[axis] - 1, x.shape()[axis]);
  };
  const auto last_head = [&](const auto& x) { return last(last(x, 0), 1).to(Cpu()); };
  const testing::Comparison check = testing::compare(
      last(last_head(out), 2), testing::reference_attention(last(last_head(q), 2), last_head(k),
                                                            last_head(v), last(seen, 0), options));
  if (!check) throw std::runtime_error("the result is wrong: " + check.report);
  return {"quoin", run, [] { OpenCL().synchronize(); }};
}

}  // namespace

int main() {
  std::string line;
  try {
    bench::Contestant contestant;
    for (std::string before; std::getline(std::cin, line); before = line) {
      std::istringstream words(line);
      std::string type;
      words >> type;
      if (line != before)
        contestant = type == "float"  ? checked_case<float>(words)
                     : type == "half" ? checked_case<half>(words)
                                      : checked_case<bfloat16>(words);
      contestant.run();
      const double once = bench::seconds_per_run(contestant, 2);
      std::cout << bench::seconds_per_run(contestant, static_cast<int>(0.02 / once) + 1)
                << std::endl;
    }
  } catch (const std::exception& error) {
    std::cerr << "attention_speed: " << line << ": " << error.what() << '\n';
    return 1;
  }
}
