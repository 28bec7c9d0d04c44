// quoin's side of model_speed.py. Each line of its input asks for one round, and gets one of
// figures.
//
//   model_speed attention                     TFLOP/s of causal bfloat16 attention, 4 x 32 x 4096 x
//   128 model_speed cpu|opencl half|bfloat16 THREADS VOCABULARY WIDTH HIDDEN LAYERS HEADS SHARED
//   TIED
//       tokens a second for a prompt of 512 and for 128 more, and the builds and device allocations
//       that the 128 caused; with random weights
#include <iostream>
#include <quoin/opencl.hpp>
#include <quoin/opencl/runtime/context.hpp>
#include <quoin/testing.hpp>

#include "../examples/llama/model.hpp"
#include "gemm_contest.hpp"

namespace {

using namespace quoin;

std::int64_t outlay_of(const AnyBackend& backend) {
  if (!backend.opencl()) return 0;
  detail::opencl::Context& context = detail::opencl::context_of(*backend.opencl());
  return context.programs().builds() + context.pool().allocations();
}

template <class T>
void time_model(const llama::Config& config, const AnyBackend& backend) {
  constexpr int prompt_length = 512;
  constexpr int generated = 128;
  const auto pattern = uniform<T>({1048573}, -0.03, 0.03, 1, backend);
  const auto load = [&](const std::string& /*name*/, const Shape& shape) {
    if (shape.rank() == 1) return full<T>(shape, 1, backend);
    const std::int64_t size = shape[0] * shape[1];
    return pattern.broadcast_to({size / pattern.size() + 1, pattern.size()})
        .clone()
        .reshape({-1})
        .slice(0, 0, size)
        .reshape(shape);
  };
  llama::Model<T> model(config, load, prompt_length + generated, backend);
  const std::vector<std::int64_t> prompt =
      uniform<std::int64_t>({prompt_length}, 0, static_cast<double>(config.vocabulary), 2)
          .to_vector();
  std::int64_t next = 0;
  const auto read = [&](std::span<const std::int64_t> ids) {
    next = argmax(model.read(ids)).item();
  };
  for (std::string line; std::getline(std::cin, line);) {
    model.forget();
    const double prompt_seconds = bench::seconds_per_run({"", [&] { read(prompt); }}, 1);
    const std::int64_t before = outlay_of(backend);
    const double token_seconds = bench::seconds_per_run({"", [&] { read({&next, 1}); }}, generated);
    std::cout << prompt_length / prompt_seconds << ' ' << 1 / token_seconds << ' '
              << outlay_of(backend) - before << std::endl;
  }
}

void time_attention() {
  const OpenCL gpu;
  const Shape shape{4, 32, 4096, 128};
  const std::int64_t size = shape[0] * shape[1] * shape[2] * shape[3];
  const auto all = bench::random_values<bfloat16>({3 * size}).to(gpu);
  const auto part = [&](int i) { return all.slice(0, i * size, (i + 1) * size).reshape(shape); };
  const auto out = attention(part(0), part(1), part(2), {.causal = true});
  const auto last_head = [](const auto& x) { return x.slice(0, 3, 4).slice(1, 31, 32); };
  const auto last_rows = [&](const auto& x) { return last_head(x).slice(2, 4000, 4096); };
  const testing::Comparison check = testing::compare(
      last_rows(out), testing::reference_attention(last_rows(part(0)), last_head(part(1)),
                                                   last_head(part(2)), {.causal = true}));
  if (!check) throw std::runtime_error("attention is wrong: " + check.report);
  const bench::Contestant contestant{
      "", [&] { attention_into(out, part(0), part(1), part(2), {.causal = true}); },
      [&] { gpu.synchronize(); }};
  for (std::string line; std::getline(std::cin, line);) {
    contestant.run();
    std::cout << 2e-12 * static_cast<double>(size * shape[2]) /
                     bench::seconds_per_run(contestant, 20)
              << std::endl;
  }
}

template <class T>
void time_model(const std::vector<std::string>& words) {
  const auto number = [&](std::size_t i) { return std::stoi(words.at(i)); };
  const llama::Config config{
      number(3), number(4), number(5), number(6),     number(7), number(8), number(4) / number(7),
      1e-5,      10000,     {},        number(9) != 0};
  words[0] == "cpu" ? time_model<T>(config, Cpu({.threads = number(2)}))
                    : time_model<T>(config, OpenCL());
}

}  // namespace

int main(int count, char** values) {
  try {
    const std::vector<std::string> words(values + 1, values + count);
    if (words.at(0) == "attention") {
      time_attention();
    } else {
      words.at(1) == "half" ? time_model<half>(words) : time_model<bfloat16>(words);
    }
  } catch (const std::exception& error) {
    std::cerr << "model_speed: " << error.what() << '\n';
    return 1;
  }
}
