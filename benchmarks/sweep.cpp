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
QUOIN_NOINLINE Array<T> operand(const Array<float>& table, const detail::Layout& layout) {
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
struct Operands {
  using Other = std::conditional_t<sizeof(T) == 4, half, float>;

  std::vector<std::int64_t> n;  ///< The settings.
  std::int64_t axis = 0;
  Array<T> x, y, z, out;
  Array<Other> cast;
  Array<std::int64_t> places, found;
  Array<bool> mask;
};

// The first call makes the result, and later ones write into it.
#define CALL(function, result, ...)                              \
  (s.result.size() == 0 ? void(s.result = function(__VA_ARGS__)) \
                        : function##_into(s.result, __VA_ARGS__))
#define NAMED(wanted, ...) \
  if (name == #wanted) return [](Operands<T>& s) { __VA_ARGS__; }
#define PLAIN(function, ...) NAMED(function, CALL(function, out, __VA_ARGS__))

template <class T>
auto operation_named(const std::string& name) -> void (*)(Operands<T>&) {
  NAMED(copy, s.out.size() == 0 ? void(s.out = s.x.clone()) : s.out.copy_from(s.x));
  NAMED(cast, s.cast = s.x.template as<typename Operands<T>::Other>());
  PLAIN(exp, s.x);
  PLAIN(tanh, s.x);
  PLAIN(gelu, s.x);
  PLAIN(add, s.x, s.y);
  PLAIN(swiglu, s.x, s.y);
  PLAIN(where, s.x < s.y, s.x, s.y);
  PLAIN(triu, s.x);
  PLAIN(pad, s.x, {.before = s.n, .after = s.n});
  PLAIN(sum, s.x, {.axes = s.n});
  PLAIN(amax, s.x, {.axes = s.n});
  PLAIN(variance, s.x, {.axes = s.n});
  PLAIN(logsumexp, s.x, {.axes = s.n});
  PLAIN(l2norm, s.x, {.axes = s.n});
  PLAIN(l2_normalize, s.x, {.axis = s.axis});
  PLAIN(softmax, s.x, {.axis = s.axis});
  PLAIN(log_softmax, s.x, {.axis = s.axis});
  NAMED(argmax, CALL(argmax, found, s.x, {.axis = s.axis}));
  NAMED(argmin, CALL(argmin, found, s.x, {.axis = s.axis}));
  PLAIN(rms_norm, s.x, s.y, {.axis = s.axis});
  PLAIN(layer_norm, s.x, s.y, s.z, {.axis = s.axis});
  PLAIN(group_norm, s.x, s.n[0], s.y, s.z);
  PLAIN(cumsum, s.x, {.axis = s.axis});
  NAMED(sort, s.out = sort(s.x, {.axis = s.axis}).values);
  NAMED(top_k, s.out = top_k(s.x, s.n.at(1), {.axis = s.axis}).values);
  PLAIN(flip, s.x, s.axis);
  PLAIN(concat, {s.x, s.y}, s.axis);
  PLAIN(gather, s.x, s.places, {.axis = s.axis});
  PLAIN(take_along_axis, s.x, s.places, {.axis = s.axis});
  NAMED(scatter, scatter_into(s.out = s.x.clone(), s.places, s.z, {.axis = s.axis, .add = true}));
  PLAIN(conv, s.x, s.y, {.stride = {s.n.at(0)}, .padding = {s.n.at(1)}, .groups = s.n.at(2)});
  PLAIN(max_pool, s.x, {{s.n.at(0)}, {s.n.at(1)}});
  PLAIN(average_pool, s.x, {{s.n.at(0)}, {s.n.at(1)}});
  NAMED(rotary, CALL(rotary_embedding, out, s.x, s.y, s.z));
  PLAIN(gemm, s.x, s.y);
  PLAIN(linear, s.x, s.y, s.z);
  NAMED(attention, const AttentionOptions options{.causal = s.n.at(0) != 0, .window = s.n.at(1)};
        s.mask.size() == 0 ? CALL(attention, out, s.x, s.y, s.z, options)
                           : CALL(attention, out, s.x, s.y, s.z, s.mask, options));
  throw InvalidArgument("there is no operation " + name);
}

template <class T>
bench::Call prepare(const bench::Request& request) {
  const auto lists = lists_in(request.numbers);
  const Array<float> tables = load_npy<float>(request.folder / "tables.npy", request.backend);
  const auto s = std::make_shared<Operands<T>>();
  s->n = lists.at(0);
  s->axis = s->n.empty() ? -1 : s->n[0];
  const bool is_indexed =
      request.name == "gather" || request.name == "take_along_axis" || request.name == "scatter";
  for (std::size_t slot = 0; slot < lists.size() / 3; ++slot) {
    const detail::Layout layout{lists[3 * slot + 1], lists[3 * slot + 2],
                                lists.at(3 * slot + 3).at(0)};
    const auto below = [&](std::int64_t end) {
      return operand<std::int64_t>(floor(abs(tables.select(0, 1)) * (end - 1)), layout);
    };
    if (slot == 3) {  // the lengths of padded sequences
      const std::int64_t keys = s->y.shape()[2];
      s->mask = arange<std::int64_t>(0, static_cast<double>(keys), 1, request.backend) <=
                below(keys - keys / 4) + keys / 4;
    } else if (slot == 1 && is_indexed) {
      s->places = below(s->x.shape()[s->axis]);
    } else {
      (slot == 0   ? s->x
       : slot == 1 ? s->y
                   : s->z) = operand<T>(tables.select(0, static_cast<std::int64_t>(slot)), layout);
    }
  }
  const auto run = operation_named<T>(request.name);
  run(*s);
  s->found.size() > 0  ? save_sample(request, s->found)
  : s->cast.size() > 0 ? save_sample(request, s->cast)
                       : save_sample(request, s->out);
  return [=] { run(*s); };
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
