// Stands between quoin and the OpenCL library, to make calls fail and to count handles.
#pragma once

#include <atomic>
#include <quoin/opencl.hpp>
#include <string>
#include <vector>

namespace test {

/// What every device says when it is asked something.
struct Claim {
  cl_device_info question = 0;
  std::string answer = {};
};

struct Shim {
  std::int64_t calls_to_pass = 0;
  /// After those. Those that retain, release or complete never fail.
  std::int64_t calls_to_fail = 0;
  cl_int code = CL_SUCCESS;
  std::vector<std::string> failed = {};
  Claim claim = {};
};

extern Shim shim;
extern std::atomic<std::int64_t> references_held;

}  // namespace test
