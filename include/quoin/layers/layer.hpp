// Layer, which is the same on either engine, and LayerOn, from which a type of layer derives.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include <vector>

#include "quoin/layers/any_tensor.hpp"
#include "quoin/layers/specs.hpp"

namespace quoin {
namespace layers {

struct Gradients {
  AnyTensors inputs;
  AnyTensors weights;
};

/// Its inputs and outputs are [batch, channel, height, width]. A tensor that it is given from
/// elsewhere is copied to its engine. One thread at a time may use it.
class Layer {
 public:
  Layer() = default;
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  const std::string& type() const { return type_; }
  const std::string& name() const { return name_; }
  const std::vector<std::string>& input_layers() const { return input_layers_; }

  /// Whether forward_into may be given the first input's elements as the output.
  virtual bool can_run_in_place() const { return false; }
  virtual bool needs_label() const { return false; }
  virtual bool supports_backward() const { return false; }

  /// Makes the weights. With no shapes it takes those of `input_shape`, at a batch of 1.
  const Specs& finalize(std::vector<Shape> inputs = {}) {
    if (specs_) detail::refuse(title().c_str(), "finalize was called twice");
    if (inputs.empty()) inputs = declared_;
    bool is_declared = declared_.empty() || declared_.size() == inputs.size();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      require(inputs[i].rank() == 4, "an input is ", inputs[i],
              ", not [batch, channel, height, width]");
      is_declared = is_declared && (declared_.empty() || with_batch(inputs[i], 1) == declared_[i]);
    }
    require(!inputs.empty(), "it has no input; give shapes to finalize, or input_shape");
    require(is_declared, "the inputs differ from input_shape");
    take_shapes(std::move(inputs));
    return *specs_;
  }

  /// Keeps the weights.
  const Specs& set_batch(std::int64_t batch) {
    check_finalized("set_batch");
    if (batch < 1)
      detail::refuse(title().c_str(), "the batch is ", batch, ", but must be positive");
    std::vector<Shape> inputs = inputs_;
    for (Shape& shape : inputs) shape[0] = batch;
    take_shapes(std::move(inputs));
    return *specs_;
  }

  /// In the order of their specs. Load one with copy_from.
  virtual AnyTensors weights() const = 0;

  virtual AnyTensors forward(const AnyTensors& inputs) = 0;
  virtual void forward_into(const AnyTensors& outputs, const AnyTensors& inputs) = 0;

  /// The gradients of a loss at `inputs`, from those by each output.
  virtual Gradients backward(const AnyTensors& inputs, const AnyTensors& output_gradients) = 0;

 protected:
  /// Gives the specs for these inputs, or throws through require(). Weights must not depend on the
  /// batch.
  virtual Specs specify(const std::vector<Shape>& inputs) const = 0;

  /// Throws NotSupported, with the layer's name and the cause, unless the condition holds.
  template <class... Parts>
  void require(bool holds, const Parts&... cause) const {
    if (!holds) throw NotSupported(detail::message(title(), ": ", cause...));
  }

 private:
  friend struct detail::LayerAccess;
  template <class>
  friend class LayerOn;

  static Shape with_batch(Shape shape, std::int64_t batch) {
    shape[0] = batch;
    return shape;
  }

  /// Changes nothing if it throws.
  virtual void make_tensors(const Specs& specs, bool makes_weights) = 0;

  std::string title() const { return type_ + " \"" + name_ + "\""; }

  void check_finalized(const char* call) const {
    if (!specs_) detail::refuse(title().c_str(), call, " was called before finalize");
  }

  void take_shapes(std::vector<Shape> inputs) {
    for (const Shape& shape : inputs) {
      require(*std::min_element(shape.begin(), shape.end()) > 0, "an input is ", shape,
              ", but extents must be positive");
      detail::check_extents(title().c_str(), shape);
    }
    Specs specs = specify(inputs);
    make_tensors(specs, !specs_);
    specs_ = std::move(specs);
    inputs_ = std::move(inputs);
  }

  std::string type_;
  std::string name_;
  std::vector<std::string> input_layers_;
  std::vector<Shape> declared_;
  std::vector<Shape> inputs_;
  std::optional<Specs> specs_;
};

/// Derive from this, override specify() and compute(), and add a factory to the engine's registry.
template <class Backend>
class LayerOn : public Layer {
 public:
  using Floats = Tensor<float, Backend>;
  using Tensors = std::vector<Floats>;

  AnyTensors weights() const final {
    check_finalized("weights");
    return weights_;
  }

  AnyTensors forward(const AnyTensors& inputs) final {
    check_finalized("forward");
    const Tensors outputs = make(shapes_of(specs_->outputs));
    compute({checked("input", inputs, inputs_), own_weights(), scratch_}, outputs);
    return {outputs.begin(), outputs.end()};
  }

  void forward_into(const AnyTensors& outputs, const AnyTensors& inputs) final {
    check_finalized("forward_into");
    const Tensors own_inputs = checked("input", inputs, inputs_);
    const Tensors own_outputs = checked("output", outputs, shapes_of(specs_->outputs));
    for (std::size_t i = 0; i < own_outputs.size(); ++i) {
      for (std::size_t j = 0; j < own_inputs.size(); ++j) {
        const bool may_share = can_run_in_place() && i + j == 0;
        if (!may_share)
          detail::check_input(title().c_str(), detail::view_of(own_outputs[i]), "an input",
                              detail::view_of(own_inputs[j]));
      }
    }
    compute({own_inputs, own_weights(), scratch_}, own_outputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].copy_from(own_outputs[i]);
  }

  Gradients backward(const AnyTensors& inputs, const AnyTensors& output_gradients) final {
    require(supports_backward(), "it has no backward pass");
    check_finalized("backward");
    const Tensors of_inputs = make(inputs_);
    const Tensors of_weights = make(shapes_of(specs_->weights));
    differentiate({checked("input", inputs, inputs_), own_weights(), scratch_},
                  checked("output gradient", output_gradients, shapes_of(specs_->outputs)),
                  of_inputs, of_weights);
    return {{of_inputs.begin(), of_inputs.end()}, {of_weights.begin(), of_weights.end()}};
  }

 protected:
  /// Every tensor is contiguous, and has the shape that was specified.
  struct Operands {
    const Tensors& inputs;
    const Tensors& weights;
    const Tensors& scratch;
  };

  virtual void compute(const Operands& in, const Tensors& outputs) const = 0;

  /// Writes the gradients by the inputs and by the weights. Called only if supports_backward().
  virtual void differentiate(const Operands& /*in*/, const Tensors& /*of_outputs*/,
                             const Tensors& /*of_inputs*/, const Tensors& /*of_weights*/) const {
    require(false, "it supports a backward pass, but does not override differentiate");
  }

  const Backend& backend() const { return backend_.value(); }

 private:
  friend struct detail::LayerAccess;

  static std::vector<Shape> shapes_of(const std::vector<TensorSpec>& specs) {
    std::vector<Shape> shapes;
    for (const TensorSpec& spec : specs) shapes.push_back(spec.shape);
    return shapes;
  }

  Tensors make(const std::vector<Shape>& shapes) const {
    Tensors tensors;
    for (const Shape& shape : shapes) tensors.push_back(empty<float>(shape, backend()));
    return tensors;
  }

  Tensors checked(const char* role, const AnyTensors& given,
                  const std::vector<Shape>& shapes) const {
    if (given.size() != shapes.size())
      detail::refuse(title().c_str(), "the count of ", role, "s is ", given.size(), ", not ",
                     shapes.size());
    Tensors tensors;
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (given[i].shape() != shapes[i])
        detail::refuse(title().c_str(), role, " ", i, " is ", given[i].shape(), ", not ",
                       shapes[i]);
      tensors.push_back(given[i].current().to(backend()).contiguous());
    }
    return tensors;
  }

  Tensors own_weights() const {
    Tensors tensors;
    for (const AnyTensor& weight : weights_) tensors.push_back(weight.current().to(backend()));
    return tensors;
  }

  void make_tensors(const Specs& specs, bool makes_weights) final {
    AnyTensors weights = weights_;
    for (std::size_t i = 0; makes_weights && i < specs.weights.size(); ++i) {
      AnyTensor& weight =
          weights.emplace_back(detail::initial_weight(specs.weights[i], name()).to(backend()));
      weight.copies_ = std::make_shared<detail::WeightCopies>(weight.tensor_);
      weight.tensor_ = weight.copies_->watched(weight.tensor_);
    }
    scratch_ = make(shapes_of(specs.scratch));
    weights_ = std::move(weights);
  }

  std::optional<Backend> backend_;
  AnyTensors weights_;
  Tensors scratch_;
};

}  // namespace layers

namespace detail {

struct LayerAccess {
  /// Gives a layer from a factory the properties that every layer has, and its backend.
  template <class Backend>
  static void set_up(layers::LayerOn<Backend>& layer, const std::string& type,
                     layers::Properties& properties, const Backend& backend) {
    layer.backend_ = backend;
    layer.type_ = type;
    const std::optional<std::string> name = properties.text("name");
    layer.name_ = name ? *name : message(type, next_number());
    layer.input_layers_ = properties.list("input_layers");
    for (const Shape& shape : properties.shapes("input_shape")) {
      if (*std::min_element(shape.begin(), shape.end()) < 0)
        properties.refuse("input_shape", "positive");
      layer.declared_.emplace_back(1, shape[0], shape[1], shape[2]);
    }
    properties.refuse_unknown();
  }

  static Index next_number() {
    static std::atomic<Index> count{0};
    return count++;
  }
};

}  // namespace detail
}  // namespace quoin
