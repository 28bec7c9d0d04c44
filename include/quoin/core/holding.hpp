// How a tensor holds its storage, which a recording may not have made yet.
#pragma once

#include <memory>

#include "quoin/core/errors.hpp"

namespace quoin::detail {

/// Hears of each operation that is about to write to a storage, which its `memory` identifies.
class Watcher {
 public:
  virtual void before_write(const void* memory) = 0;

 protected:
  ~Watcher() = default;
};

/// The storage of a recorded operation's result.
struct Deferred {
  /// Until the storage is made, a number that no memory has, so that overlap can still be judged.
  void* address = nullptr;
  std::shared_ptr<void> storage = {};
  const void* maker = nullptr;  ///< The recorder that still owes the storage.
  std::size_t number = 0;       ///< Among that recorder's results.
};

struct Holding {
  std::shared_ptr<void> owner = {};  ///< It keeps the next two alive.
  Watcher* watcher = nullptr;
  Deferred* deferred = nullptr;
  bool is_borrowed = false;  ///< Whether the memory can change or go behind quoin's back.

  void* address() const { return deferred != nullptr ? deferred->address : owner.get(); }
};

}  // namespace quoin::detail
