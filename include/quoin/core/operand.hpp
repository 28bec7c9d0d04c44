// Operand: a tensor inside an operation, whose type is a value.
#pragma once

#include <vector>

#include "quoin/core/copy.hpp"
#include "quoin/core/views.hpp"

namespace quoin::detail {

/// It lasts no longer than its step, on whose engine its copies run at once.
class Operand : public Views<Operand> {
 public:
  /// One of the step's own.
  QUOIN_NOINLINE Operand(const Step& step, const View& view)
      : step_(&step),
        memory_(std::shared_ptr<void>(), view.memory),
        layout_(view.layout),
        type_(view.type) {}

  /// A new, contiguous one.
  QUOIN_NOINLINE Operand(const Step& step, ElementType type, const Shape& shape)
      : step_(&step), layout_(dense_layout(step.operation, shape)), type_(type) {
    memory_ = step.engine.allocate(layout_.size() * bytes_of(type));
  }

  QUOIN_NOINLINE Operand(const Operand&) = default;
  QUOIN_NOINLINE Operand& operator=(const Operand&) = default;
  QUOIN_NOINLINE ~Operand() = default;

  static Operand indices(const Step& step, const Shape& shape, const std::vector<Index>& values) {
    const Operand made(step, ElementType::int64, shape);
    const View to = made;
    if (!values.empty() && to.device != nullptr) to.device->write(to, values.data());
    if (to.device == nullptr) std::copy(values.begin(), values.end(), to.origin().address<Index>());
    return made;
  }

  operator View() const { return {memory_.get(), layout_, type_, step_->engine.device}; }
  Origin origin() const { return {memory_.get(), layout_.offset, type_}; }
  const Layout& strided() const { return layout_; }
  const Shape& shape() const { return layout_.shape; }
  int rank() const { return layout_.rank(); }
  Index size() const { return layout_.size(); }
  ElementType type() const { return type_; }

  QUOIN_NOINLINE Operand with(const Layout& other) const {
    Operand view = *this;
    view.layout_ = other;
    return view;
  }

  /// The source has its shape, and does not overlap it.
  void copy_from(const View& source) const {
    copy_elements(step_->operation, step_->engine, *this, source);
  }

  /// It must be contiguous.
  void fill(const ElementBytes& value) const { step_->run<Fill>(value, *this); }

  QUOIN_NOINLINE Operand clone() const {
    const Operand copy(*step_, type_, shape());
    copy.copy_from(*this);
    return copy;
  }

  Operand contiguous() const { return layout_.is_contiguous() ? *this : clone(); }

 private:
  const Step* step_;
  std::shared_ptr<void> memory_;
  Layout layout_;
  ElementType type_;
};

}  // namespace quoin::detail
