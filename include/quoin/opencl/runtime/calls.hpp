// The OpenCL calls that quoin and CLHPP's handles make, and the means to define them anew.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "quoin/opencl/runtime/khronos.hpp"

/// Gives `EACH` the name of each call, and the count of its parameters.
// clang-format off
#define QUOIN_OPENCL_CALLS(EACH)                                                                    \
  EACH(clGetPlatformIDs, 3) EACH(clGetPlatformInfo, 5)                                              \
  EACH(clGetDeviceIDs, 5) EACH(clGetDeviceInfo, 5) EACH(clRetainDevice, 1) EACH(clReleaseDevice, 1) \
  EACH(clCreateContext, 6) EACH(clRetainContext, 1) EACH(clReleaseContext, 1)                       \
  EACH(clCreateCommandQueue, 4) EACH(clGetCommandQueueInfo, 5) EACH(clFlush, 1) EACH(clFinish, 1)   \
  EACH(clRetainCommandQueue, 1) EACH(clReleaseCommandQueue, 1)                                      \
  EACH(clCreateBuffer, 5) EACH(clGetMemObjectInfo, 5)                                               \
  EACH(clRetainMemObject, 1) EACH(clReleaseMemObject, 1)                                            \
  EACH(clCreateProgramWithSource, 5) EACH(clCreateProgramWithBinary, 7) EACH(clBuildProgram, 6)     \
  EACH(clGetProgramInfo, 5) EACH(clGetProgramBuildInfo, 6)                                          \
  EACH(clRetainProgram, 1) EACH(clReleaseProgram, 1)                                                \
  EACH(clCreateKernel, 3) EACH(clGetKernelWorkGroupInfo, 6) EACH(clSetKernelArg, 4)                 \
  EACH(clRetainKernel, 1) EACH(clReleaseKernel, 1)                                                  \
  EACH(clEnqueueNDRangeKernel, 9)                                                                   \
  EACH(clEnqueueReadBuffer, 9) EACH(clEnqueueWriteBuffer, 9)                                        \
  EACH(clEnqueueMarkerWithWaitList, 4) EACH(clEnqueueBarrierWithWaitList, 4)                        \
  EACH(clGetEventProfilingInfo, 5) EACH(clWaitForEvents, 2)                                         \
  EACH(clCreateUserEvent, 2) EACH(clSetUserEventStatus, 2) EACH(clSetEventCallback, 4)              \
  EACH(clGetEventInfo, 5) EACH(clRetainEvent, 1) EACH(clReleaseEvent, 1)
// clang-format on

#define QUOIN_LIST_1(item, name) item(name, 0)
#define QUOIN_LIST_2(item, name) QUOIN_LIST_1(item, name), item(name, 1)
#define QUOIN_LIST_3(item, name) QUOIN_LIST_2(item, name), item(name, 2)
#define QUOIN_LIST_4(item, name) QUOIN_LIST_3(item, name), item(name, 3)
#define QUOIN_LIST_5(item, name) QUOIN_LIST_4(item, name), item(name, 4)
#define QUOIN_LIST_6(item, name) QUOIN_LIST_5(item, name), item(name, 5)
#define QUOIN_LIST_7(item, name) QUOIN_LIST_6(item, name), item(name, 6)
#define QUOIN_LIST_8(item, name) QUOIN_LIST_7(item, name), item(name, 7)
#define QUOIN_LIST_9(item, name) QUOIN_LIST_8(item, name), item(name, 8)
#define QUOIN_PARAMETER(name, place) \
  decltype(quoin::detail::opencl::parameter_of<place>(name)) argument_##place
#define QUOIN_ARGUMENT(name, place) argument_##place

/// Defines a call as `forward(the library's own or null, its name, its arguments...)`.
#define QUOIN_DEFINE_OPENCL_CALL(name, count, forward)                                    \
  decltype(quoin::detail::opencl::result_of(name)) CL_API_CALL name(                      \
      QUOIN_LIST_##count(QUOIN_PARAMETER, name)) {                                        \
    static const auto own =                                                               \
        reinterpret_cast<decltype(&name)>(quoin::detail::opencl::find_in_library(#name)); \
    return forward(own, #name, QUOIN_LIST_##count(QUOIN_ARGUMENT, name));                 \
  }

#if defined(_WIN32)
#include <libloaderapi.h>
#else
#include <dlfcn.h>
#endif

namespace quoin::detail::opencl {

template <class Result, class... Parameters>
Result result_of(Result (*call)(Parameters...));

template <std::size_t Place, class Result, class... Parameters>
std::tuple_element_t<Place, std::tuple<Parameters...>> parameter_of(Result (*call)(Parameters...));

using AnyFunction = void (*)();

/// Null if the library or the call is missing. The library is never unloaded.
inline AnyFunction find_in_library(const char* name) {
#if defined(_WIN32)
  static const HMODULE library =
      LoadLibraryExA("OpenCL.dll", nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  return library == nullptr ? nullptr
                            : reinterpret_cast<AnyFunction>(GetProcAddress(library, name));
#else
#if defined(__APPLE__)
  constexpr const char* file = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
#elif defined(__ANDROID__)
  constexpr const char* file = "libOpenCL.so";
#else
  constexpr const char* file = "libOpenCL.so.1";
#endif
  static void* const library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : reinterpret_cast<AnyFunction>(dlsym(library, name));
#endif
}

/// Reports a failure as OpenCL does: a call that makes a handle has its last argument for the code.
template <class Result, class... Arguments>
Result failed_call(cl_int code, [[maybe_unused]] Arguments... arguments) {
  if constexpr (std::is_pointer_v<Result>) {
    auto* const reported = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
    if (reported != nullptr) *reported = code;
    return nullptr;
  } else {
    return code;
  }
}

template <class Result, class... Arguments>
Result call_if_found(Result (*own)(Arguments...), const char* /*name*/, Arguments... arguments) {
  return own != nullptr ? own(arguments...) : failed_call<Result>(platform_not_found, arguments...);
}

}  // namespace quoin::detail::opencl
