// The operations that memory's speed bounds, each against a plain copy, on either backend.
#pragma once

#include <quoin/testing.hpp>

#include "gemm_contest.hpp"

namespace bench {

/// Bytes are those that must be read and written, once each. The copy moves as many.
template <class T, class Backend>
class MemoryContests {
 public:
  using Tensor = quoin::Tensor<T, Backend>;
  /// Makes the contestant that copies the given count of bytes.
  using MakeCopy = std::function<Contestant(std::int64_t)>;

  MemoryContests(const Plan& plan, std::string group, std::int64_t bytes, const Backend& backend,
                 MakeCopy make_copy)
      : plan_(plan),
        group_(std::move(group) + "/" + name_of<T>() + "/"),
        rows_(bytes / columns / std::int64_t{sizeof(T)}),
        backend_(backend),
        make_copy_(std::move(make_copy)) {}

  void hold_all() {
    for (const std::int64_t axis : {0, 1}) concat(axis);
    norm("l2norm/whole", {});
    norm("l2norm/rows", {1});
    norm("l2norm/columns", {0});
    normalize();
    rotary("rotary/halves", {1, 32, -1, 128}, {.offset = 1000});
    rotary("rotary/interleaved", {1, -1, 32, 128},
           {.offset = 1000, .interleaved = true, .sequence_axis = 1});
    cast();
    transpose();
    network();
    formulas();
  }

 private:
  static constexpr std::int64_t columns = 4096;

  bool prepare(const std::string& name) {
    if (!plan_.includes(group_ + name)) return false;
    if (!x_) x_ = random_values<T>({rows_, columns}).to(backend_);
    out_ = quoin::full<T>({rows_, columns}, NAN, backend_);
    return true;
  }

  template <class U>
  static std::vector<double> values_of(const quoin::Tensor<U, Backend>& x) {
    const std::vector<U> values = x.to_vector();
    return {values.begin(), values.end()};
  }

  static std::vector<double> last_of(const Tensor& x, std::int64_t axis) {
    return values_of(x.slice(axis, x.shape()[axis] - 1, x.shape()[axis]));
  }

  static double norm_of(const std::vector<double>& values) {
    long double sum = 0;
    for (const double value : values) sum += value * value;
    return std::sqrt(static_cast<double>(sum));
  }

  static double relative_error(std::vector<double> got, const std::vector<double>& want) {
    for (std::size_t i = 0; i < got.size(); ++i) got[i] -= want.at(i);
    return norm_of(got) / norm_of(want);
  }

  void compete(const std::string& name, double passes, std::function<void()> run,
               std::function<double()> error) const {
    const double bytes = passes * static_cast<double>(x_->size()) * sizeof(T);
    hold(plan_, {group_ + name, "GB/s", bytes * 1e-9, sizeof(T) == 2 ? 0x1p-8 : 0x1p-22},
         {{"quoin", std::move(run), [&] { backend_.synchronize(); }, std::move(error)},
          make_copy_(static_cast<std::int64_t>(bytes / 2))});
  }

  void concat(std::int64_t axis) {
    const std::string name = axis == 0 ? "concat/first" : "concat/last";
    if (!prepare(name)) return;
    std::vector<Tensor> parts;
    const std::int64_t share = x_->shape()[axis] / 4;
    for (int i = 0; i < 4; ++i)
      parts.push_back(x_->slice(axis, i * share, (i + 1) * share).contiguous());
    compete(
        name, 2, [&] { concat_into(*out_, parts, axis); },
        [&] { return relative_error(last_of(*out_, 1 - axis), last_of(*x_, 1 - axis)); });
  }

  void norm(const std::string& name, const quoin::Shape& axes) {
    if (!prepare(name)) return;
    const Tensor norms = l2norm(*x_, {.axes = axes});
    compete(
        name, 1, [&] { l2norm_into(norms, *x_, {.axes = axes}); },
        [&] {
          if (!axes.empty())
            return relative_error({values_of(norms).back()}, {norm_of(last_of(*x_, 1 - axes[0]))});
          const T* const values = random_values<T>(x_->shape()).data();
          double sum = 0;
          for (std::int64_t i = 0; i < rows_ * columns; ++i)
            sum += static_cast<double>(values[i]) * static_cast<double>(values[i]);
          return relative_error(values_of(norms), {std::sqrt(sum)});
        });
  }

  void normalize() {
    if (!prepare("l2_normalize/rows")) return;
    compete(
        "l2_normalize/rows", 2, [&] { l2_normalize_into(*out_, *x_); },
        [&] {
          std::vector<double> want = last_of(*x_, 0);
          const double size = norm_of(want);
          for (double& value : want) value /= size;
          return relative_error(last_of(*out_, 0), want);
        });
  }

  void rotary(const std::string& name, const quoin::Shape& shape,
              const quoin::RotaryOptions& options) {
    if (!prepare(name)) return;
    const Tensor x = x_->reshape(shape);
    const Tensor out = out_->reshape(shape);
    compete(
        name, 2, [&] { rotary_embedding_into(out, x, options); },
        [&] {
          std::vector<double> want = last_of(x.reshape({-1, 128}), 0);
          for (std::size_t pair = 0; pair < 64; ++pair) {
            const double angle = static_cast<double>(options.offset + rows_ - 1) *
                                 std::pow(options.base, static_cast<double>(pair) / -64);
            double& a = want[options.interleaved ? 2 * pair : pair];
            double& b = want[options.interleaved ? 2 * pair + 1 : pair + 64];
            const std::complex<double> turned = std::complex(a, b) * std::polar(1.0, angle);
            a = turned.real();
            b = turned.imag();
          }
          return relative_error(last_of(out.reshape({-1, 128}), 0), want);
        });
  }

  void network() {
    using namespace quoin::testing;
    const auto row = [&](const Tensor& x) { return x.slice(0, rows_ - 1, rows_); };
    const auto contest = [&](const std::string& name, double passes,
                             const std::function<void()>& run, const auto& wanted) {
      if (prepare(name))
        compete(name, passes, run, [&] { return relative_error(values_of(row(*out_)), wanted()); });
    };
    const Tensor weight = random_values<T>({columns}).to(backend_);
    contest(
        "rms_norm", 2, [&] { rms_norm_into(*out_, *x_, weight); },
        [&] { return reference_rms_norm(row(*x_), weight).values.to_vector(); });
    contest(
        "softmax", 2, [&] { softmax_into(*out_, *x_); },
        [&] { return reference_softmax(row(*x_)).values.to_vector(); });
    const auto with_weight = [&](double (*combine)(double, double)) {
      std::vector<double> want = values_of(row(*x_));
      std::transform(want.begin(), want.end(), values_of(weight).begin(), want.begin(), combine);
      return want;
    };
    contest(
        "add", 2, [&] { add_into(*out_, *x_, weight); },
        [&] { return with_weight([](double a, double b) { return a + b; }); });
    contest(
        "swiglu", 2, [&] { swiglu_into(*out_, *x_, weight); },
        [&] { return with_weight([](double a, double b) { return a / (1 + std::exp(-a)) * b; }); });
  }

  /// Each is checked against the same call on the host, in double. A part of each result is enough.
  void formulas() {
    const auto contest = [&](const char* name, double passes, const auto& result_of,
                             const auto& run) {
      if (!prepare(name)) return;
      const Tensor out = result_of(*out_);
      compete(
          name, passes, [&] { run(out, *x_); },
          [&] {
            const auto want = quoin::empty<double>(out.shape());
            if (!exact_) exact_ = x_->to(quoin::Cpu()).template as<double>();
            run(want, *exact_);
            const auto part = [](const auto& x) {
              return x.reshape({-1}).slice(0, 0, x.size(), 1 + x.size() / 100003);
            };
            return relative_error(values_of(part(out)), part(want).to_vector());
          });
    };
    const auto whole = [](const auto& x) { return x; };
    const auto first = [](std::int64_t count) {
      return [count](const auto& x) { return x.reshape({-1}).slice(0, 0, count); };
    };
    const auto third = [&](const auto& x, std::int64_t i) {
      return x.slice(0, i * (rows_ / 3), (i + 1) * (rows_ / 3));
    };
    const auto triples = [&](const auto& x) {
      return first(rows_ * columns / 24 * 24)(x).reshape({-1, 3});
    };
    contest("formula/exp", 2, whole, [](const auto& out, const auto& x) { exp_into(out, x); });
    contest(
        "formula/fuse", 4.0 / 3, [&](const auto& x) { return third(x, 0); },
        [&](const auto& out, const auto& x) {
          fuse_into(
              out,
              [](auto a, auto b, auto c) { return a * sigmoid(b) + (c - 0.5) * (a + b) / 3 - c; },
              third(x, 0), third(x, 1), third(x, 2));
        });
    contest("formula/sum/rows", 1, first(rows_),
            [](const auto& out, const auto& x) { sum_into(out, x, {.axes = {1}}); });
    contest("formula/amax/rows", 1, first(rows_),
            [](const auto& out, const auto& x) { amax_into(out, x, {.axes = {1}}); });
    contest("formula/layer_norm", 2, whole, [](const auto& out, const auto& x) {
      layer_norm_into(out, x, x.select(0, 0), x.select(0, 1));
    });
    contest("awkward/layer_norm/whole", 2, whole,
            [](const auto& out, const auto& x) { layer_norm_into(out, x, {.axis = 0}); });
    contest("awkward/layer_norm/fours", 2, whole, [](const auto& out, const auto& x) {
      layer_norm_into(out.reshape({-1, 4}), x.reshape({-1, 4}));
    });
    contest("awkward/triples", 2, triples,
            [&](const auto& out, const auto& x) { add_into(out, triples(x), first(3)(x)); });
    contest(
        "awkward/transposed", 2,
        [&](const auto& x) {
          return x.reshape({columns, rows_});
        },
        [](const auto& out, const auto& x) { add_into(out, x.transpose(0, 1), 1); });
    contest("awkward/sum/columns", 1, first(columns),
            [](const auto& out, const auto& x) { sum_into(out, x, {.axes = {0}}); });
    contest(
        "awkward/sum/whole", 1, [&](const auto& x) { return first(1)(x).reshape({}); },
        [](const auto& out, const auto& x) {
          fuse_reduce_into(
              out, quoin::Reduction::mean, {}, [](auto a) { return a * a; }, x);
        });
    contest("awkward/sum/fours", 1.25, first(rows_ * columns / 4),
            [](const auto& out, const auto& x) {
              sum_into(out, x.reshape({-1, 4}), {.axes = {1}});
            });
  }

  /// as() and contiguous() also allocate, so these two time the pass that they make.
  template <class To>
  void copy_pass(const std::string& name, const quoin::Tensor<To, Backend>& to,
                 const Tensor& from) {
    using namespace quoin::detail;
    compete(
        name, 1 + static_cast<double>(sizeof(To)) / sizeof(T),
        [&] { apply_into<Copy>("as", {}, to, from); },
        [&] {
          return relative_error(values_of(to.slice(0, 4095, 4096)),
                                values_of(from.slice(0, 4095, 4096)));
        });
  }

  void cast() {
    if (sizeof(T) == 2 && prepare("cast/to-float"))
      copy_pass("cast/to-float", quoin::empty<float>(x_->shape(), backend_), *x_);
  }

  void transpose() {
    if (prepare("transpose"))
      copy_pass("transpose", out_->reshape({columns, rows_}), x_->transpose(0, 1));
  }

  const Plan& plan_;
  std::string group_;
  std::int64_t rows_;
  Backend backend_;
  MakeCopy make_copy_;
  std::optional<Tensor> x_;
  std::optional<Tensor> out_;
  std::optional<quoin::Tensor<double>> exact_;
};

}  // namespace bench
