// quoin's side of model_speed.py. Each line of its input asks for one round, and gets one of
// figures.
//
// `model_speed cpu|opencl FORMAT THREADS VOCABULARY WIDTH HIDDEN LAYERS HEADS SHARED TIED` gives
// the tokens a second for a prompt of 512 and for 128 more, and the builds and device allocations
// that the 128 caused. The weights are random.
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

/// Each matrix repeats a few rows, in memory of its own.
struct RandomCheckpoint final : llama::Checkpoint {
  llama::Array load(const std::string& /*name*/, const Shape& shape, llama::Type type,
                    const AnyBackend& backend) const override {
    constexpr std::int64_t rows = 64;
    const auto some = [&] { return normal<float>({rows, shape[1]}, 0, 0.02, 1); };
    if (shape.rank() == 2 && format) {
      // K formats need rows of whole blocks; for others, llama.cpp takes q5_0.
      const Quantization own =
          *format == Quantization::q4_k && shape[1] % 256 != 0 ? Quantization::q5_0 : *format;
      if (!quantized.contains(shape[1])) quantized[shape[1]] = quantize(some(), own).to(backend);
      return concat_rows(std::vector(detail::to_size(shape[0] / rows), quantized[shape[1]]));
    }
    return llama::for_type<llama::Array>(type, [&]<class T>(T /*type*/) {
      if (shape.rank() == 1) return full<T>(shape, 1, backend);
      if (!plain.contains(shape[1])) plain[shape[1]] = some().to(backend);
      return plain[shape[1]]
          .template as<T>()
          .broadcast_to({shape[0] / rows, rows, shape[1]})
          .clone()
          .reshape(shape);
    });
  }

  std::string tokenizer() const override { return "{}"; }

  std::optional<Quantization> format;
  mutable std::map<std::int64_t, llama::Quantized> quantized;
  mutable std::map<std::int64_t, llama::TensorOf<float>> plain;
};

void time_model(const std::vector<std::string>& words) {
  constexpr int prompt_length = 512;
  constexpr int generated = 128;
  const auto number = [&](std::size_t i) { return std::stoi(words.at(i)); };
  const AnyBackend backend =
      words.at(0) == "cpu" ? AnyBackend(Cpu({.threads = number(2)})) : AnyBackend(OpenCL());
  RandomCheckpoint checkpoint;
  llama::Config& config = checkpoint.config;
  config = {
      number(3), number(4), number(5), number(6), number(7), number(8), number(4) / number(7)};
  config.ties_embeddings = number(9) != 0;
  for (const detail::QuantizedFormat& format : detail::quantized_formats) {
    if (words[1] == format.name)
      checkpoint.format = static_cast<Quantization>(&format - detail::quantized_formats);
  }
  const auto model =
      load_model(checkpoint, {words[1] == "bfloat16" ? llama::Type::bfloat16 : llama::Type::half,
                              prompt_length + generated, backend});
  const std::vector<std::int64_t> prompt =
      uniform<std::int64_t>({prompt_length}, 0, static_cast<double>(config.vocabulary), 2)
          .to_vector();
  std::int64_t next = 0;
  const auto read = [&](std::span<const std::int64_t> ids) {
    next = argmax(model->read(ids, 1)).item();
  };
  for (std::string line; std::getline(std::cin, line);) {
    model->known.clear();
    const double prompt_seconds = bench::seconds_per_run({"", [&] { read(prompt); }}, 1);
    const std::int64_t before = outlay_of(backend);
    const double token_seconds = bench::seconds_per_run({"", [&] { read({&next, 1}); }}, generated);
    std::cout << prompt_length / prompt_seconds << ' ' << 1 / token_seconds << ' '
              << outlay_of(backend) - before << std::endl;
  }
}

}  // namespace

int main(int count, char** values) {
  try {
    time_model({values + 1, values + count});
  } catch (const std::exception& error) {
    std::cerr << "model_speed: " << error.what() << '\n';
    return 1;
  }
}
