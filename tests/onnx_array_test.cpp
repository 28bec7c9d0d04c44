// Runs ONNX's node tests of the array operations that quoin has.
#include <optional>
#include <set>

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
  std::set<std::string> lacking;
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
    if (got) CHECK_MATCH(mismatch(*got, test.expected()));
    if (!got) lacking.insert(test.operation());
  }
  CHECK(lacking == std::set<std::string>{"ArgMin", "AveragePool", "Conv", "CumSum",
                                         "GatherElements", "GroupNormalization",
                                         "LayerNormalization", "MaxPool", "ScatterElements",
                                         "TopK"});
}

}  // namespace onnx_array
