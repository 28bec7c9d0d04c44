// A product for quoin and its peers to compete on, described with no tensor types.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness.hpp"

namespace bench {

enum class Type { f32, f64, f16, bf16, c32, c64 };

inline int bytes_of(Type type) {
  constexpr int sizes[] = {4, 8, 2, 2, 8, 16};
  return sizes[static_cast<int>(type)];
}

/// Row-major and dense. A transposed operand is stored as its transpose.
struct Product {
  Type type;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  std::int64_t batch = 1;
  bool a_transposed = false;
  bool b_transposed = false;
  bool allows_tf32 = false;
  /// Successive runs use successive copies of b, so that it is never in cache.
  int b_copies = 1;
  int threads = 1;
  bool packs_b = false;     ///< Whether quoin packs b beforehand, and also meets itself without.
  const void* a = nullptr;  ///< On the host.
  const void* b = nullptr;
  /// The relative error of a result on the host.
  std::function<double(const void*)> error_of = {};

  std::size_t a_bytes() const { return static_cast<std::size_t>(batch * m * k * bytes_of(type)); }
  std::size_t b_bytes() const { return static_cast<std::size_t>(batch * k * n * bytes_of(type)); }
  std::size_t out_bytes() const { return static_cast<std::size_t>(batch * m * n * bytes_of(type)); }
  std::int64_t a_leading() const { return a_transposed ? m : k; }
  std::int64_t b_leading() const { return b_transposed ? k : n; }
};

/// A library that was found at build time. Its source file adds it to one of the lists below.
struct Peer {
  std::function<std::string()> description;
  /// Nothing, if the library cannot do the product.
  std::function<std::optional<Contestant>(const Product&)> enter;
  std::function<float(const float*, std::int64_t)> norm = {};
};

inline std::vector<Peer>& cpu_peers() {
  static std::vector<Peer> peers;
  return peers;
}

inline std::vector<Peer>& gpu_peers() {
  static std::vector<Peer> peers;
  return peers;
}

}  // namespace bench
