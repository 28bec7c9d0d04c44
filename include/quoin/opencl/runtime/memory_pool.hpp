// Keeps freed device buffers for reuse, since a fresh one can cost as much as a large product.
//
// The queue is in order, so a buffer may be handed out again while work on it is still queued.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <list>
#include <mutex>

#include "quoin/opencl/runtime/api.hpp"
#include "quoin/opencl/runtime/device_facts.hpp"

namespace quoin::detail::opencl {

class MemoryPool {
 public:
  /// A list of one, so that handing it back never allocates.
  struct Entry {
    cl::Buffer buffer;
    Index bytes;
  };
  using Block = std::list<Entry>;

  MemoryPool(cl_context context, const DeviceFacts& facts) : context_(context), facts_(facts) {}

  Block take(Index bytes) {
    const Activity activity{"allocate", facts_.name};
    if (bytes > facts_.max_allocation) {
      throw OutOfMemory(activity.says("a buffer of ", bytes,
                                      " bytes is over the device's largest allocation, ",
                                      facts_.max_allocation, " bytes"));
    }
    const Index size = std::min(size_class(bytes), facts_.max_allocation);
    Block block;
    {
      const std::lock_guard lock(mutex_);
      const auto found = std::find_if(idle_.begin(), idle_.end(),
                                      [&](const Entry& entry) { return entry.bytes == size; });
      if (found != idle_.end()) {
        idle_bytes_ -= size;
        block.splice(block.begin(), idle_, found);
        return block;
      }
    }
    cl::Buffer buffer;
    const cl_int code = retrying([&] {
      cl_int result = CL_SUCCESS;
      buffer =
          cl::Buffer(clCreateBuffer(context_, CL_MEM_READ_WRITE, to_size(size), nullptr, &result));
      return result;
    });
    if (code != CL_SUCCESS) activity.fail("clCreateBuffer", code, message(" for ", size, " bytes"));
    ++allocations_;
    block.push_back({std::move(buffer), size});
    return block;
  }

  void give_back(Block& block) noexcept {
    const std::lock_guard lock(mutex_);
    idle_bytes_ += block.front().bytes;
    idle_.splice(idle_.begin(), block);
    shrink_to(facts_.global_bytes / 8);
  }

  /// Makes an OpenCL call; if memory ran out, frees what is idle and makes it once more. Some
  /// drivers allocate a buffer only when a command first uses it.
  cl_int retrying(FunctionRef<cl_int()> call) {
    const cl_int code = call();
    if (code != CL_MEM_OBJECT_ALLOCATION_FAILURE && code != CL_OUT_OF_RESOURCES &&
        code != CL_OUT_OF_HOST_MEMORY) {
      return code;
    }
    {
      const std::lock_guard lock(mutex_);
      shrink_to(0);
    }
    return call();
  }

  Index allocations() const { return allocations_; }
  /// While this stays the same, no handle has come to mean another buffer.
  Index releases() const { return releases_; }
  void note_release_elsewhere() { ++releases_; }

 private:
  static constexpr std::size_t max_idle_buffers = 256;

  /// Sixteen sizes to a doubling, so that at most a sixteenth is wasted.
  static Index size_class(Index bytes) {
    return round_up(bytes,
                    std::max<Index>(512, static_cast<Index>(std::bit_floor(to_size(bytes))) / 16));
  }

  void shrink_to(Index bytes) {
    while (idle_bytes_ > bytes || idle_.size() > max_idle_buffers) {
      ++releases_;
      idle_bytes_ -= idle_.back().bytes;
      idle_.pop_back();
    }
  }

  cl_context context_;
  const DeviceFacts& facts_;
  std::mutex mutex_;
  std::list<Entry> idle_;  // the most recently freed first
  Index idle_bytes_ = 0;
  std::atomic<Index> allocations_{0};
  std::atomic<Index> releases_{0};
};

}  // namespace quoin::detail::opencl
