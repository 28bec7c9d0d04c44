// Cpu: the backend that runs on the host's processors. definitions.hpp has what is only declared
// here.
#pragma once

#include <memory>
#include <string>

#include "quoin/core/copy.hpp"
#include "quoin/problems/attention.hpp"
#include "quoin/problems/blas.hpp"
#include "quoin/problems/formula.hpp"
#include "quoin/problems/gather.hpp"
#include "quoin/problems/linear.hpp"
#include "quoin/problems/norm.hpp"
#include "quoin/problems/rotary.hpp"
#include "quoin/problems/rows.hpp"
#include "quoin/problems/sort.hpp"
#include "quoin/problems/window.hpp"

namespace quoin {

struct CpuOptions {
  int threads = 0;  ///< 0 means as many as the process's affinity and CPU quota allow.
};

class Cpu;

namespace detail::cpu {
struct Context;
Context& context_of(const Cpu& backend);
}  // namespace detail::cpu

/// A cheap handle. Default-constructed ones share a context; options make a new one.
class Cpu {
 public:
  Cpu();
  explicit Cpu(const CpuOptions& options);

  // Declared so that a move copies, and no handle is ever empty.
  Cpu(const Cpu&) = default;
  Cpu& operator=(const Cpu&) = default;
  ~Cpu() = default;

  /// For example "CPU (avx2, 8 threads)".
  std::string name() const;

  /// Outside `lazily`, every call on the CPU is finished when it returns.
  void synchronize() const { detail::run_pending(); }

 private:
  friend detail::cpu::Context& detail::cpu::context_of(const Cpu& backend);

  std::shared_ptr<detail::cpu::Context> context_;
};

namespace detail {

namespace cpu {

inline Context& context_of(const Cpu& backend) { return *backend.context_; }

/// Contiguous elements of any type.
struct CopyRun {
  void* to;
  const void* from;
  Index count;
  bool streams;
};

/// A real type converts on vectors, to and from float.
template <class T>
void to_floats(const Context& context, float* to, const T* from, Index count, bool streams);
template <class T>
void from_floats(const Context& context, T* to, const float* from, Index count, bool streams);

template <class To, class From>
void cast_through_floats(const Context& context, const CopyRun& run) {
  constexpr Index block = 256;
  for (Index at = 0; at < run.count; at += block) {
    float staged[block];
    const Index count = std::min(run.count - at, Index{block});
    to_floats(context, staged, static_cast<const From*>(run.from) + at, count, false);
    from_floats(context, static_cast<To*>(run.to) + at, staged, count, run.streams);
  }
}

template <class To, class From>
void cast_run(const Context& context, const CopyRun& run) {
  To* const to = static_cast<To*>(run.to);
  const From* const from = static_cast<const From*>(run.from);
  if constexpr (OneOf<To, float> && Real<From>) {
    to_floats(context, to, from, run.count, run.streams);
  } else if constexpr (OneOf<From, float> && Real<To>) {
    from_floats(context, to, from, run.count, run.streams);
  } else if constexpr ((Narrow<To> || OneOf<To, double>)&&Narrow<From>) {
    cast_through_floats<To, From>(context, run);
  } else {
    for (Index i = 0; i < run.count; ++i) to[i] = convert<To>(from[i]);
  }
}

/// The rows of `to` are contiguous, and so are the columns of `from`. Each has an offset of its
/// own, and there are at least 8 of both.
struct Transposition {
  void* to;
  const Index* row_offsets;
  const void* from;
  const Index* column_offsets;
  Index rows;
  Index columns;
};

/// Elements are only moved.
template <int Bytes>
void transpose_tile(const Context& context, const Transposition& tile);

using Convert = void (*)(const Context&, const CopyRun&);
using Transpose = void (*)(const Context&, const Transposition&);

struct CopyKernels {
  Convert cast;  ///< Null where the types are the same.
  Transpose transpose;
};

void copy(Context& context, Copies copies, CopyKernels kernels);
void fill(Context& context, const View& to, const void* value);

// Each instantiates only the kernels of its own type. compiled/ lists them for every type.
template <class T>
void run(Context& context, const GemmProblem& problem, Types<T> types);
template <class T>
void run(Context& context, const GemmProblem& problem, Types<T, Packed> types);
template <class T>
void run(Context& context, const GemmList& list, Types<T> types);
template <class T>
void run(Context& context, const AttentionProblem& p, Types<T> types);
template <class T>
void run(Context& context, const FormulaProblem& p, Types<T> types);
template <class T>
void run(Context& context, const NormProblem& problem, Types<T> types);
template <class T>
void run(Context& context, const RotaryProblem& problem, Types<T> types);
template <class T>
void run(Context& context, const RowProblem& p, Types<T> types);
template <class T>
bool try_run(Context& context, const StandardizeProblem& p, Types<T> types);
template <class T>
void run(Context& context, const ConvProblem& p, Types<T> types);
template <class T>
void run(Context& context, const WindowProblem& p, Types<T> types);
template <class T>
void run(Context& context, const SortProblem& p, Types<T> types);
template <class T>
void run(Context& context, const ScatterProblem& p, Types<T> types);
void run(Context& context, const GatherProblem& p, AnyTypes types);

// quantized.hpp brings the definitions of these.
template <class T>
void run(Context& context, const LinearProblem& p, Types<T, Quantized> types);
template <class T>
void run(Context& context, const DecodeProblem& p, Types<T> types);
void run(Context& context, const RepackProblem& p);

// blas.hpp brings the definitions of these.
template <class T>
void run(Context& context, const MatrixVectorProblem& p, Types<T> types);
template <class T>
void run(Context& context, const RankUpdateProblem& p, Types<T> types);
template <class T>
void run(Context& context, const ExtremeProblem& p, Types<T> types);
template <class T>
void run(Context& context, const ExpandProblem& p, Types<T> types);
template <class T>
void run(Context& context, const MergeProblem& p, Types<T> types);
template <class T>
void run(Context& context, const SolveProblem& p, Types<T> types);

template <class To, class From>
void run(Context& context, Copies copies, Types<To, From> /*types*/) {
  CopyKernels kernels{nullptr, transpose_tile<sizeof(From)>};
  if constexpr (!std::is_same_v<To, From>) kernels.cast = cast_run<To, From>;
  copy(context, copies, kernels);
}

}  // namespace cpu

template <class Problem, class... T>
void submit(const Cpu& backend, const Problem& problem, Types<T...> types, const Call& /*call*/) {
  cpu::run(cpu::context_of(backend), problem, types);
}

template <class T>
bool try_submit(const Cpu& backend, const StandardizeProblem& problem, Types<T> types,
                const Call& /*call*/) {
  return cpu::try_run(cpu::context_of(backend), problem, types);
}

template <class T>
PreparedGemm prepare(const Cpu& backend, const GemmProblem& problem, Types<T> types);
template <class T>
PackedForm packed_form(const Cpu& backend, Side side, Index lines, Types<T> types);

template <>
struct Memory<Cpu> {
  static constexpr bool is_host = true;

  /// The default backend, without the cost or the errors of opening it.
  static Cpu unopened() { return {}; }
  static DeviceMemory* device(const Cpu& /*backend*/) { return nullptr; }
  static const void* context(const Cpu& backend) { return &cpu::context_of(backend); }
  /// The channels that an unfolded image's pixels are padded to a multiple of.
  static Index channel_unit(ElementType /*type*/) { return 1; }
  static std::shared_ptr<void> allocate(const Cpu& backend, Index bytes);

  /// Returns storage that is the caller's memory: here an address, and on a device a handle.
  static std::shared_ptr<void> borrow(const char* operation, const char* name,
                                      const Cpu& /*backend*/, const void* data, Layout& layout,
                                      ElementType /*type*/, bool /*writes*/) {
    if (data == nullptr && layout.size() > 0)
      refuse(operation, name, " is null, but has shape ", layout.shape);
    return {std::shared_ptr<void>(), const_cast<void*>(data)};
  }

  /// The view is contiguous.
  static void fill(const Cpu& backend, const View& to, const void* value) {
    cpu::fill(cpu::context_of(backend), to, value);
  }
};

}  // namespace detail
}  // namespace quoin
