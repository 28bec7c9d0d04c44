// OpenCL's calls, linked or loaded at run time, and their error codes as exceptions.
//
// CLHPP is used only to own handles. Its calls either throw or do not, as each consumer chooses,
// and two choices in one program would collide; so quoin calls the C API and checks the codes.
#pragma once

#include <string>
#include <string_view>

#include "quoin/core/errors.hpp"
#include "quoin/core/function_ref.hpp"
#include "quoin/opencl/runtime/khronos.hpp"

#if defined(QUOIN_LOAD_OPENCL)
#include "quoin/opencl/runtime/calls.hpp"

#define QUOIN_LOADED_CALL(name, count) \
  inline QUOIN_DEFINE_OPENCL_CALL(name, count, quoin::detail::opencl::call_if_found)
QUOIN_BEGIN_OPENCL_1_2
extern "C" {
QUOIN_OPENCL_CALLS(QUOIN_LOADED_CALL)
}
QUOIN_END_OPENCL_1_2
#undef QUOIN_LOADED_CALL
#endif

namespace quoin::detail::opencl {

#define QUOIN_CODE(name) \
  if (code == CL_##name) return "CL_" #name;

// clang-format off
QUOIN_COLD inline const char* code_name(cl_int code) {
  QUOIN_CODE(DEVICE_NOT_FOUND) QUOIN_CODE(DEVICE_NOT_AVAILABLE) QUOIN_CODE(COMPILER_NOT_AVAILABLE)
  QUOIN_CODE(MEM_OBJECT_ALLOCATION_FAILURE) QUOIN_CODE(OUT_OF_RESOURCES) QUOIN_CODE(OUT_OF_HOST_MEMORY)
  QUOIN_CODE(BUILD_PROGRAM_FAILURE) QUOIN_CODE(EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
  QUOIN_CODE(INVALID_VALUE) QUOIN_CODE(INVALID_PLATFORM) QUOIN_CODE(INVALID_DEVICE)
  QUOIN_CODE(INVALID_CONTEXT) QUOIN_CODE(INVALID_QUEUE_PROPERTIES) QUOIN_CODE(INVALID_COMMAND_QUEUE)
  QUOIN_CODE(INVALID_MEM_OBJECT) QUOIN_CODE(INVALID_BINARY) QUOIN_CODE(INVALID_BUILD_OPTIONS)
  QUOIN_CODE(INVALID_PROGRAM) QUOIN_CODE(INVALID_PROGRAM_EXECUTABLE) QUOIN_CODE(INVALID_KERNEL_NAME)
  QUOIN_CODE(INVALID_KERNEL_DEFINITION) QUOIN_CODE(INVALID_KERNEL) QUOIN_CODE(INVALID_ARG_INDEX)
  QUOIN_CODE(INVALID_ARG_VALUE) QUOIN_CODE(INVALID_ARG_SIZE) QUOIN_CODE(INVALID_KERNEL_ARGS)
  QUOIN_CODE(INVALID_WORK_GROUP_SIZE) QUOIN_CODE(INVALID_WORK_ITEM_SIZE) QUOIN_CODE(INVALID_OPERATION)
  QUOIN_CODE(INVALID_BUFFER_SIZE) QUOIN_CODE(INVALID_GLOBAL_WORK_SIZE)
  return "an unnamed error";
}
// clang-format on

#undef QUOIN_CODE

/// What was being done on which device, for an error's message.
struct Activity {
  const char* what;
  std::string_view device;

  template <class... Parts>
  std::string says(const Parts&... parts) const {
    return message(what, ": on ", device, ", ", parts...);
  }

  [[noreturn]] QUOIN_COLD void fail(const char* call, cl_int code,
                                    const std::string& more = {}) const {
    const std::string text = says(call, " gave ", code_name(code), " (", code, ")", more);
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
      throw OutOfMemory(text);
    throw DeviceError(text);
  }

  void check(const char* call, cl_int code) const {
    if (code != CL_SUCCESS) fail(call, code);
  }
};

/// Reads a value through one of the clGet...Info calls.
template <class Value, class Ask, class Handle>
Value ask_value(const Activity& activity, const char* call, Ask ask, Handle handle, cl_uint what) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is read by its own size
  activity.check(call, ask(handle, what, sizeof value, &value, nullptr));
  return value;
}

/// Reads a value of any size through one of the clGet...Info calls; `ask` takes their last three
/// arguments.
QUOIN_COLD inline std::string ask_bytes(const Activity& activity, const char* call,
                                        FunctionRef<cl_int(std::size_t, void*, std::size_t*)> ask) {
  std::size_t size = 0;
  activity.check(call, ask(0, nullptr, &size));
  std::string bytes(size, '\0');
  if (size > 0) activity.check(call, ask(size, bytes.data(), nullptr));
  return bytes;
}

}  // namespace quoin::detail::opencl
