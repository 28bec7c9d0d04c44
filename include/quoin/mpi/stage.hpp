// Pinned host memory, through which a device's bytes reach MPI.
//
// A program that uses only Cpu must not need OpenCL's headers. So the OpenCL side is a template,
// its calls are found when it is instantiated, and its constants are given by number.
#pragma once

#include <cstddef>
#include <memory>

#include "quoin/core/backend.hpp"
#include "quoin/core/overlap.hpp"

#if defined(QUOIN_LOAD_OPENCL)
#include "quoin/opencl/runtime/api.hpp"

extern "C" {
inline QUOIN_DEFINE_OPENCL_CALL(clEnqueueUnmapMemObject, 6, quoin::detail::opencl::call_if_found)
#define QUOIN_LIST_10(item, name) QUOIN_LIST_9(item, name), item(name, 9)
    inline QUOIN_DEFINE_OPENCL_CALL(clEnqueueMapBuffer, 10, quoin::detail::opencl::call_if_found)
}
#endif

namespace quoin::detail::ranks {

/// The numbers from `begin` up to `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return std::max<Index>(end - begin, 0); }
  Range within(Range other) const {
    return {std::clamp(begin, other.begin, other.end), std::clamp(end, other.begin, other.end)};
  }
};

/// Its copies do not block, and take their turn in the backend's queue. Ranges count the bytes of a
/// contiguous view.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual std::byte* data() const = 0;
  /// Copies to `data() + at`.
  virtual void fetch(const View& from, Range bytes, Index at) = 0;
  /// Copies from `data()`. Kernels that are queued later see the result.
  virtual void deliver(const View& to, Range bytes) = 0;
  /// The next copy waits only for the work queued so far, and runs beside what is queued later.
  /// That work must not use a buffer which the copy writes, or write one which it reads.
  virtual void branch() = 0;
  /// Whether the last copy has ended, so that the host may use the bytes. Throws if it failed.
  virtual bool is_idle() = 0;
  virtual void wait() = 0;
};

template <class Device>
class PinnedStage final : public Stage {
 public:
  PinnedStage(const Device& device, Index bytes) : device_(device) {
    constexpr unsigned read_write_on_host = 1U | 16U;  // CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR
    constexpr unsigned map_read_write = 1U | 2U;       // CL_MAP_READ | CL_MAP_WRITE
    std::int32_t code = 0;
    buffer_.reset(
        clCreateBuffer(device.context(), read_write_on_host, to_size(bytes), nullptr, &code));
    check("clCreateBuffer", code);
    data_ = clEnqueueMapBuffer(device.queue(), buffer_.get(), true, map_read_write, 0,
                               to_size(bytes), 0, nullptr, nullptr, &code);
    check("clEnqueueMapBuffer", code);
  }

  PinnedStage(const PinnedStage&) = delete;
  PinnedStage& operator=(const PinnedStage&) = delete;

  ~PinnedStage() override {
    if (side_queue_) clFinish(side_queue_.get());
    clEnqueueUnmapMemObject(device_.queue(), buffer_.get(), data_, 0, nullptr, nullptr);
    clFinish(device_.queue());
  }

  std::byte* data() const override { return static_cast<std::byte*>(data_); }

  void fetch(const View& from, Range bytes, Index at) override {
    enqueue("clEnqueueReadBuffer", [&](Queue queue, auto... events) {
      return clEnqueueReadBuffer(queue, static_cast<Buffer>(from.memory), false,
                                 to_size(first_byte(from) + bytes.begin), to_size(bytes.size()),
                                 data() + at, events...);
    });
  }

  void deliver(const View& to, Range bytes) override {
    const bool is_aside = branch_ != nullptr;
    enqueue("clEnqueueWriteBuffer", [&](Queue queue, auto... events) {
      return clEnqueueWriteBuffer(queue, static_cast<Buffer>(to.memory), false,
                                  to_size(first_byte(to) + bytes.begin), to_size(bytes.size()),
                                  data(), events...);
    });
    if (is_aside) device_.wait_for(copy_.get());
  }

  void branch() override {
    if (!side_queue_) {
      std::int32_t code = 0;
#if defined(__GNUC__)  // a later target than OpenCL 1.2 deprecates it, though every driver has it
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif
      side_queue_.reset(clCreateCommandQueue(device_.context(), device_.device(), 0, &code));
#if defined(__GNUC__)
#pragma GCC diagnostic pop
#endif
      check("clCreateCommandQueue", code);
    }
    branch_.reset(device_.mark());
  }

  bool is_idle() override {
    constexpr unsigned execution_status = 0x11D3;  // CL_EVENT_COMMAND_EXECUTION_STATUS
    std::int32_t status = 0;                       // CL_COMPLETE; more is under way, less an error
    if (copy_)
      check("clGetEventInfo",
            clGetEventInfo(copy_.get(), execution_status, sizeof status, &status, nullptr));
    if (status <= 0) wait();
    return status <= 0;
  }

  void wait() override {
    if (Event copy = copy_.get()) check("clWaitForEvents", clWaitForEvents(1, &copy));
    copy_.reset();
  }

 private:
  using Queue = decltype(std::declval<Device>().queue());
  using Event = decltype(std::declval<Device>().mark());
  using Buffer = decltype(clCreateBuffer(std::declval<Device>().context(), 0, 0, nullptr, nullptr));

  struct Release {
    void operator()(Queue queue) const { clReleaseCommandQueue(queue); }
    void operator()(Event event) const { clReleaseEvent(event); }
    void operator()(Buffer buffer) const { clReleaseMemObject(buffer); }
  };
  template <class Handle>
  using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

  void check(const char* call, std::int32_t code) const {
    if (code != 0) throw DeviceError(message("on ", device_.name(), ", ", call, " gave ", code));
  }

  /// `copy` takes the queue, and the three last arguments of an OpenCL command.
  template <class Copy>
  void enqueue(const char* call, const Copy& copy) {
    const Owned<Event> start = std::move(branch_);
    Queue queue = start ? side_queue_.get() : device_.queue();
    Event after = start.get();
    Event done = nullptr;
    check(call, copy(queue, start ? 1U : 0U, start ? &after : nullptr, &done));
    copy_.reset(done);
    check("clFlush", clFlush(queue));
  }

  Device device_;
  Owned<Buffer> buffer_;
  void* data_ = nullptr;
  Owned<Queue> side_queue_;
  Owned<Event> branch_;
  Owned<Event> copy_;
};

/// Null for a backend whose tensors are on the host.
template <class Backend>
std::unique_ptr<Stage> make_stage(const Backend& backend, Index bytes) {
  if constexpr (Memory<Backend>::is_host) {
    return nullptr;
  } else if constexpr (requires { backend.opencl(); }) {
    const auto device = backend.opencl();
    return device ? make_stage(*device, bytes) : nullptr;
  } else {
    return std::make_unique<PinnedStage<Backend>>(backend, bytes);
  }
}

}  // namespace quoin::detail::ranks
