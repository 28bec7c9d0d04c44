// quoin's side of array_speed.py. Operands are 0.npy, 1.npy and so on in the folder.
#include "../examples/classify/resnet.hpp"
#include "../examples/embed/bert.hpp"
#include "serve.hpp"

using namespace quoin;

namespace {

template <class T>
bench::Call prepare(const std::string& name, const std::vector<std::int64_t>& numbers,
                    const std::filesystem::path& folder, const AnyBackend& backend) {
  const auto in = [&](int slot) {
    return load_npy<float>(folder / (std::to_string(slot) + ".npy"), backend).as<T>();
  };
  const auto batch_of = [&](const Tensor<T, AnyBackend>& image) {
    const Shape& one = image.shape();
    return image.permute({0, 2, 3, 1})
        .broadcast_to({numbers.at(0), one[2], one[3], one[1]})
        .clone()
        .permute({0, 3, 1, 2});
  };
  const auto saved = [&](const auto& out) {
    save_npy(folder / "out.npy", out.template as<float>());
    return out;
  };
  if (name == "embed") {
    const auto model = std::make_shared<example::Bert<T>>(folder, backend);
    const auto ids = load_npy<std::int64_t>(folder / "0.npy", backend);
    saved(model->embed(ids));
    return [=] { model->embed(ids); };
  }
  if (name == "classify") {
    const auto model = std::make_shared<example::ResNet<T>>(folder, backend);
    const auto images = batch_of(in(0));
    saved(model->logits(images).select(0, -1));
    return [=] { model->logits(images); };
  }
  if (name == "conv") {
    const auto x = batch_of(in(0));
    const auto weight = in(1).permute({2, 3, 1, 0}).clone().permute({3, 2, 0, 1});
    const ConvOptions options{.stride = {numbers.at(1)},
                              .padding = {weight.shape()[2] / 2},
                              .groups = x.shape()[1] / weight.shape()[1]};
    const auto out = conv(x, weight, options);
    saved(out.select(0, -1));
    return [=] { conv_into(out, x, weight, options); };
  }
  const auto x = in(0);
  if (name == "fuse") {
    const auto formula = [](auto a, auto b, auto c) {
      return a * sigmoid(b) + (c - 0.5) * (a + b) / 3 - c;
    };
    const auto y = in(1), z = in(2);
    return [=, out = saved(fuse(formula, x, y, z))] { fuse_into(out, formula, x, y, z); };
  }
  if (name == "add") {
    const auto a = numbers.empty() ? x : x.transpose(0, 1), b = in(1);
    return [=, out = saved(a + b)] { add_into(out, a, b); };
  }
  if (name == "sum")
    return [=, out = saved(sum(x, {.axes = numbers}))] { sum_into(out, x, {.axes = numbers}); };
  if (name == "layer_norm") return [=, out = saved(layer_norm(x))] { layer_norm_into(out, x); };
  if (name == "cumsum") return [=, out = saved(cumsum(x))] { cumsum_into(out, x); };
  if (name != "top_k") throw InvalidArgument("there is no operation " + name);
  const auto best = top_k(x, numbers.at(0));
  saved(best.values);
  return [=] { top_k_into(best.values, best.indices, x, numbers[0]); };
}

bench::Call prepare_any(const bench::Request& request) {
  return (request.type == "half" ? prepare<half> : prepare<float>)(request.name, request.numbers,
                                                                   request.folder, request.backend);
}

}  // namespace

int main(int count, char** arguments) {
  return bench::serve<prepare_any>("array_speed", count, arguments);
}
