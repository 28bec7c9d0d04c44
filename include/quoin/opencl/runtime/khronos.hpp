// Khronos's headers, at the version that the user chose, or else 1.2.
#pragma once

#if !defined(CL_HPP_TARGET_OPENCL_VERSION)
#if defined(CL_TARGET_OPENCL_VERSION)
#define CL_HPP_TARGET_OPENCL_VERSION CL_TARGET_OPENCL_VERSION
#else
#define CL_HPP_TARGET_OPENCL_VERSION 120
#endif
#endif
// Under a later target, some releases of CLHPP compile only with their own minimum.
#if !defined(CL_HPP_MINIMUM_OPENCL_VERSION) && CL_HPP_TARGET_OPENCL_VERSION == 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#endif
#include <CL/opencl.hpp>

// A later target marks calls of 1.2 as deprecated, though every driver has them.
#if defined(__GNUC__)
#define QUOIN_BEGIN_OPENCL_1_2 \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wdeprecated-declarations\"")
#define QUOIN_END_OPENCL_1_2 _Pragma("GCC diagnostic pop")
#else
#define QUOIN_BEGIN_OPENCL_1_2
#define QUOIN_END_OPENCL_1_2
#endif

namespace quoin::detail::opencl {
inline constexpr cl_int platform_not_found = -1001;  // of cl_khr_icd, which Apple's headers lack
}
