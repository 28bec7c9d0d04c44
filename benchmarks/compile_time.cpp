// How long a file that calls float gemm takes to compile, with quoin and with Eigen.
#include <cstdlib>

#include "harness.hpp"

namespace bench {

void compile_time([[maybe_unused]] const Plan& plan) {
#if defined(QUOIN_COMPILE_COMMAND)
  if (!plan.includes("compile/gemm")) return;
  const auto compiling = [](const char* name, const char* command) {
    return Contestant{name, [command] {
                        if (std::system(command) != 0)
                          throw std::runtime_error(std::string("this failed: ") + command);
                      }};
  };
  hold(plan, {"compile/gemm", "files/min", 60, 0},
       {compiling("quoin", QUOIN_COMPILE_COMMAND),
        compiling("Eigen", QUOIN_COMPILE_COMMAND " -DWITH_EIGEN")});
#endif
}

}  // namespace bench
