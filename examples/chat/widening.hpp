// Runs a model in half until it overflows, and in bfloat16 from then on. Half has three more bits
// and is fast on more GPUs, and few models pass its largest value, 65504.
#pragma once

#include <iostream>

#include "../llama/model.hpp"

namespace llama {

struct NotFinite : std::runtime_error {
  NotFinite() : std::runtime_error(std::string("the model: ") + not_finite) {}
};

class WideningModel {
 public:
  using Load = std::function<std::unique_ptr<Model>(Type)>;

  WideningModel(Load load, Type type, bool may_widen)
      : load_(std::move(load)), model_(load_(type)), may_widen_(may_widen && type == Type::half) {}

  Model* operator->() const { return model_.get(); }

  /// Gives `use(logits)` for those of the last `read`. An overflow anywhere spoils them, and `use`
  /// says so by throwing NotFinite: it reads them anyway, so nothing more waits for the device.
  template <class Use>
  auto use_logits(const TensorOf<float>& logits, const Use& use) {
    try {
      return use(logits);
    } catch (const NotFinite&) {
      if (!std::exchange(may_widen_, false)) throw;
    }
    std::cerr << "\nchat: the model overflows half, so it goes on in bfloat16\n";
    const std::vector<int64_t> ids = std::move(model_->known);
    model_.reset();  // there may be no room for both
    model_ = load_(Type::bfloat16);
    return use(model_->read(ids, logits.shape()[0]));
  }

 private:
  Load load_;
  std::unique_ptr<Model> model_;
  bool may_widen_;
};

}  // namespace llama
