// Makes a layer by name on the engine that the first argument names, and runs it both ways.
#include <iostream>
#include <quoin/layers.hpp>

using namespace quoin;

int main(int count, char** arguments) {
  const auto layer = layers::create_layer("fully_connected", {"unit=2", "input_shape=1:1:3"},
                                          count > 1 ? arguments[1] : "cpu");
  layer->finalize();
  layer->weights()[0].copy_from(tensor<float>({3, 2}, {1, 0, 0, 1, 1, 1}));
  const auto x = tensor<float>({1, 1, 1, 3}, {1, 2, 3});
  const Tensor<float> y = layer->forward({x})[0].to(Cpu());
  const layers::Gradients gradients = layer->backward({x}, {y});
  std::cout << layer->name() << " gives " << y(0, 0, 0, 0) << " and " << y(0, 0, 0, 1)
            << "; the gradient by its weight is " << gradients.weights[0].shape() << '\n';
}
