// Weights that multiply one input, joined into one product where their formats allow.
#pragma once

#include "model.hpp"

namespace llama {

template <class T>
class Projection {
 public:
  using Tensor = TensorOf<T>;

  Projection() = default;

  explicit Projection(const std::vector<Weight>& weights) {
    const auto format_of = [](const Weight& weight) {
      const Quantized* const quantized = std::get_if<Quantized>(&weight);
      return quantized != nullptr ? std::optional(quantized->format()) : std::nullopt;
    };
    for (auto first = weights.begin(), end = first; first != weights.end(); first = end) {
      while (end != weights.end() && format_of(*end) == format_of(*first)) ++end;
      if (format_of(*first)) {
        add(joined<Quantized>({first, end}));
      } else if (const auto plain = joined<Tensor>({first, end}); plain.rank() == 2) {
        parts_.push_back({pack_rhs(plain.transpose(0, 1)), rows_, rows_ += plain.shape()[0]});
      } else {
        add(plain);
      }
    }
  }

  int64_t rows() const { return rows_; }

  /// Adds the product to `addend`, if there is one. That may be `out`.
  template <class Input>
  void multiply(const Tensor& out, const Input& x, const Tensor* addend,
                bool is_gated = false) const {
    for_each_part(out, is_gated,
                  [&]<class W>(const Tensor& to, const W& weight, const Part& part,
                               const quoin::LinearOptions& options) {
                    if constexpr (!std::is_same_v<W, Tensor>) {
                      addend == nullptr
                          ? linear_into(to, x, weight, options)
                          : linear_into(to, x, weight, columns_of(*addend, part), options);
                    }
                  });
  }

  /// For the weights of experts.
  void route(const Tensor& out, const Tensor& x, const TensorOf<int64_t>& choices,
             bool is_gated) const {
    for_each_part(out, is_gated,
                  [&]<class W>(const Tensor& to, const W& experts, const Part& /*part*/,
                               const quoin::LinearOptions& options) {
                    if constexpr (!std::is_same_v<W, Packed>)
                      routed_linear_into(to, x, experts, choices, options);
                  });
  }

 private:
  using Packed = quoin::PackedMatrix<T, AnyBackend>;

  struct Part {
    std::variant<Packed, Tensor, Quantized> weight;
    int64_t begin;
    int64_t end;
  };

  template <class W>
  static W joined(std::span<const Weight> weights) {
    std::vector<W> parts;
    for (const Weight& weight : weights) parts.push_back(std::get<W>(weight));
    if (parts.size() == 1) return parts[0];
    if constexpr (std::is_same_v<W, Quantized>) {
      return concat_rows(parts);
    } else {
      return concat(parts, -2);
    }
  }

  template <class W>
  void add(const W& weight) {
    parts_.push_back({weight, rows_, rows_ += weight.shape()[-2]});
  }

  Tensor columns_of(const Tensor& x, const Part& part) const {
    return parts_.size() == 1 ? x : x.slice(-1, part.begin, part.end);
  }

  template <class Multiply>
  void for_each_part(const Tensor& out, bool is_gated, const Multiply& multiply_part) const {
    if (is_gated && parts_.size() > 1) {
      Shape shape = out.shape();
      shape[-1] = rows_;
      const auto both = quoin::empty<T>(shape, out.backend());
      for_each_part(both, false, multiply_part);
      return swiglu_into(out, columns_of(both, parts_[0]), columns_of(both, parts_[1]));
    }
    const quoin::LinearOptions options{
        .activation = is_gated ? quoin::Activation::silu : quoin::Activation::none,
        .quantize_input = true,
        .gated = is_gated};
    for (const Part& part : parts_)
      std::visit(
          [&](const auto& weight) { multiply_part(columns_of(out, part), weight, part, options); },
          part.weight);
  }

  std::vector<Part> parts_;
  int64_t rows_ = 0;
};

}  // namespace llama
