// Checks and retains the queues and buffers that a caller made.
#pragma once

#include <memory>

#include "quoin/core/overlap.hpp"
#include "quoin/opencl/runtime/context.hpp"

namespace quoin::detail::opencl {

QUOIN_COLD inline std::shared_ptr<Context> context_on(cl_command_queue queue) {
  if (queue == nullptr) refuse("OpenCL", "the queue is null");
  const Activity activity{"OpenCL", "the caller's queue"};
  const auto of_queue = [&]<class Value>(cl_uint what, Value /*type*/) {
    return ask_value<Value>(activity, "clGetCommandQueueInfo", clGetCommandQueueInfo, queue, what);
  };
  if ((of_queue(CL_QUEUE_PROPERTIES, cl_command_queue_properties{}) &
       CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    refuse("OpenCL", "the queue is out of order, but quoin needs one that runs commands in order");
  }
  cl_device_id id = of_queue(CL_QUEUE_DEVICE, cl_device_id{});
  const Device device{ask_value<cl_platform_id>(activity, "clGetDeviceInfo", clGetDeviceInfo, id,
                                                CL_DEVICE_PLATFORM),
                      id, read_facts(id)};
  return Context::make(device, Settings::from_environment(),
                       of_queue(CL_QUEUE_CONTEXT, cl_context{}), queue);
}

/// A sub-buffer becomes its parent and an offset, so that two which overlap are seen to.
inline Buffer borrow_buffer(const char* operation, const char* name, Context& context,
                            cl_mem buffer, Layout& layout, ElementType type, bool writes) {
  if (layout.size() == 0) return {};
  const auto fail = [&](const auto&... cause) { refuse(operation, name, cause...); };
  const auto ask = [&]<class Value>(cl_uint what, Value /*type*/) {
    return ask_value<Value>({operation, context.facts().name}, "clGetMemObjectInfo",
                            clGetMemObjectInfo, buffer, what);
  };
  if (buffer == nullptr) fail(" is null");
  if (ask(CL_MEM_TYPE, cl_mem_object_type{}) != CL_MEM_OBJECT_BUFFER)
    fail(" is an image, not a buffer");
  if (ask(CL_MEM_CONTEXT, cl_context{}) != context.handle()) {
    fail(" belongs to another OpenCL context; make the backend from a queue of that one");
  }
  cl_mem_flags flags = ask(CL_MEM_FLAGS, cl_mem_flags{});
  if (writes && (flags & CL_MEM_READ_ONLY) != 0) fail(" is written to, but is CL_MEM_READ_ONLY");
  if (!writes && (flags & CL_MEM_WRITE_ONLY) != 0) fail(" is read, but is CL_MEM_WRITE_ONLY");
  if ((flags & CL_MEM_USE_HOST_PTR) != 0 &&
      reinterpret_cast<std::uintptr_t>(ask(CL_MEM_HOST_PTR, static_cast<void*>(nullptr))) % 16 !=
          0) {
    fail(" uses host memory that does not start on 16 bytes");
  }
  if (layout.offset < 0 || layout.offset > max_elements) fail(" has an offset of ", layout.offset);
  const auto size = static_cast<Index>(ask(CL_MEM_SIZE, std::size_t{}));
  const ByteSpan span = byte_span({buffer, layout, type, &context});
  if (span.begin < 0 || span.end > size) {
    fail(" needs bytes ", span.begin, " to ", span.end, ", but its buffer has ", size);
  }
  if (cl_mem parent = ask(CL_MEM_ASSOCIATED_MEMOBJECT, cl_mem{}); parent != nullptr) {
    layout.offset += static_cast<Index>(ask(CL_MEM_OFFSET, std::size_t{})) / bytes_of(type);
    buffer = parent;
    flags = ask(CL_MEM_FLAGS, cl_mem_flags{});
  }
  struct Lease {
    std::shared_ptr<Context> context;
    cl::Buffer buffer;
    bool is_write_only = false;
    bool was_suspect = false;  // and so is another tensor's too
    ~Lease() {
      context->pool().note_release_elsewhere();
      if (context->is_abandoned()) {
        buffer() = nullptr;
        return;
      }
      if (!was_suspect) context->suspects().forget(buffer());
      if (!is_write_only) return;
      const auto lock = context->lock();
      context->write_only_buffers.erase(context->write_only_buffers.find(buffer()));
    }
  };
  const auto lease = std::make_shared<Lease>();
  lease->context = context.shared_from_this();
  lease->buffer = cl::Buffer(buffer, true);
  lease->was_suspect = context.suspects().has(buffer);
  if ((flags & CL_MEM_WRITE_ONLY) != 0) {
    const auto lock = context.lock();
    context.write_only_buffers.insert(buffer);
    lease->is_write_only = true;
  }
  return {lease, buffer};
}

}  // namespace quoin::detail::opencl
