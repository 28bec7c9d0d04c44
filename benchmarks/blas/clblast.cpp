// CLBlast, on quoin's queue and buffers.
//
// It runs as shipped, unless CLBLAST_XGEMM_32 and CLBLAST_XGEMM_64 hold the best parameters that
// clblast_tuner_xgemm printed. On an H100 both have
//
//   GEMMK=0 KREG=1 KWG=32 KWI=2 MWG=64 NWG=64 SA=1 SB=1 STRM=0 STRN=0
//
// and then, for 32 and for 64,
//
//   MDIMA=16 MDIMC=16 NDIMB=16 NDIMC=16 VWM=4 VWN=4
//   MDIMA=32 MDIMC=32 NDIMB=8 NDIMC=8 VWM=2 VWN=2
#include <quoin/opencl.hpp>

#include <clblast.h>

#include "library.hpp"

namespace bench {
namespace {

using namespace clblast;

void check(StatusCode status) {
  if (status != StatusCode::kSuccess)
    throw std::runtime_error("CLBlast gave status " + std::to_string(static_cast<int>(status)));
}

const char* tuning_for(int bits) {
  return std::getenv(("CLBLAST_XGEMM_" + std::to_string(bits)).c_str());
}

bool take_tuning(int bits) {
  if (tuning_for(bits) == nullptr) return false;
  std::unordered_map<std::string, std::size_t> parameters;
  std::istringstream text(tuning_for(bits));
  for (std::string name; std::getline(text >> std::ws, name, '=');) text >> parameters[name];
  check(OverrideParameters(quoin::OpenCL().device(), "Xgemm", static_cast<Precision>(bits),
                           parameters));
  return true;
}

template <class T>
StatusCode run_as(const Job& job, cl_mem a, cl_mem b, cl_mem c) {
  [[maybe_unused]] static const bool is_tuned = take_tuning(8 * sizeof(T));
  cl_command_queue queue = quoin::OpenCL().queue();
  const auto n = static_cast<std::size_t>(job.n);
  const Transpose op = job.transposes ? Transpose::kYes : Transpose::kNo;
  constexpr Layout order = Layout::kColMajor;
  constexpr Triangle lower = Triangle::kLower;
  constexpr auto alpha = static_cast<T>(update_alpha);
  // clang-format off
  switch (job.routine) {
    case Routine::copy: return Copy<T>(n, b, 0, 1, c, 0, 1, &queue);
    case Routine::scal: return Scal<T>(n, -1, c, 0, 1, &queue);
    case Routine::axpy: return Axpy<T>(n, alpha, b, 0, 1, c, 0, 1, &queue);
    case Routine::swap: return Swap<T>(n, a, 0, 1, c, 0, 1, &queue);
    case Routine::dot: return Dot<T>(n, c, 0, a, 0, 1, b, 0, 1, &queue);
    case Routine::nrm2: return Nrm2<T>(n, c, 0, b, 0, 1, &queue);
    case Routine::asum: return Asum<T>(n, c, 0, b, 0, 1, &queue);
    case Routine::iamax: return Amax<T>(n, c, 0, b, 0, 1, &queue);
    case Routine::gemv: return Gemv<T>(order, op, n, n, 1, a, 0, n, b, 0, 1, 0, c, 0, 1, &queue);
    case Routine::symv: return Symv<T>(order, lower, n, 1, a, 0, n, b, 0, 1, 0, c, 0, 1, &queue);
    case Routine::trmv: return Trmv<T>(order, lower, op, Diagonal::kNonUnit, n, a, 0, n, c, 0, 1, &queue);
    case Routine::trsv: return Trsv<T>(order, lower, op, Diagonal::kNonUnit, n, a, 0, n, c, 0, 1, &queue);
    case Routine::ger: return Ger<T>(order, n, n, alpha, b, 0, 1, b, 0, 1, c, 0, n, &queue);
    case Routine::syr: return Syr<T>(order, lower, n, alpha, b, 0, 1, c, 0, n, &queue);
    case Routine::syr2: return Syr2<T>(order, lower, n, alpha, b, 0, 1, b, 0, 1, c, 0, n, &queue);
    case Routine::gemm: return Gemm<T>(order, op, Transpose::kNo, n, n, n, 1, a, 0, n, b, 0, n, 0, c, 0, n, &queue);
    case Routine::symm: return Symm<T>(order, Side::kLeft, lower, n, n, 1, a, 0, n, b, 0, n, 0, c, 0, n, &queue);
    case Routine::syrk: return Syrk<T>(order, lower, op, n, n, 1, b, 0, n, 0, c, 0, n, &queue);
    case Routine::syr2k: return Syr2k<T>(order, lower, op, n, n, 1, a, 0, n, b, 0, n, 0, c, 0, n, &queue);
    case Routine::trmm: return Trmm<T>(order, Side::kLeft, lower, op, Diagonal::kNonUnit, n, n, 1, a, 0, n, c, 0, n, &queue);
    case Routine::trsm: return Trsm<T>(order, Side::kLeft, lower, op, Diagonal::kNonUnit, n, n, 1, a, 0, n, c, 0, n, &queue);
  }
  // clang-format on
  return StatusCode::kNotImplemented;
}

void run(const Job& job, void* a, void* b, void* c) {
  check((job.is_double ? run_as<double> : run_as<float>)(job, static_cast<cl_mem>(a),
                                                         static_cast<cl_mem>(b),
                                                         static_cast<cl_mem>(c)));
}

const Library& registered = blas_peers(true).emplace_back(
    Library{tuning_for(32) != nullptr || tuning_for(64) != nullptr ? "CLBlast tuned" : "CLBlast",
            nullptr, run});

}  // namespace
}  // namespace bench
