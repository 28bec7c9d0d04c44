// One device with its queue, programs and memory.
#pragma once

#include <list>
#include <set>

#include "quoin/opencl/kernels/revision.hpp"
#include "quoin/opencl/runtime/exit.hpp"
#include "quoin/opencl/runtime/faults.hpp"
#include "quoin/opencl/runtime/memory_pool.hpp"
#include "quoin/opencl/runtime/programs.hpp"

namespace quoin::detail::opencl {

/// A buffer from the pool; get() is its cl_mem. It keeps the context alive.
using Buffer = std::shared_ptr<void>;

inline cl_mem handle_of(void* memory) { return static_cast<cl_mem>(memory); }

class Context final : public DeviceMemory, public std::enable_shared_from_this<Context> {
 public:
  /// Takes the caller's context, and queue, if given; else makes its own.
  QUOIN_COLD static std::shared_ptr<Context> make(Device device, Settings settings,
                                                  cl_context theirs = nullptr,
                                                  cl_command_queue their_queue = nullptr) {
    device.facts.forced_path = settings.gemm_path;
    return {new Context(std::move(device), std::move(settings), theirs, their_queue),
            [](const Context* context) {
              if (!context->is_abandoned()) delete context;
            }};
  }

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  QUOIN_COLD ~Context() { drain_or_leak(staging_); }

  const Device& device() const { return device_; }
  DeviceFacts& facts() { return device_.facts; }
  const Settings& settings() const { return settings_; }
  bool is_abandoned() const { return exit_watch_.is_abandoned(); }
  MemoryPool& pool() { return pool_; }
  Suspects& suspects() { return suspects_; }
  cl_context handle() const { return context_(); }
  cl_command_queue queue() const { return queue_(); }

  /// Guards programs(), state(), the facts' `unusable`, and the public members below.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

  Programs& programs() { return programs_; }

  /// What is kept between calls. T is made from the settings, and must not own a Buffer.
  template <class T>
  T& state() {
    static char tag = 0;
    std::shared_ptr<void>& slot = states_[&tag];
    if (!slot) slot = std::make_shared<T>(settings_);
    return *static_cast<T*>(slot.get());
  }

  struct Launched {
    const char* operation;
    const char* kernel;
    cl::Event event;
  };
  std::vector<Launched> profile;
  std::multiset<const void*> write_only_buffers;
  std::vector<std::shared_ptr<FaultLog>> fault_logs;  ///< The one in use comes last.
  std::map<std::string, Index> checked_calls;         ///< The count of each operation in those.
  bool has_proved_instructions = false;
  bool has_passed_self_check = false;

  QUOIN_NOINLINE Buffer allocate(Index bytes) {
    if (bytes == 0) return {};
    struct Lease {
      std::shared_ptr<Context> context;
      MemoryPool::Block block;
      ~Lease() {
        if (block.empty()) return;
        if (context->is_abandoned()) {
          block.front().buffer() = nullptr;
        } else {
          context->suspects_.forget(block.front().buffer());
          context->pool_.give_back(block);
        }
      }
    };
    const auto lease = std::make_shared<Lease>();
    lease->context = shared_from_this();
    lease->block = pool_.take(bytes);
    return {lease, lease->block.front().buffer()};
  }

  /// A buffer outside the pool, which starts as a copy of `bytes`.
  QUOIN_COLD cl::Buffer lasting_buffer(std::string bytes) {
    cl::Buffer buffer;
    enqueue("allocate", "clCreateBuffer", [&] {
      cl_int code = CL_SUCCESS;
      buffer = cl::Buffer(clCreateBuffer(context_(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                         bytes.size(), bytes.data(), &code));
      return code;
    });
    return buffer;
  }

  QUOIN_NOINLINE void enqueue(const char* what, const char* name, FunctionRef<cl_int()> call) {
    Activity{what, facts().name}.check(name, pool_.retrying(call));
  }

  void write(const View& to, const void* host) override {
    enqueue_write(to, host, nullptr, nullptr);
    suspects_.replace(to, {});
  }

  void read(const View& from, void* host) override {
    enqueue_read(from, host, nullptr);
    free_staging();
    check(from);
  }

  /// Through the host's memory. An event of one context means nothing in another, so the end of the
  /// read calls back, and completes the event that the write waits for.
  void receive(const View& to, const View& from) override {
    auto& source = static_cast<Context&>(*from.device);
    const Activity activity{"copy", facts().name};
    free_staging();
    std::list<Staging> own(1);
    own.front().bytes.reset(new char[size_of(to)]);
    cl_int code = CL_SUCCESS;
    const cl::Event is_staged(clCreateUserEvent(context_(), &code));
    activity.check("clCreateUserEvent", code);
    try {
      cl::Event is_read;
      source.enqueue_read(from, own.front().bytes.get(), &is_read());
      cl::Event for_callback = is_staged;
      activity.check("clSetEventCallback",
                     clSetEventCallback(is_read(), CL_COMPLETE, pass_on, for_callback()));
      for_callback() = nullptr;
      activity.check("clFlush", clFlush(source.queue()));
      enqueue_write(to, own.front().bytes.get(), &is_staged(), &own.front().is_written());
    } catch (...) {
      source.drain_or_leak(own);
      throw;
    }
    const auto held = lock();
    staging_.splice(staging_.end(), own);
    suspects_.replace(to, source.suspects_.causes_of({&from, 1}));
    activity.check("clFlush", clFlush(queue_()));
  }

  void check(const View& view) override {
    const Causes causes = suspects_.causes_of({&view, 1});
    for (const auto& [log, calls] : causes.by_log) log->throw_any(calls, false);
    if (!causes.by_log.empty()) suspects_.prune();
  }

  void drain() const noexcept override {
    if (!is_abandoned()) clFinish(queue_());
  }

  /// Waits for all queued work, and throws if any of it failed.
  void synchronize() {
    Activity{"synchronize", facts().name}.check("clFinish", clFinish(queue_()));
    free_staging();
    const auto held = lock();
    for (const auto& log : fault_logs) log->throw_any(~FaultLog::Calls(), true);
    suspects_.prune();
  }

 private:
  struct Staging {
    std::unique_ptr<char[]> bytes;
    cl::Event is_written;
  };

  Context(Device device, Settings settings, cl_context theirs, cl_command_queue their_queue)
      : device_(std::move(device)),
        settings_(std::move(settings)),
        context_(theirs != nullptr ? cl::Context(theirs, true) : make_context()),
        queue_(their_queue != nullptr ? cl::CommandQueue(their_queue, true) : make_queue()),
        exit_watch_(queue_()),
        pool_(context_(), device_.facts),
        programs_(context_(), device_, settings_) {}

  cl::Context make_context() const {
    const cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device_.platform), 0};
    cl_int code = CL_SUCCESS;
    cl::Context context(clCreateContext(properties, 1, &device_.id, nullptr, nullptr, &code));
    Activity{"OpenCL", device_.facts.name}.check("clCreateContext", code);
    return context;
  }

  cl::CommandQueue make_queue() const {
    cl_int code = CL_SUCCESS;
    QUOIN_BEGIN_OPENCL_1_2
    cl::CommandQueue queue(clCreateCommandQueue(
        context_(), device_.id,
        settings_.profiles || settings_.traces ? CL_QUEUE_PROFILING_ENABLE : 0, &code));
    QUOIN_END_OPENCL_1_2
    Activity{"OpenCL", device_.facts.name}.check("clCreateCommandQueue", code);
    return queue;
  }

  static std::size_t start_of(const View& view) { return to_size(first_byte(view)); }
  static std::size_t size_of(const View& view) {
    return to_size(view.layout.size() * bytes_of(view.type));
  }

  /// These two block unless they are asked for an event.
  void enqueue_read(const View& from, void* host, cl_event* done) {
    enqueue("read", "clEnqueueReadBuffer", [&] {
      return clEnqueueReadBuffer(queue_(), handle_of(from.memory), done == nullptr, start_of(from),
                                 size_of(from), host, 0, nullptr, done);
    });
  }

  void enqueue_write(const View& to, const void* host, const cl_event* after, cl_event* done) {
    enqueue("write", "clEnqueueWriteBuffer", [&] {
      return clEnqueueWriteBuffer(queue_(), handle_of(to.memory), done == nullptr, start_of(to),
                                  size_of(to), host, after != nullptr, after, done);
    });
  }

  /// A driver that cannot be waited for may yet touch the memory.
  void drain_or_leak(std::list<Staging>& staging) const {
    if (clFinish(queue_()) == CL_SUCCESS) return;
    for (Staging& each : staging) static_cast<void>(each.bytes.release());
  }

  static void CL_CALLBACK pass_on(cl_event /*done*/, cl_int status, void* waiting) {
    const cl::Event owned(static_cast<cl_event>(waiting));
    clSetUserEventStatus(owned(), status);
  }

  /// Throws if a copy from another device has failed.
  QUOIN_NOINLINE void free_staging() {
    const auto held = lock();
    const Activity activity{"copy", facts().name};
    while (!staging_.empty()) {
      const auto status =
          ask_value<cl_int>(activity, "clGetEventInfo", clGetEventInfo,
                            staging_.front().is_written(), CL_EVENT_COMMAND_EXECUTION_STATUS);
      if (status > CL_COMPLETE) return;
      staging_.pop_front();
      activity.check("a copy from another device", status);
    }
  }

  Device device_;
  Settings settings_;
  cl::Context context_;
  cl::CommandQueue queue_;
  ExitWatch exit_watch_;
  MemoryPool pool_;
  Programs programs_;
  Suspects suspects_;
  std::recursive_mutex mutex_;
  std::map<const void*, std::shared_ptr<void>> states_;
  std::list<Staging> staging_;
};

QUOIN_COLD inline Device chosen_device(const std::string& wanted = {}, bool require_gpu = false) {
  const DeviceList list = list_devices();
  return list.devices[pick_device(list, wanted.empty() ? environment("QUOIN_DEVICE") : wanted,
                                  require_gpu)];
}

/// Never destroyed, so that static tensors and calls at exit stay safe. The shared libraries of a
/// process all find the same one, if its layout is theirs: the parameters put that in its symbol.
template <std::uint64_t Revision = revision, class StandardLibrary = std::string>
QUOIN_PER_PROCESS Context& default_context() {
  static const auto* const context =
      new std::shared_ptr<Context>(Context::make(chosen_device(), Settings::from_environment()));
  return **context;
}

}  // namespace quoin::detail::opencl
