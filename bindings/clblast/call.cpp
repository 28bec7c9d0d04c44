#include "call.hpp"

#include <cstdio>
#include <mutex>

#include "quoin/core/recent.hpp"

namespace quoin::clblast_api {
namespace {

/// An OpenCL error that CLBlast would hand on as its status.
struct QueueError {
  cl_int code;
};

void check(cl_int code) {
  if (code != CL_SUCCESS) throw QueueError{code};
}

template <class Value>
Value ask_queue(cl_command_queue queue, cl_uint what) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is read by its own size
  check(clGetCommandQueueInfo(queue, what, sizeof value, &value, nullptr));
  return value;
}

/// A caller's queue, retained so that its handle cannot come to mean another.
struct ServedQueue {
  cl::CommandQueue callers;
  OpenCL backend;
};

/// Quoin needs commands to run in order, so it shadows a queue that does not with one that does.
ServedQueue serve(cl_command_queue queue) {
  const auto properties = ask_queue<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES);
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0)
    return {cl::CommandQueue(queue, true), OpenCL(queue)};
  cl_int code = CL_SUCCESS;
  QUOIN_BEGIN_OPENCL_1_2
  const cl::CommandQueue shadow(
      clCreateCommandQueue(ask_queue<cl_context>(queue, CL_QUEUE_CONTEXT),
                           ask_queue<cl_device_id>(queue, CL_QUEUE_DEVICE), 0, &code));
  QUOIN_END_OPENCL_1_2
  check(code);
  return {cl::CommandQueue(queue, true), OpenCL(shadow())};
}

/// CLBlast's interface has no handle to end, so the queues used most recently are kept.
struct ServedQueues {
  std::mutex mutex;
  detail::RecentValues<cl_command_queue, ServedQueue, 32> recent;
};

ServedQueues& served_queues() {
  static auto* const queues = new ServedQueues();  // a driver may be gone before statics are
  return *queues;
}

OpenCL backend_for(cl_command_queue queue) {
  ServedQueues& queues = served_queues();
  const std::lock_guard lock(queues.mutex);
  return queues.recent.get(queue, [&] { return serve(queue); }).backend;
}

StatusCode status_of(const Operand& operand, std::size_t element_bytes) {
  if (operand.step < operand.length) return operand.blame.bad_step;
  std::size_t bytes = 0;
  if (operand.buffer == nullptr ||
      clGetMemObjectInfo(operand.buffer, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr) != CL_SUCCESS)
    return operand.blame.bad_buffer;
  std::size_t room = bytes / (operand.element_bytes != 0 ? operand.element_bytes : element_bytes);
  const auto takes = [&](std::size_t count, std::size_t each) {
    if (each != 0 && count > room / each) return false;
    room -= count * each;
    return true;
  };
  const bool fits = takes(1, operand.offset) && takes(1, operand.length) &&
                    takes(operand.lines - 1, operand.step) &&
                    takes(operand.members - 1, operand.stride);
  return fits ? StatusCode::kSuccess : operand.blame.small_buffer;
}

void run_on(cl_command_queue queue, const OpenCL& backend, cl_event* event,
            detail::FunctionRef<void(const OpenCL&)> work) {
  if (backend.queue() == queue) {
    work(backend);
    if (event != nullptr) *event = backend.mark();
    return;
  }
  cl::Event before;
  check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &before()));
  check(clFlush(queue));
  backend.wait_for(before());
  work(backend);
  const cl::Event done(backend.mark());
  check(clEnqueueBarrierWithWaitList(queue, 1, &done(), event));
}

/// A status has no room for the cause, so that is printed, as CLBlast does.
StatusCode status_of_exception() noexcept {
  const auto reported = [](const std::exception& error, StatusCode status) {
    std::fprintf(stderr, "quoin: %s\n", error.what());
    return status;
  };
  try {
    throw;
  } catch (const QueueError& error) {
    return static_cast<StatusCode>(error.code);
  } catch (const InvalidArgument& error) {
    return reported(error, StatusCode::kInvalidValue);
  } catch (const OutOfMemory& error) {
    return reported(error, StatusCode::kTempBufferAllocFailure);
  } catch (const std::bad_alloc& error) {
    return reported(error, StatusCode::kOpenCLOutOfHostMemory);
  } catch (const std::exception& error) {
    return reported(error, StatusCode::kUnknownError);
  } catch (...) {
    return StatusCode::kUnexpectedError;
  }
}

}  // namespace

StatusCode call(detail::ElementType type, std::initializer_list<Operand> operands,
                cl_command_queue* queue, cl_event* event,
                detail::FunctionRef<void(const OpenCL&)> work) noexcept try {
  if (queue == nullptr || *queue == nullptr) return StatusCode::kInvalidCommandQueue;
  const OpenCL backend = backend_for(*queue);
  if (detail::part_of(type) == detail::ElementType::float64 && !backend.has_fp64())
    return StatusCode::kNoDoublePrecision;
  for (const Operand& operand : operands) {
    if (operand.lines == 0 || operand.length == 0) return StatusCode::kInvalidDimension;
  }
  for (const Operand& operand : operands) {
    const StatusCode status = status_of(operand, detail::to_size(detail::bytes_of(type)));
    if (status != StatusCode::kSuccess) return status;
  }
  run_on(*queue, backend, event, work);
  return StatusCode::kSuccess;
} catch (...) {
  return status_of_exception();
}

StatusCode forget_queues() noexcept try {
  ServedQueues& queues = served_queues();
  const std::lock_guard lock(queues.mutex);
  queues.recent = {};
  return StatusCode::kSuccess;
} catch (...) {
  return status_of_exception();
}

}  // namespace quoin::clblast_api
