// Runs ONNX's node tests of the array operations.
#include <optional>

#include "support/backends.hpp"
#include "support/onnx_case.hpp"

using namespace quoin;
using namespace test;

namespace onnx_array {

/// Nothing, for an operation that it does not know.
template <class T, class Backend>
std::optional<Values> result_of(const OnnxFolder<Backend>& test) {
  const auto in = [&](int slot) { return test.template input<T>(slot); };
  const auto integers = [&](int slot) { return test.template input<int64_t>(slot).to_vector(); };
#define OPERATION(name, ...) \
  if (test.operation() == #name) return values_of((__VA_ARGS__).to(Cpu()).template as<double>())
  if constexpr (std::is_same_v<T, bool>) {
    OPERATION(And, in(0) & in(1));
    OPERATION(Or, in(0) | in(1));
    OPERATION(Xor, in(0) ^ in(1));
    OPERATION(Not, !in(0));
  } else {
    OPERATION(Add, in(0) + in(1));
    OPERATION(Sub, in(0) - in(1));
    OPERATION(Mul, in(0) * in(1));
    OPERATION(Div, in(0) / in(1));
    OPERATION(Neg, -in(0));
    OPERATION(Abs, abs(in(0)));
    OPERATION(Equal, in(0) == in(1));
    OPERATION(Less, in(0) < in(1));
    OPERATION(LessOrEqual, in(0) <= in(1));
    OPERATION(Greater, in(0) > in(1));
    OPERATION(GreaterOrEqual, in(0) >= in(1));
    OPERATION(Max, maximum(in(0), in(1)));
    OPERATION(Min, minimum(in(0), in(1)));
    OPERATION(Clip, clip(in(0), in(1), in(2)));
    OPERATION(Where, where(test.template input<bool>(0), in(1), in(2)));
    OPERATION(CumSum, cumsum(in(0), {test.template input<int>(1).item()}));
    OPERATION(GatherElements,
              take_along_axis(in(0), test.template input<int64_t>(1), {test.integer("axis", 0)}));
    OPERATION(ScatterElements, [&] {
      auto out = in(0);
      scatter_into(out, test.template input<int64_t>(1), in(2),
                   {test.integer("axis", 0), test.text("reduction", "none") == "add"});
      return out;
    }());
    OPERATION(TopK, [&] {
      const auto best =
          top_k(in(0), integers(1)[0], {test.integer("axis", -1), test.integer("largest", 1) != 0});
      CHECK_MATCH(mismatch(values_of(best.indices), test.expected(1)));
      return best.values;
    }());
    const int64_t diagonal = test.operation() == "Trilu" && test.has_input(1) ? integers(1)[0] : 0;
    OPERATION(Trilu, test.integer("upper", 1) != 0 ? triu(in(0), diagonal) : tril(in(0), diagonal));
    OPERATION(Pad, [&] {
      const std::map<std::string, PadMode> modes{{"constant", PadMode::constant},
                                                 {"edge", PadMode::edge},
                                                 {"reflect", PadMode::reflect},
                                                 {"wrap", PadMode::wrap}};
      const std::vector<int64_t> widths = integers(1);
      return pad(in(0), {std::span(widths).first(widths.size() / 2),
                         std::span(widths).last(widths.size() / 2),
                         modes.at(test.text("mode", "constant")),
                         test.has_input(2) ? static_cast<double>(in(2).item()) : 0});
    }());
  }
  if constexpr (detail::Real<T>) {
    OPERATION(IsNaN, isnan(in(0)));
    OPERATION(IsInf, isinf(in(0)));
    OPERATION(Sign, sign(in(0)));
    OPERATION(Sqrt, sqrt(in(0)));
    OPERATION(Exp, exp(in(0)));
    OPERATION(Log, log(in(0)));
    OPERATION(Sin, sin(in(0)));
    OPERATION(Cos, cos(in(0)));
    OPERATION(Tanh, tanh(in(0)));
    OPERATION(Erf, erf(in(0)));
    OPERATION(Sigmoid, sigmoid(in(0)));
    OPERATION(Floor, floor(in(0)));
    OPERATION(Ceil, ceil(in(0)));
    OPERATION(Round, round(in(0)));
    OPERATION(Pow, pow(in(0), in(1)));
    OPERATION(LogSoftmax, log_softmax(in(0), {.axis = test.integer("axis", -1)}));
    OPERATION(ArgMin, argmin(in(0), {test.integer("axis", 0), test.integer("keepdims", 1) != 0}));
    const double epsilon = test.number("epsilon", 1e-5);
    OPERATION(LayerNormalization,
              layer_norm(in(0), in(1), in(2), {test.integer("axis", -1), epsilon}));
    OPERATION(GroupNormalization,
              group_norm(in(0), test.integer("num_groups", 1), in(1), in(2), {epsilon}));
    const Shape window = test.list("kernel_shape", 1), stride = test.list("strides", 1),
                padding = test.list("pads", 0), dilation = test.list("dilations", 1);
    const ConvOptions sliding{stride, padding, dilation, test.integer("group", 1)};
    const bool rounds_up = test.integer("ceil_mode", 0) != 0;
    OPERATION(Conv,
              test.has_input(2) ? conv(in(0), in(1), in(2), sliding) : conv(in(0), in(1), sliding));
    OPERATION(MaxPool, max_pool(in(0), {window, stride, padding, dilation, rounds_up}));
    OPERATION(AveragePool, average_pool(in(0), {window, stride, padding, dilation, rounds_up,
                                                test.integer("count_include_pad", 0) != 0}));
    const auto over = [&] {
      return ReduceOptions{test.has_input(1) ? Shape(integers(1)) : Shape(),
                           test.integer("keepdims", 1) != 0};
    };
    OPERATION(ReduceSum, sum(in(0), over()));
    OPERATION(ReduceMean, mean(in(0), over()));
    OPERATION(ReduceProd, prod(in(0), over()));
    OPERATION(ReduceMax, amax(in(0), over()));
    OPERATION(ReduceMin, amin(in(0), over()));
    OPERATION(ReduceLogSumExp, logsumexp(in(0), over()));
  }
#undef OPERATION
  return std::nullopt;
}

TEST_ON_BACKENDS(onnx_array_cases_pass, "[.][onnx-array]") {
  for (const auto& folder : OnnxFolder<Backend>::all()) {
    INFO(folder);
    const OnnxFolder test(folder, backend);
    const std::string type = test.type_of(test.operation() == "Where" ? 1 : 0);
    const std::optional<Values> got = type == "bool"     ? result_of<bool>(test)
                                      : type == "int32"  ? result_of<int>(test)
                                      : type == "int64"  ? result_of<int64_t>(test)
                                      : type == "half"   ? result_of<half>(test)
                                      : type == "double" ? result_of<double>(test)
                                                         : result_of<float>(test);
    REQUIRE(got.has_value());
    CHECK_MATCH(mismatch(*got, test.expected()));
  }
}

}  // namespace onnx_array
