// quoin's side of sweep.py. A request's numbers are lists, each after its length: the operation's
// settings, and then the shape, the strides and the offset of each operand.
#include <quoin/quoin.hpp>

#include "serve.hpp"

using namespace quoin;

namespace {

template <class T>
using Array = Tensor<T, AnyBackend>;

std::vector<std::vector<std::int64_t>> lists_in(const std::vector<std::int64_t>& numbers) {
  std::vector<std::vector<std::int64_t>> lists;
  for (std::size_t at = 0; at < numbers.size();) {
    std::vector<std::int64_t>& list = lists.emplace_back();
    for (std::int64_t left = numbers[at++]; left > 0; --left) list.push_back(numbers.at(at++));
  }
  return lists;
}

/// Both sides repeat one table of random values, so that no large operand passes between them.
template <class T>
Array<T> operand(const Array<float>& table, const detail::Layout& layout) {
  std::int64_t last = layout.offset;
  for (int axis = 0; axis < layout.rank(); ++axis)
    last += (layout.extent(axis) - 1) * layout.stride(axis);
  return detail::Access::with_layout(
      table.as<T>().broadcast_to({last / table.size() + 1, table.size()}).clone(), layout);
}

/// Leaves evenly spaced elements of the result, for sweep.py to check.
template <class T>
QUOIN_NOINLINE void save_sample(const bench::Request& request, const Array<T>& result) {
  const Array<T> all = result.contiguous().reshape({result.size()});
  save_npy(
      request.folder / "out.npy",
      all.slice(0, 0, all.size(), all.size() / 30011 | 1).clone().to(Cpu()).template as<double>());
}

template <class T>
bench::Call prepare(const bench::Request& request) {
  const auto lists = lists_in(request.numbers);
  const std::vector<std::int64_t>& n = lists.at(0);
  const Array<float> tables = load_npy<float>(request.folder / "tables.npy", request.backend);
  const auto in = [&]<class Element = T>(std::size_t slot, const Array<float>& table) {
    return operand<Element>(
        table, {lists.at(3 * slot + 1), lists.at(3 * slot + 2), lists.at(3 * slot + 3).at(0)});
  };
  const auto real = [&](std::size_t slot) {
    return in(slot, tables.select(0, static_cast<std::int64_t>(slot)));
  };
  const auto below = [&](std::size_t slot, std::int64_t end) {
    return in.template operator()<std::int64_t>(slot, floor(abs(tables.select(0, 1)) * (end - 1)));
  };
  const auto call = [&](const auto& work) -> bench::Call {
    save_sample(request, work());
    return work;
  };
  const std::string& name = request.name;
  const Array<T> x = real(0);
  const std::int64_t axis = n.empty() ? -1 : n[0];

  if (name == "copy") return call([=] { return x.clone(); });
  if (name == "cast")
    return call([=] { return x.template as<std::conditional_t<sizeof(T) == 4, half, float>>(); });
  if (name == "exp") return call([=] { return exp(x); });
  if (name == "tanh") return call([=] { return tanh(x); });
  if (name == "gelu") return call([=] { return gelu(x); });
  if (name == "sum") return call([=] { return sum(x, {.axes = n}); });
  if (name == "amax") return call([=] { return amax(x, {.axes = n}); });
  if (name == "variance") return call([=] { return variance(x, {.axes = n}); });
  if (name == "logsumexp") return call([=] { return logsumexp(x, {.axes = n}); });
  if (name == "l2norm") return call([=] { return l2norm(x, {.axes = n}); });
  if (name == "l2_normalize") return call([=] { return l2_normalize(x, {.axis = axis}); });
  if (name == "softmax") return call([=] { return softmax(x, {.axis = axis}); });
  if (name == "log_softmax") return call([=] { return log_softmax(x, {.axis = axis}); });
  if (name == "argmax") return call([=] { return argmax(x, {.axis = axis}); });
  if (name == "argmin") return call([=] { return argmin(x, {.axis = axis}); });
  if (name == "cumsum") return call([=] { return cumsum(x, {.axis = axis}); });
  if (name == "sort") return call([=] { return sort(x, {.axis = axis}).values; });
  if (name == "top_k") return call([=] { return top_k(x, n.at(1), {.axis = axis}).values; });
  if (name == "flip") return call([=] { return flip(x, axis); });
  if (name == "triu") return call([=] { return triu(x); });
  if (name == "pad") return call([=] { return pad(x, {.before = n, .after = n}); });
  if (name == "max_pool") return call([=] { return max_pool(x, {{n.at(0)}, {n.at(1)}}); });
  if (name == "average_pool") return call([=] { return average_pool(x, {{n.at(0)}, {n.at(1)}}); });

  if (name == "gather" || name == "take_along_axis" || name == "scatter") {
    const Array<std::int64_t> places = below(1, x.shape()[static_cast<int>(axis)]);
    if (name == "gather") return call([=] { return gather(x, places, {.axis = axis}); });
    if (name != "scatter") return call([=] { return take_along_axis(x, places, {.axis = axis}); });
    return call([=, values = real(2)] {
      Array<T> out = x.clone();
      scatter_into(out, places, values, {.axis = axis, .add = true});
      return out;
    });
  }

  const Array<T> y = real(1);
  if (name == "add") return call([=] { return x + y; });
  if (name == "swiglu") return call([=] { return swiglu(x, y); });
  if (name == "where") return call([=] { return where(x < y, x, y); });
  if (name == "concat") return call([=] { return concat({x, y}, axis); });
  if (name == "rms_norm") return call([=] { return rms_norm(x, y, {.axis = axis}); });
  if (name == "gemm") return call([=] { return gemm(x, y); });
  if (name == "conv") {
    const ConvOptions options{.stride = {n.at(0)}, .padding = {n.at(1)}, .groups = n.at(2)};
    return call([=] { return conv(x, y, options); });
  }

  const Array<T> z = real(2);
  if (name == "layer_norm") return call([=] { return layer_norm(x, y, z, {.axis = axis}); });
  if (name == "group_norm") return call([=] { return group_norm(x, n.at(0), y, z); });
  if (name == "rotary") return call([=] { return rotary_embedding(x, y, z); });
  if (name == "linear") return call([=] { return linear(x, y, z); });
  if (name != "attention") throw InvalidArgument("there is no operation " + name);
  const AttentionOptions options{.causal = n.at(0) != 0, .window = n.at(1)};
  if (n.at(2) == 0) return call([=] { return attention(x, y, z, options); });
  const std::int64_t keys = y.shape()[2];
  const auto places = arange<std::int64_t>(0, static_cast<double>(keys), 1, request.backend);
  const Array<bool> is_token = places <= below(3, keys - keys / 4) + keys / 4;
  return call([=] { return attention(x, y, z, is_token, options); });
}

bench::Call prepare_any(const bench::Request& request) {
  if (request.type == "float32") return prepare<float>(request);
  if (request.type == "float64") return prepare<double>(request);
  if (request.type == "float16") return prepare<half>(request);
  if (request.type == "bfloat16") return prepare<bfloat16>(request);
  throw InvalidArgument("there is no type " + request.type);
}

}  // namespace

int main(int count, char** arguments) {
  return bench::serve<prepare_any>("sweep", count, arguments);
}
