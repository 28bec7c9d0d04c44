// One device with its queue, programs and memory.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

#include "quoin/core/view.hpp"
#include "quoin/opencl/exit.hpp"
#include "quoin/opencl/memory_pool.hpp"
#include "quoin/opencl/programs.hpp"

namespace quoin::detail::opencl {

/// A buffer from the pool; get() is its cl_mem. It keeps the context alive.
using Buffer = std::shared_ptr<void>;

inline cl_mem handle_of(void* memory) { return static_cast<cl_mem>(memory); }

constexpr bool needs_fp64(ElementType type) {
  return type == ElementType::float64 || type == ElementType::complex128;
}

/// A kernel's argument of type `real`.
struct RealArgument {
  double value;
  bool is_double;
};

/// Lets an operation be rehearsed: its programs are built and its temporary buffers set aside, but
/// nothing is launched. Run again with the same workspace, it then allocates nothing.
struct Workspace {
  bool only_rehearses = true;
  std::vector<std::pair<Buffer, Index>> buffers;  ///< With their sizes.
};

class Context : public std::enable_shared_from_this<Context> {
 public:
  /// Takes the caller's queue and its context, if given; else makes its own.
  static std::shared_ptr<Context> make(Device device, Settings settings,
                                       cl_context theirs = nullptr,
                                       cl_command_queue their_queue = nullptr) {
    return {new Context(std::move(device), std::move(settings), theirs, their_queue),
            [](const Context* context) {
              if (!context->is_abandoned()) delete context;
            }};
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { drain(); }

  const DeviceFacts& facts() const { return device_.facts; }
  const Settings& settings() const { return settings_; }
  bool is_abandoned() const { return exit_watch_.is_abandoned(); }
  MemoryPool& pool() { return pool_; }
  cl_context handle() const { return context_(); }
  cl_device_id device() const { return device_.id; }
  cl_command_queue queue() const { return queue_(); }

  /// An operation holds this while it uses programs(), state(), launch() or check_at_next_wait().
  /// Its launches are profiled under its name.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock(const char* operation = "") {
    std::unique_lock held(mutex_);
    operation_ = operation;
    return held;
  }

  struct Launched {
    const char* operation;
    const char* kernel;
    cl::Event event;
  };

  /// Those since the last call, if the settings ask for a profile.
  std::vector<Launched> take_launches() {
    const auto held = lock();
    return std::exchange(launches_, {});
  }

  Programs& programs() { return programs_; }

  /// What an operation keeps between calls. T is made from this context, and must not own a Buffer.
  template <class T>
  T& state() {
    static char tag = 0;
    std::shared_ptr<void>& slot = states_[&tag];
    if (!slot) slot = std::make_shared<T>(*this);
    return *static_cast<T*>(slot.get());
  }

  Buffer allocate(Index bytes) {
    if (bytes == 0) return {};
    struct Loan {
      std::shared_ptr<Context> context;
      MemoryPool::Block block;
      ~Loan() {
        if (block.empty()) return;
        if (context->is_abandoned()) {
          block.front().buffer() = nullptr;
        } else {
          context->pool_.give_back(block);
        }
      }
    };
    const auto loan = std::make_shared<Loan>();
    loan->context = shared_from_this();
    loan->block = pool_.take(bytes);
    return {loan, loan->block.front().buffer()};
  }

  /// While it lives, launch() and temporary() answer to a workspace, or to none. Needs the lock.
  class WorkspaceInUse {
   public:
    WorkspaceInUse(Context& context, Workspace* workspace)
        : context_(context), before_(std::exchange(context.workspace_, workspace)) {}
    WorkspaceInUse(const WorkspaceInUse&) = delete;
    WorkspaceInUse& operator=(const WorkspaceInUse&) = delete;
    ~WorkspaceInUse() { context_.workspace_ = before_; }

   private:
    Context& context_;
    Workspace* before_;
  };

  bool only_rehearses() const { return workspace_ != nullptr && workspace_->only_rehearses; }

  /// A buffer for the length of one operation. Needs the lock.
  Buffer temporary(Index bytes) {
    if (workspace_ == nullptr || bytes == 0) return allocate(bytes);
    for (const auto& [buffer, size] : workspace_->buffers) {
      if (size == bytes && buffer.use_count() == 1) return buffer;
    }
    return workspace_->buffers.emplace_back(allocate(bytes), bytes).first;
  }

  /// A buffer outside the pool, which starts as a copy of `host`.
  cl::Buffer lasting_buffer(const void* host, Index bytes) const {
    cl_int code = CL_SUCCESS;
    cl::Buffer buffer(clCreateBuffer(context_(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                     to_size(bytes), const_cast<void*>(host), &code));
    Activity{"allocate", facts().name}.check("clCreateBuffer", code);
    return buffer;
  }

  void require_support(const char* operation, ElementType type) const {
    if (!facts().has_fp64 && needs_fp64(type)) {
      throw DeviceError(Activity{operation, facts().name}.says(
          name_of(type), " is not supported, since the device has no fp64"));
    }
  }

  template <class... Arguments>
  void launch(const Kernel& kernel, Index groups, const Arguments&... arguments) {
    if (only_rehearses()) return;
    cl_uint index = 0;
    (set_argument(kernel, index++, arguments), ...);
    const std::size_t group = to_size(kernel.group);
    const std::size_t items = to_size(groups) * group;
    cl::Event event;
    enqueue(kernel.name, "clEnqueueNDRangeKernel", [&] {
      return clEnqueueNDRangeKernel(queue_(), kernel.handle(), 1, nullptr, &items, &group, 0,
                                    nullptr, settings_.profiles ? &event() : nullptr);
    });
    if (settings_.profiles) launches_.push_back({operation_, kernel.name, std::move(event)});
  }

  void write(cl_mem to, Index offset, const void* host, Index bytes) {
    enqueue("write", "clEnqueueWriteBuffer", [&] {
      return clEnqueueWriteBuffer(queue_(), to, CL_TRUE, to_size(offset), to_size(bytes), host, 0,
                                  nullptr, nullptr);
    });
  }

  void read(cl_mem from, Index offset, void* host, Index bytes) {
    enqueue("read", "clEnqueueReadBuffer", [&] {
      return clEnqueueReadBuffer(queue_(), from, CL_TRUE, to_size(offset), to_size(bytes), host, 0,
                                 nullptr, nullptr);
    });
  }

  void fill(cl_mem to, Index offset, const void* pattern, std::size_t pattern_bytes, Index bytes) {
    enqueue("fill", "clEnqueueFillBuffer", [&] {
      return clEnqueueFillBuffer(queue_(), to, pattern, pattern_bytes, to_size(offset),
                                 to_size(bytes), 0, nullptr, nullptr);
    });
  }

  void finish() { Activity{"synchronize", facts().name}.check("clFinish", clFinish(queue_())); }
  void drain() const noexcept {
    if (!is_abandoned()) clFinish(queue_());
  }

  /// For a fault that only a kernel can see. `check` throws if there was one, and runs at each wait
  /// until null replaces it.
  void check_at_next_wait(void (*check)(Context&)) { pending_check_ = check; }

  void run_pending_check() {
    const auto held = lock();
    if (pending_check_ != nullptr) pending_check_(*this);
  }

 private:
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
    Activity{"OpenCL", facts().name}.check("clCreateContext", code);
    return context;
  }

  cl::CommandQueue make_queue() const {
    cl_int code = CL_SUCCESS;
    QUOIN_BEGIN_OPENCL_1_2
    cl::CommandQueue queue(clCreateCommandQueue(
        context_(), device_.id, settings_.profiles ? CL_QUEUE_PROFILING_ENABLE : 0, &code));
    QUOIN_END_OPENCL_1_2
    Activity{"OpenCL", facts().name}.check("clCreateCommandQueue", code);
    return queue;
  }

  template <class Call>
  void enqueue(const char* what, const char* call_name, const Call& call) {
    Activity{what, facts().name}.check(call_name, pool_.retrying(call));
  }

  template <class Argument>
  void set_argument(const Kernel& kernel, cl_uint index, const Argument& argument) const {
    if constexpr (std::is_same_v<Argument, RealArgument>) {
      argument.is_double ? set_argument(kernel, index, argument.value)
                         : set_argument(kernel, index, static_cast<float>(argument.value));
    } else {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): a cl_mem is passed by its own size
      const cl_int code = clSetKernelArg(kernel.handle(), index, sizeof argument, &argument);
      Activity{kernel.name, facts().name}.check("clSetKernelArg", code);
    }
  }

  Device device_;
  Settings settings_;
  cl::Context context_;
  cl::CommandQueue queue_;
  ExitWatch exit_watch_;
  MemoryPool pool_;
  Programs programs_;
  std::recursive_mutex mutex_;
  std::map<const void*, std::shared_ptr<void>> states_;
  void (*pending_check_)(Context&) = nullptr;
  Workspace* workspace_ = nullptr;
  const char* operation_ = "";
  std::vector<Launched> launches_;
};

}  // namespace quoin::detail::opencl
