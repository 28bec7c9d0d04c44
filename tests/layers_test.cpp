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
       const ReduceOptions rows{.axes = {3}, .keep_dims = true};
       return (x[0] - mean(x[0], rows)) /
                  sqrt(variance(x[0], {.axes = {3}, .keep_dims = true}) + 0.1) * w[0] +
              w[1];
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
    {"pooling2d",  // whose outer rows only ever meet the padding
     {"pool_size=5,2", "stride=5,3", "padding=2,1"},
     {{2, 2, 2, 8}},
     true,
     [](const Host& x, const Host& /*w*/) {
       return max_pool(x[0], {.window = {5, 2}, .stride = {5, 3}, .padding = {2, 1}});
     }},
    {"mse",
     {},
     {usual, usual},
     true,
     [](const Host& x, const Host& /*w*/) {
       return mean(pow(x[0] - x[1], 2), {.axes = {1, 2, 3}, .keep_dims = true});
     }},
    {"cross_entropy",
     {},
     {usual, {2, 2, 3, 1}},
     true,
     [](const Host& x, const Host& /*w*/) {
       return sum(where(arange<float>(0, 8, 1) == x[1], -log(softmax(x[0])), 0),
                  {.axes = {1, 2, 3}, .keep_dims = true}) /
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
  // Both fans of a convolution count its window.
  const auto conv =
      create_layer("conv2d", {"name=first", "filters=80", "kernel_size=5", "input_shape=20:5:5"});
  conv->finalize();
  CHECK_PASSES(compare(l2norm(conv->weights()[0].to(Cpu())),
                       full<double>({}, std::sqrt(40000 * 2.0 / (25 * 20 + 25 * 80))),
                       {.relative = 0.02}));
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

TEST_CASE("old values that are written to a weight's copy restore the weight", "[layers]") {
  for (const char* engine : {"cpu", "opencl"}) {
    for (const char* where : {"cpu", "opencl"}) {
      CAPTURE(engine, where);
      auto layer = create_layer(
          "fully_connected",
          {"unit=1", "input_shape=1:1:2", "disable_bias=true", "weight_initializer=ones"}, engine);
      layer->finalize();
      const auto x = tensor<float>({1, 1, 1, 2}, {1, 10});
      const auto output = [&] { return layer->forward({x})[0].to(Cpu()).item(); };
      const auto own = layer->weights()[0].to(AnyBackend(engine));
      const auto w = layer->weights()[0].to(AnyBackend(where));
      const auto saved = w.clone();

      Sgd({.learning_rate = 1}).step(layer->weights(), {full<float>({2, 1}, -1)});
      CHECK(output() == 22);
      const bool is_copy = std::string(engine) != where;
      CHECK(w.to_vector() == std::vector<float>(2, is_copy ? 1 : 2));
      w.copy_from(saved);
      CHECK(output() == 11);

      // With no call of the layer between the writes, by another operation, and through a view.
      own += 2;
      add_into(w.select(0, 1), saved.select(0, 1), 0);
      CHECK(output() == 13);
      w.copy_from(saved);
      own += 1;
      w *= 2;
      CHECK(output() == 44);

      // Once the layer has gone, nothing ties a copy to the weight.
      layer.reset();
      own += 10;
      w += 1;
      CHECK(w.to_vector() == std::vector<float>(2, is_copy ? 5 : 15));
    }
  }
}

TEST_CASE("a program's type replaces any of quoin's", "[.][own-names]") {
  for (const std::string& type : Registry<Cpu>().types()) {
    CAPTURE(type);
    registry<Cpu>().add<Scaling<Cpu>>(type);
    CHECK(create_layer(type, {"scale=2"})->finalize({usual}).outputs[0].shape == usual);
    CHECK_REFUSED(registry<Cpu>().add<Scaling<Cpu>>(type), "registered already");
    CHECK_REFUSED(create_layer(type, {"scale=2"}, "opencl"), "no property scale");
    registry<AnyBackend>().add<Scaling<AnyBackend>>(type);
    CHECK_NOTHROW(create_layer(type, {"scale=2"}, "opencl"));
  }
}

TEST_CASE("a label or an id that is no index is refused, by its value", "[layers]") {
  for (const char* engine : {"cpu", "opencl"}) {
    const auto loss = create_layer("cross_entropy", {"input_shape=200,1"}, engine);
    const auto table =
        create_layer("embedding", {"in_dim=200", "out_dim=2", "input_shape=1"}, engine);
    loss->finalize();
    table->finalize();
    const auto logits = zeros<float>({1, 1, 1, 200});
    for (const std::string text : {"200", "-1", "-100", "1.9", "nan", "inf"}) {
      CAPTURE(engine, text);
      const auto bad = full<float>({1, 1, 1, 1}, std::stof(text));
      CHECK_REFUSED(loss->forward({logits, bad}), "label " + text + " is out of range", "0 to 199");
      CHECK_REFUSED(loss->backward({logits, bad}, {bad}), "label " + text + " is out of range");
      CHECK_REFUSED(table->forward({bad}), "id " + text + " is out of range", "0 to 199");
    }
  }
}

TEST_CASE("a gradient goes only where PyTorch's does, beside NaN and infinity", "[layers]") {
  using Row = std::vector<float>;
  constexpr float inf = INFINITY;
  for (const char* engine : {"cpu", "opencl"}) {
    CAPTURE(engine);
    const auto gradient = [&](const char* type, const std::vector<std::string>& properties,
                              const Row& x, const Row& by_output) {
      const auto layer = create_layer(type, properties, engine);
      const Shape shape{1, 1, 1, std::ssize(x)};
      const Shape output = layer->finalize({shape}).outputs[0].shape;
      return layer->backward({tensor<float>(shape, x)}, {tensor<float>(output, by_output)})
          .inputs[0]
          .to(Cpu())
          .to_vector();
    };
    const std::vector<std::string> threes{"pool_size=1,3"};
    CHECK(gradient("pooling2d", threes, {1, NAN, 9, NAN, 1, NAN}, {2, 3}) == Row{0, 2, 0, 0, 0, 3});
    CHECK(gradient("pooling2d", threes, {5, 5, 1, 1, inf, inf}, {inf, -inf}) ==
          Row{inf, 0, 0, 0, -inf, 0});
    // The padding takes none, even from minus infinity or NaN.
    CHECK(gradient("pooling2d", {"pool_size=1,3", "padding=0,1"}, {-inf, -inf, NAN, 1}, {2, 3}) ==
          Row{2, 0, 3, 0});

    const std::vector<std::string> relu{"unit=1", "activation=relu", "weight_initializer=ones"};
    CHECK(gradient("fully_connected", relu, {-1}, {inf}) == Row{0});
    CHECK(gradient("fully_connected", relu, {NAN}, {2}) == Row{2});
  }
}

TEST_CASE("an optimizer leaves out a term whose setting is 0", "[layers]") {
  for (const char* engine : {"cpu", "opencl"}) {
    CAPTURE(engine);
    const auto one = full<float>({}, 1);
    const auto keeps_infinities = [&](auto optimizer) {
      const auto weight = tensor<float>({2}, {-INFINITY, INFINITY}, AnyBackend(engine));
      for (int step = 0; step < 2; ++step) optimizer.step({weight}, {full<float>({2}, 1)});
      return weight.to_vector() == std::vector<float>{-INFINITY, INFINITY};
    };
    CHECK(keeps_infinities(Sgd()));
    CHECK(keeps_infinities(Sgd({.momentum = 0.9})));
    CHECK(keeps_infinities(AdamW()));
    CHECK(keeps_infinities(AdamW({.weight_decay = 0})));

    Sgd sgd({.learning_rate = 1});
    const auto weight = zeros<float>({}, AnyBackend(engine));
    sgd.step({weight}, {full<float>({}, INFINITY)});
    weight.copy_from(one);
    // The velocity starts with the first step that has momentum, and waits through one without.
    for (const auto& [momentum, want] : {std::pair{0.0, 0.0F}, {0.5, -1}, {0, -2}, {0.5, -3.5F}}) {
      sgd.options.momentum = momentum;
      sgd.step({weight}, {one});
      CHECK(weight.item() == want);
    }
  }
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
