// Stands between quoin and the OpenCL library, to make calls fail and to count handles.
#pragma once

#include <quoin/opencl.hpp>
#include <string>
#include <vector>

namespace test {

struct Shim {
  std::int64_t calls_to_pass = 0;
  std::int64_t calls_to_fail = 0;  ///< After those. Retaining and releasing never fail.
  cl_int code = CL_SUCCESS;
  std::vector<std::string> failed = {};
};

extern Shim shim;
extern std::int64_t references_held;

}  // namespace test
