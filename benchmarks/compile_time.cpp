// How long a file that calls float gemm takes to compile, with quoin and with Eigen.
#include <cstdlib>

#include "harness.hpp"

namespace bench {

void compile_time([[maybe_unused]] const Plan& plan) {
#if defined(QUOIN_COMPILE_COMMAND)
  const auto compiling = [](const char* name, const char* command) {
    return Contestant{name, [command] {
                        if (std::system(command) != 0)
                          throw std::runtime_error(std::string("this failed: ") + command);
                      }};
  };
  const auto contest = [&](const char* name, const char* command) {
    if (plan.includes(name))
      hold(
          plan, {name, "files/min", 60, 0},
          {compiling("quoin", command), compiling("Eigen", QUOIN_COMPILE_COMMAND " -DWITH_EIGEN")});
  };
  contest("compile/gemm", QUOIN_COMPILE_COMMAND);
  contest("compile/gemm-compiled", QUOIN_COMPILE_COMMAND " -DQUOIN_COMPILED");
#endif
}

}  // namespace bench
