// Runs ONNX's node tests from the folder that QUOIN_ONNX_CASES names. docs/development.md has the
// layout.
#include <cmath>
#include <map>
#include <quoin/io.hpp>

#include "support/backends.hpp"
#include "support/onnx_case.hpp"

using namespace quoin;
using namespace test;

namespace {

template <class Backend>
class OnnxCase : public OnnxFolder<Backend> {
 public:
  using Floats = Tensor<float, Backend>;

  using Folder = OnnxFolder<Backend>;
  using Folder::Folder, Folder::has_input, Folder::integer, Folder::number, Folder::type_of;

  Floats gemm() const {
    const auto operand = [&](int slot, const char* flag) {
      return integer(flag, 0) != 0 ? input(slot).transpose(0, 1) : input(slot);
    };
    const Floats a = operand(0, "transA");
    const Floats b = operand(1, "transB");
    if (!has_input(2)) return quoin::gemm(a, b, {.alpha = number("alpha", 1)});
    return quoin::gemm(a, b, input(2), {.alpha = number("alpha", 1), .beta = number("beta", 1)});
  }

  Floats concat() const {
    std::vector<Floats> parts;
    for (int slot = 0; has_input(slot); ++slot) parts.push_back(input(slot));
    return quoin::concat(parts, integer("axis", 0));
  }

  Floats reduce_l2() const {
    const Shape axes = has_input(1) ? Shape(input<int64_t>(1).to_vector()) : Shape();
    return l2norm(input(0), {.axes = axes, .keep_dims = integer("keepdims", 1) != 0});
  }

  Floats lp_normalization() const {
    REQUIRE(integer("p", 2) == 2);
    return l2_normalize(input(0), {.axis = integer("axis", -1)});
  }

  Floats rotary_embedding() const {
    const Floats given = input(0);
    const bool has_heads = given.rank() == 4;
    const Floats x =
        has_heads
            ? given
            : given.reshape({given.shape()[0], given.shape()[1], integer("num_heads", 0), -1});
    const RotaryOptions options{.dims = integer("rotary_embedding_dim", 0),
                                .interleaved = integer("interleaved", 0) != 0,
                                .sequence_axis = has_heads ? 2 : 1};
    return (has_input(3) ? x.rotary_embedding(input(1), input(2), input<int64_t>(3), options)
                         : x.rotary_embedding(input(1), input(2), options))
        .reshape(given.shape());
  }

  Floats rms_normalization() const {
    return rms_norm(input(0), input(1),
                    {.axis = integer("axis", -1), .epsilon = number("epsilon", 1e-5)});
  }

  Floats softmax() const { return quoin::softmax(input(0), {.axis = integer("axis", -1)}); }

  Floats attention() const {
    return type_of(0) == "half" ? attention_in<half>() : attention_in<float>();
  }

 private:
  template <class T = float>
  Tensor<T, Backend> input(int slot) const {
    return Folder::template input<T>(slot);
  }

  template <class T>
  Floats attention_in() const {
    const bool has_heads = input<T>(0).rank() == 4;
    const auto heads_of = [&](int slot, const char* count) {
      const auto x = input<T>(slot);
      return has_heads
                 ? x
                 : x.reshape({x.shape()[0], x.shape()[1], integer(count, 0), -1}).transpose(1, 2);
    };
    const auto after_past = [&](int slot) {
      const auto x = heads_of(slot, "kv_num_heads");
      return has_input(slot + 3) ? quoin::concat({input<T>(slot + 3), x}, 2) : x;
    };
    AttentionOptions options{.causal = integer("is_causal", 0) != 0,
                             .softcap = number("softcap", 0)};
    if (options.causal) options.query_offset = has_input(4) ? input<T>(4).shape()[2] : 0;
    if (this->has("scale")) options.scale = number("scale", 0);
    const auto attend = [&](const auto&... mask) {
      return quoin::attention(heads_of(0, "q_num_heads"), after_past(1), after_past(2), mask...,
                              options)
          .template as<float>();
    };
    const Floats y = !has_input(3)          ? attend()
                     : type_of(3) == "bool" ? attend(input<bool>(3))
                                            : attend(input<T>(3));
    return has_heads ? y : y.transpose(1, 2).contiguous().reshape({y.shape()[0], y.shape()[2], -1});
  }
};

}  // namespace

TEST_ON_BACKENDS(onnx_cases_pass, "[.][onnx]") {
  using Case = OnnxCase<Backend>;
  const std::map<std::string, typename Case::Floats (Case::*)() const> runners{
      {"Gemm", &Case::gemm},
      {"MatMul", &Case::gemm},
      {"Concat", &Case::concat},
      {"ReduceL2", &Case::reduce_l2},
      {"LpNormalization", &Case::lp_normalization},
      {"RotaryEmbedding", &Case::rotary_embedding},
      {"RMSNormalization", &Case::rms_normalization},
      {"Softmax", &Case::softmax},
      {"Attention", &Case::attention}};
  std::map<std::string, int> counts;
  for (const auto& folder : Case::all()) {
    const Case test(folder, backend);
    INFO(folder);
    CHECK_MATCH(mismatch(values_of((test.*runners.at(test.operation()))()), test.expected()));
    ++counts[test.operation()];
  }
  CHECK(counts.size() == runners.size());
}
