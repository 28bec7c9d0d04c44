// One call of a BLAS routine, and a library that can be timed on it.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "../harness.hpp"

namespace bench {

// clang-format off
enum class Routine {
  copy, scal, axpy, swap, dot, nrm2, asum, iamax,
  gemv, symv, trmv, trsv, ger, syr, syr2,
  gemm, symm, syrk, syr2k, trmm, trsm,
};
// clang-format on

inline bool gives_number(Routine routine) {
  return routine >= Routine::dot && routine <= Routine::iamax;
}

/// The operands are `a`, b and c, of which c is the result. Matrices are n by n and column-major; a
/// triangle is the lower one, on the left. Level 1 reads b, and level 2 takes its vectors from b.
struct Job {
  Routine routine;
  bool is_double;
  int n;
  bool transposes;
};

/// Small enough that thousands of runs in place neither overflow nor vanish. Products have 1.
inline constexpr double update_alpha = 0x1p-7;

/// Three buffers, which the libraries that use one kind of memory share.
class Buffers {
 public:
  enum Which : std::size_t { a, b, c };

  virtual ~Buffers() = default;
  virtual void* handle(Which which) const = 0;
  virtual void write(Which which, std::size_t offset, const void* host, std::size_t bytes) = 0;
  virtual void read_result(void* host, std::size_t bytes) = 0;
  virtual void wait() = 0;
};

struct Library {
  std::string name;
  /// Null if it works on quoin's.
  std::unique_ptr<Buffers> (*make_buffers)(std::size_t bytes);
  /// A number goes to the start of c, and an index there as 32 bits, counted from `first_index`.
  void (*run)(const Job& job, void* a, void* b, void* c);
  std::uint32_t first_index = 0;
};

/// The one of two functions that takes T.
template <class T, class Single, class Double>
auto chosen(Single of_float, Double of_double) {
  return std::get < sizeof(T) == sizeof(double) ? 1 : 0 > (std::pair(of_float, of_double));
}

inline std::vector<Library>& blas_peers(bool on_gpu) {
  static std::vector<Library> peers[2];
  return peers[on_gpu ? 1 : 0];
}

}  // namespace bench
