#include <quoin/layers.hpp>

#include "support/backends.hpp"
#include "support/reference.hpp"

using namespace quoin;
using namespace quoin::layers;
using testing::compare;

namespace {

using Floats = Tensor<float>;
using Host = std::vector<Floats>;

struct Example {
  std::string type;
  std::vector<std::string> properties;
  std::vector<Shape> inputs;
  bool has_backward;
  /// The output, from the inputs and the weights.
  Floats (*expected)(const Host& x, const Host& w);
};

const Shape usual{2, 2, 3, 8};

const std::vector<Example> examples = {
    {"fully_connected",
     {"unit=5", "activation=swish"},
     {usual},
     true,
     [](const Host& x, const Host& w) { return silu(add(gemm(x[0], w[0]), w[1])); }},
    {"fully_connected",
     {"unit=5", "activation=gelu"},
     {usual},
     true,
     [](const Host& x, const Host& w) { return gelu(gemm(x[0], w[0], w[1])); }},
    {"fully_connected",
     {"unit=5", "activation=tanh_gelu"},
     {usual},
     true,
     [](const Host& x, const Host& w) { return gelu_tanh(gemm(x[0], w[0], w[1])); }},
    {"fully_connected",
     {" Unit = 4", "DISABLE_BIAS=True"},
     {usual},
     true,
     [](const Host& x, const Host& w) { return gemm(x[0], w.back()); }},
    {"addition",
     {},
     {usual, usual, usual},
     true,
     [](const Host& x, const Host& /*w*/) { return add(x[0], add(x[1], x[2])); }},
    {"swiglu",
     {},
     {usual, usual},
     true,
     [](const Host& x, const Host& /*w*/) { return multiply(silu(x[0]), x[1]); }},
    {"rmsnorm",
     {"epsilon=0.1"},
     {usual},
     true,
     [](const Host& x, const Host& w) { return multiply(rms_norm(x[0], {.epsilon = 0.1}), w[0]); }},
    {"reshape",
     {"target_shape=4:-1:2"},
     {usual},
     true,
     [](const Host& x, const Host& /*w*/) {
       return x[0].reshape({-1, 4, 6, 2});
     }},
    {"transpose",
     {"direction=3,1,2"},
     {usual},
     true,
     [](const Host& x, const Host& /*w*/) {
       return x[0].permute({0, 3, 1, 2});
     }},
    {"concat",
     {"axis=2"},
     {usual, {2, 2, 1, 8}, usual},
     true,
     [](const Host& x, const Host& /*w*/) { return concat(x, 2); }},
    {"l2norm",
     {},
     {usual},
     false,
     [](const Host& x, const Host& /*w*/) {
       return divide(x[0], l2norm(x[0], {.axes = {1, 2, 3}, .keep_dims = true}));
     }},
    {"rotary_embedding",
     {"num_heads=2", "timestep=7"},
     {usual},
     false,
     [](const Host& x, const Host& /*w*/) {
       return concat({rotary_embedding(x[0].slice(3, 0, 4), {.offset = 7}),
                      rotary_embedding(x[0].slice(3, 4, 8), {.offset = 7})},
                     3);
     }},
    {"embedding",
     {"in_dim=9", "out_dim=4"},
     {{2, 1, 1, 5}},
     false,
     [](const Host& x, const Host& w) {
       return gather(w[0], x[0].as<std::int64_t>().reshape({-1, 1, 5}));
     }},
    {"attention",
     {"scaled_dot_product=true", "causal_mask=true"},
     {usual, {2, 1, 5, 6}, {2, 1, 5, 8}},
     false,
     [](const Host& x, const Host& /*w*/) {
       return attention(x[0], x[2], x[1], {.causal = true});
     }},
    {"layer_normalization",
     {"epsilon=0.1"},
     {usual},
     true,
     [](const Host& x, const Host& w) {
       const ReduceOptions rows{{3}, true};
       return (x[0] - mean(x[0], rows)) / sqrt(variance(x[0], {{3}, true}) + 0.1) * w[0] + w[1];
     }},
    {"conv2d",
     {"filters=3", "kernel_size=2,3", "stride=1,2", "padding=2,0", "dilation=2,1",
      "activation=swish"},
     {usual},
     true,
     [](const Host& x, const Host& w) {
       return silu(conv(x[0], w[0].permute({3, 2, 0, 1}), w[1],
                        {.stride = {1, 2}, .padding = {2, 0}, .dilation = {2, 1}}));
     }},
    {"pooling2d",
     {"pool_size=2,3", "stride=1,2", "padding=1"},
     {usual},
     true,
     [](const Host& x, const Host& /*w*/) {
       return max_pool(x[0], {.window = {2, 3}, .stride = {1, 2}, .padding = {1}});
     }},
    {"pooling2d",
     {"pooling=average", "pool_size=3", "padding=1"},
     {usual},
     true,
     [](const Host& x, const Host& /*w*/) {
       return average_pool(x[0], {.window = {3}, .padding = {1}});
     }},
    {"mse",
     {},
     {usual, usual},
     true,
     [](const Host& x, const Host& /*w*/) {
       return mean(pow(x[0] - x[1], 2), {{1, 2, 3}, true});
     }},
    {"cross_entropy",
     {},
     {usual, {2, 2, 3, 1}},
     true,
     [](const Host& x, const Host& /*w*/) {
       return sum(where(arange<float>(0, 8, 1) == x[1], -log(softmax(x[0])), 0),
                  {{1, 2, 3}, true}) /
              6;
     }},
};

const testing::Tolerance float_rounding{.absolute = 1e-5, .relative = 1e-5};

AnyTensors any(const Host& tensors) { return {tensors.begin(), tensors.end()}; }

bool is_label(const Example& example, std::size_t input) {
  return example.type == "embedding" || (example.type == "cross_entropy" && input == 1);
}

Host inputs_of(const Example& example, std::int64_t batch) {
  Host inputs;
  for (Shape shape : example.inputs) {
    shape[0] = batch;
    inputs.push_back(uniform<float>(shape, -1, 1, inputs.size()));
    if (is_label(example, inputs.size() - 1))
      inputs.back() = uniform<int>(shape, 0, 8, 1).as<float>();
    // Far enough apart that no finite difference changes which is the largest.
    if (example.type == "pooling2d")
      inputs.back() =
          sort(inputs.back().reshape({batch, 2, -1})).indices.as<float>().reshape(shape) / 16;
  }
  return inputs;
}

Host load_weights(const Layer& layer) {
  Host weights;
  for (const AnyTensor& weight : layer.weights()) {
    weights.push_back(uniform<float>(weight.shape(), -1, 1, 10 + weights.size()));
    weight.copy_from(weights.back());
  }
  return weights;
}

/// Central differences of the loss, which is the output's dot product with `direction`. Their
/// step of 2^-6 leaves a truncation error near 2^-12, and magnifies float's rounding to 2^-16.
void check_gradient(Layer& layer, const Host& inputs, const Floats& direction,
                    const AnyTensor& variable, const AnyTensor& gradient) {
  constexpr float step = 0x1p-6F;
  const Floats values = variable.to(Cpu()).clone();
  const auto differences = empty<double>(values.shape());
  const auto loss_at = [&](float& element, float shift) {
    const float kept = std::exchange(element, element + shift);
    variable.copy_from(values);
    element = kept;
    const Floats output = layer.forward(any(inputs))[0].to(Cpu());
    return gemm(output.as<double>().reshape({-1}), direction.as<double>().reshape({-1})).item();
  };
  for (std::int64_t i = 0; i < values.size(); ++i) {
    differences.data()[i] =
        (loss_at(values.data()[i], step) - loss_at(values.data()[i], -step)) / (2 * step);
  }
  variable.copy_from(values);
  CHECK_PASSES(compare(gradient.to(Cpu()), differences, {.absolute = 1e-3, .relative = 1e-3}));
}

template <class Backend>
class Scaling final : public LayerOn<Backend> {
 public:
  explicit Scaling(Properties& properties)
      : factor_(static_cast<float>(properties.number("scale").value_or(1))) {}
  bool needs_label() const override { return true; }

 private:
  Specs specify(const std::vector<Shape>& inputs) const override {
    return {{{"output", inputs[0]}}};
  }
  void compute(const typename Scaling::Operands& in,
               const typename Scaling::Tensors& outputs) const override {
    multiply_into(outputs[0], in.inputs[0], full<float>({}, factor_, this->backend()));
  }

  float factor_;
};

}  // namespace

TEST_CASE("every type of layer has an example", "[layers]") {
  std::set<std::string> covered;
  for (const Example& example : examples) covered.insert(example.type);
  CHECK(std::vector(covered.begin(), covered.end()) == Registry<Cpu>().types());
  CHECK(Registry<OpenCL>().types() == Registry<Cpu>().types());
}

TEST_CASE("every layer has the same semantics on each engine", "[layers]") {
  for (const Example& example : examples) {
    Host results;
    for (const char* engine : {"cpu", "opencl"}) {
      CAPTURE(example.type, engine);
      std::vector<std::string> properties = example.properties;
      properties.insert(properties.end(), {"name=Mine", "input_layers=a, b"});
      const auto layer = create_layer(example.type, properties, engine);
      CHECK(layer->type() == example.type);
      CHECK(layer->name() == "Mine");
      CHECK(layer->input_layers() == std::vector<std::string>{"a", "b"});
      CHECK(layer->needs_label() == (example.type == "mse" || example.type == "cross_entropy"));
      CHECK(layer->supports_backward() == example.has_backward);
      CHECK_REFUSED(layer->forward(any(inputs_of(example, 2))), example.type, "before finalize");
      CHECK_FAILS(NotSupported, layer->finalize({{2, 3}}), "[2, 3]");
      CHECK_REFUSED(create_layer(example.type, {"colour=red"}, engine), example.type, "colour");

      const Specs specs = layer->finalize(example.inputs);
      results.push_back(layer->forward(any(inputs_of(example, 2)))[0].to(Cpu()));
      CHECK(results.back().shape() == specs.outputs.at(0).shape);
      const Host weights = load_weights(*layer);
      CHECK(layer->set_batch(3).outputs[0].shape[0] == 3);
      CHECK_REFUSED(layer->forward(any(inputs_of(example, 2))), "input 0 is [2, ");
      const Host inputs = inputs_of(example, 3);
      const Floats want = example.expected(inputs, weights).clone();
      CHECK_PASSES(compare(layer->forward(any(inputs))[0].to(Cpu()), want, float_rounding));
      if (!example.has_backward)
        CHECK_FAILS(NotSupported, layer->backward(any(inputs), {want}), "no backward pass");
      if (!layer->can_run_in_place()) continue;
      const Floats same = inputs[0].reshape(want.shape());
      layer->forward_into({same}, any(inputs));
      CHECK_PASSES(compare(same, want, float_rounding));
    }
    CHECK_PASSES(compare(results[0], results[1], float_rounding));
  }
}

TEST_CASE("backward passes agree with finite differences", "[layers]") {
  for (const Example& example : examples) {
    for (const char* engine : {"cpu", "opencl"}) {
      if (!example.has_backward) continue;
      CAPTURE(example.type, example.properties, engine);
      const auto layer = create_layer(example.type, example.properties, engine);
      const auto direction =
          uniform<float>(layer->finalize(example.inputs).outputs[0].shape, -1, 1, 5);
      load_weights(*layer);
      const Host inputs = inputs_of(example, 2);
      const Gradients gradients = layer->backward(any(inputs), {direction});
      for (std::size_t i = 0; i < inputs.size() && !is_label(example, i); ++i)
        check_gradient(*layer, inputs, direction, inputs[i], gradients.inputs.at(i));
      for (std::size_t i = 0; i < layer->weights().size(); ++i)
        check_gradient(*layer, inputs, direction, layer->weights()[i], gradients.weights.at(i));
    }
  }
}

TEST_CASE("input_shape stands in for the shapes that finalize takes", "[layers]") {
  const auto layer = create_layer(" Concat ", {"input_shape=1:2:3, 2:4"});
  CHECK_FAILS(NotSupported, layer->finalize({usual, usual}), "input_shape");
  CHECK(layer->finalize().outputs[0].shape == Shape{1, 1, 2, 7});
  CHECK_REFUSED(layer->finalize(), "twice");
  CHECK_REFUSED(layer->set_batch(0), "batch is 0");
}

TEST_CASE("weights start with the variance that their initializer names", "[layers]") {
  for (const auto& [name, variance] : {std::pair{"he_normal", 2.0 / 400},
                                       {"xavier_uniform", 2.0 / 500},
                                       {"lecun_uniform", 1.0 / 400},
                                       {"ones", 1.0}}) {
    const auto layer = create_layer("fully_connected", {"name=first", "unit=100", "input_shape=400",
                                                        std::string("weight_initializer=") + name});
    layer->finalize();
    CHECK_PASSES(compare(l2norm(layer->weights()[0].to(Cpu())),
                         full<double>({}, std::sqrt(40000 * variance)), {.relative = 0.02}));
  }
}

TEST_CASE("users can register their own layers", "[layers]") {
  registry<OpenCL>().add<Scaling<OpenCL>>("scaling");
  const auto layer = create_layer("scaling", {"scale=2.5", "input_shape=1:1:2"}, "opencl");
  CHECK(layer->needs_label());
  layer->finalize();
  CHECK(layer->forward({full<float>({1, 1, 1, 2}, 2)})[0].to(Cpu()).to_vector() ==
        std::vector<float>{5, 5});
  CHECK_REFUSED(create_layer("scaling"), "no type \"scaling\"");
  CHECK_REFUSED(registry<OpenCL>().add<Scaling<OpenCL>>("Scaling"), "Scaling",
                "registered already");
}

TEST_CASE("bad properties and shapes are refused by name", "[layers]") {
  CHECK_REFUSED(create_layer("addition", {}, "cuda"), "cuda");
  for (const char* bad : {"unit", "unit=", "unit=0", "unit=3x", "unit=99999999999999999999"})
    CHECK_REFUSED(create_layer("fully_connected", {bad}), "unit");
  for (const char* bad : {"1:2:3:4", "1::2", "0", "-1", "1,", "a"})
    CHECK_REFUSED(create_layer("addition", {std::string("input_shape=") + bad}), "input_shape",
                  bad);
  CHECK_REFUSED(create_layer("fully_connected", {"unit=1", "UNIT=2"}), "twice");
  CHECK_REFUSED(create_layer("fully_connected", {"disable_bias=maybe"}), "true false");
  CHECK_REFUSED(create_layer("rmsnorm", {"epsilon=0,1"}), "epsilon", "0,1");
  CHECK_REFUSED(create_layer("transpose", {"direction=1,1,2"}), "direction");
  CHECK_FAILS(NotSupported, create_layer("fully_connected")->finalize({usual}),
              "needs the property unit");
  CHECK_FAILS(NotSupported, create_layer("swiglu")->finalize({usual}), "2 inputs");
  CHECK_FAILS(NotSupported, create_layer("addition")->finalize({usual, {2, 2, 3, 1}}), "differ");
  CHECK_REFUSED(
      create_layer("concat")->finalize(std::vector(256, Shape{1, 1, 1, int64_t{1} << 56})),
      "too large");
  CHECK_FAILS(NotSupported, create_layer("concat", {"axis=1"})->finalize({usual, {2, 2, 3, 1}}),
              "other than 1");
  CHECK_FAILS(NotSupported, create_layer("reshape", {"target_shape=5:5"})->finalize({usual}),
              "48 elements");
  const auto transpose = create_layer("transpose");
  transpose->finalize({{1, 2, 2, 2}});
  const auto x = zeros<float>({1, 2, 2, 2});
  CHECK_REFUSED(transpose->forward_into({x}, {x}), "overlaps an input");
}

TEST_CASE("an update through to() reaches the weight, on either engine and from either backend",
          "[layers]") {
  for (const char* engine : {"cpu", "opencl"}) {
    for (const char* where : {"cpu", "opencl"}) {
      CAPTURE(engine, where);
      const AnyBackend backend(where);
      const auto layer = create_layer(
          "fully_connected",
          {"unit=1", "input_shape=1:1:2", "disable_bias=true", "weight_initializer=zeros"}, engine);
      layer->finalize();
      const auto x = tensor<float>({1, 1, 1, 2}, {1, 10});
      const auto step = tensor<float>({2, 1}, {1, 0}, backend);
      const auto output = [&] { return layer->forward({x})[0].to(Cpu()).item(); };
      const auto kept = layer->weights()[0].to(backend);
      for (const float sum : {1.0F, 2.0F}) {
        add_into(kept, kept, step);
        CHECK(output() == sum);
      }
      layer->weights()[0].to(backend).slice(0, 1, 2).copy_from(full<float>({1, 1}, 3));
      CHECK(output() == 32);
      add_into(kept, kept, step);  // which must not bring back the second element's old value
      CHECK(layer->weights()[0].to(Cpu()).to_vector() == std::vector<float>{3, 3});
    }
  }
}

TEST_CASE("a program keeps its own type of a name that quoin has since taken", "[.][own-names]") {
  registry<Cpu>().add<Scaling<Cpu>>("mse");
  CHECK(create_layer("mse", {"scale=2"})->finalize({usual}).outputs[0].shape == usual);
  CHECK_REFUSED(registry<Cpu>().add<Scaling<Cpu>>("mse"), "registered already");
  CHECK_REFUSED(create_layer("mse", {"scale=2"}, "opencl"), "no property scale");
}

TEST_CASE("a label that is no class is refused", "[layers]") {
  const auto loss = create_layer("cross_entropy", {"input_shape=3,1"});
  loss->finalize();
  for (const float label : {3.0F, -1.0F, 0.5F, NAN})
    CHECK_REFUSED(loss->forward({zeros<float>({1, 1, 1, 3}), full<float>({1, 1, 1, 1}, label)}),
                  "out of range");
}

// The figures are PyTorch's, after two steps.
TEST_CASE("optimizers take PyTorch's steps", "[layers]") {
  for (const char* engine : {"cpu", "opencl"}) {
    const auto after_two_steps = [&](auto optimizer) {
      auto weight = tensor<float>({3}, {1, -2, 0}, AnyBackend(engine));
      optimizer.step({weight}, {tensor<float>({3}, {0.5, 1, 0})});
      CHECK_REFUSED(optimizer.step({weight}, {zeros<float>({4})}), "its gradient is [4]");
      CHECK_REFUSED(optimizer.step({weight, weight}, {weight, weight}), "first step had 1");
      optimizer.step({weight}, {tensor<float>({3}, {-1, 3, 2})});
      return weight;
    };
    CHECK_PASSES(
        compare(after_two_steps(Sgd({.learning_rate = 0.1, .momentum = 0.9, .weight_decay = 0.1})),
                tensor<float>({3}, {0.9766F, -2.4312F, -0.2F}), {.ulps = 4}));
    CHECK_PASSES(compare(after_two_steps(AdamW({.learning_rate = 0.1})),
                         tensor<float>({3}, {0.934711354F, -2.18768011F, -0.0744136818F}),
                         {.ulps = 4}));
  }
  CHECK_REFUSED(AdamW({.beta2 = 1}).step({}, {}), "beta2 is 1");
}
