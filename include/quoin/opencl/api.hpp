// OpenCL's calls, linked or loaded at run time, and their error codes as exceptions.
//
// CLHPP is used only to own handles. Its calls either throw or do not, as each consumer chooses,
// and two choices in one program would collide; so quoin calls the C API and checks the codes.
#pragma once

#include <string>
#include <string_view>

#include "quoin/core/errors.hpp"
#include "quoin/opencl/khronos.hpp"

#if defined(QUOIN_LOAD_OPENCL)
#include "quoin/opencl/calls.hpp"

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

inline const char* code_name(cl_int code) {
#define QUOIN_CODE(name) \
  case name:             \
    return #name;
  switch (code) {
    QUOIN_CODE(CL_DEVICE_NOT_FOUND)
    QUOIN_CODE(CL_DEVICE_NOT_AVAILABLE)
    QUOIN_CODE(CL_COMPILER_NOT_AVAILABLE)
    QUOIN_CODE(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    QUOIN_CODE(CL_OUT_OF_RESOURCES)
    QUOIN_CODE(CL_OUT_OF_HOST_MEMORY)
    QUOIN_CODE(CL_BUILD_PROGRAM_FAILURE)
    QUOIN_CODE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    QUOIN_CODE(CL_INVALID_VALUE)
    QUOIN_CODE(CL_INVALID_PLATFORM)
    QUOIN_CODE(CL_INVALID_DEVICE)
    QUOIN_CODE(CL_INVALID_CONTEXT)
    QUOIN_CODE(CL_INVALID_QUEUE_PROPERTIES)
    QUOIN_CODE(CL_INVALID_COMMAND_QUEUE)
    QUOIN_CODE(CL_INVALID_MEM_OBJECT)
    QUOIN_CODE(CL_INVALID_BINARY)
    QUOIN_CODE(CL_INVALID_BUILD_OPTIONS)
    QUOIN_CODE(CL_INVALID_PROGRAM)
    QUOIN_CODE(CL_INVALID_PROGRAM_EXECUTABLE)
    QUOIN_CODE(CL_INVALID_KERNEL_NAME)
    QUOIN_CODE(CL_INVALID_KERNEL_DEFINITION)
    QUOIN_CODE(CL_INVALID_KERNEL)
    QUOIN_CODE(CL_INVALID_ARG_INDEX)
    QUOIN_CODE(CL_INVALID_ARG_VALUE)
    QUOIN_CODE(CL_INVALID_ARG_SIZE)
    QUOIN_CODE(CL_INVALID_KERNEL_ARGS)
    QUOIN_CODE(CL_INVALID_WORK_GROUP_SIZE)
    QUOIN_CODE(CL_INVALID_WORK_ITEM_SIZE)
    QUOIN_CODE(CL_INVALID_OPERATION)
    QUOIN_CODE(CL_INVALID_BUFFER_SIZE)
    QUOIN_CODE(CL_INVALID_GLOBAL_WORK_SIZE)
    default:
      return "an unnamed error";
  }
#undef QUOIN_CODE
}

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

/// Reads a text through one of the clGet...Info calls; `ask` takes their last three arguments.
template <class Ask>
std::string ask_text(const Activity& activity, const char* call, const Ask& ask) {
  std::size_t size = 0;
  activity.check(call, ask(std::size_t{0}, nullptr, &size));
  std::string text(size, '\0');
  if (size > 0) activity.check(call, ask(size, text.data(), nullptr));
  text.erase(text.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  return text;
}

}  // namespace quoin::detail::opencl
