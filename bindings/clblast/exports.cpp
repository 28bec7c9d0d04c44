// Every entry point of clblast.h and clblast_c.h, each with the parameters that its header gives
// it.
#include "quoin/opencl/runtime/calls.hpp"
#include "routines.hpp"

#include <clblast_c.h>

#define QUOIN_LIST_10(item, name) QUOIN_LIST_9(item, name), item(name, 9)
#define QUOIN_LIST_11(item, name) QUOIN_LIST_10(item, name), item(name, 10)
#define QUOIN_LIST_12(item, name) QUOIN_LIST_11(item, name), item(name, 11)
#define QUOIN_LIST_13(item, name) QUOIN_LIST_12(item, name), item(name, 12)
#define QUOIN_LIST_14(item, name) QUOIN_LIST_13(item, name), item(name, 13)
#define QUOIN_LIST_15(item, name) QUOIN_LIST_14(item, name), item(name, 14)
#define QUOIN_LIST_16(item, name) QUOIN_LIST_15(item, name), item(name, 15)
#define QUOIN_LIST_17(item, name) QUOIN_LIST_16(item, name), item(name, 16)
#define QUOIN_LIST_18(item, name) QUOIN_LIST_17(item, name), item(name, 17)
#define QUOIN_LIST_19(item, name) QUOIN_LIST_18(item, name), item(name, 18)
#define QUOIN_LIST_20(item, name) QUOIN_LIST_19(item, name), item(name, 19)
#define QUOIN_LIST_21(item, name) QUOIN_LIST_20(item, name), item(name, 20)
#define QUOIN_LIST_22(item, name) QUOIN_LIST_21(item, name), item(name, 21)
#define QUOIN_LIST_23(item, name) QUOIN_LIST_22(item, name), item(name, 22)

namespace {

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;
using Parameters = std::unordered_map<std::string, size_t>;

template <class To, class From>
bool is_missing([[maybe_unused]] From argument) {
  if constexpr (std::is_reference_v<To>) return argument == nullptr;
  return false;
}

/// C's enumerations and complex numbers have the bits of C++'s.
template <class To, class From>
To as_parameter(From argument) {
  if constexpr (std::is_reference_v<To>) {
    return *argument;
  } else {
    return std::bit_cast<To>(argument);
  }
}

template <class... To, class... From>
CLBlastStatusCode from_c(clblast::StatusCode (*routine)(To...), From... arguments) {
  if constexpr (sizeof...(From) < sizeof...(To)) {
    return from_c(routine, arguments..., cl_mem{});  // Gemm's temporary buffer
  } else {
    if ((is_missing<To>(arguments) || ...)) return CLBlastInvalidValue;
    return static_cast<CLBlastStatusCode>(routine(as_parameter<To>(arguments)...));
  }
}

}  // namespace

#define UNUSED_PARAMETER(name, place) decltype(quoin::detail::opencl::parameter_of<place>(name))

#define IN_C(name, count, ...)                                                          \
  CLBlastStatusCode CLBlast##name(QUOIN_LIST_##count(QUOIN_PARAMETER, CLBlast##name)) { \
    return from_c(clblast::__VA_ARGS__, QUOIN_LIST_##count(QUOIN_ARGUMENT, ));          \
  }
#define PROVIDED(name, count, ...)                              \
  template decltype(clblast::__VA_ARGS__) clblast::__VA_ARGS__; \
  IN_C(name, count, __VA_ARGS__)
#define LEFT_OUT_OF_CPP(name, count, routine)                                                    \
  template <>                                                                                    \
  clblast::StatusCode clblast::routine(QUOIN_LIST_##count(UNUSED_PARAMETER, clblast::routine)) { \
    return StatusCode::kNotImplemented;                                                          \
  }
#define LEFT_OUT(name, count, routine) \
  LEFT_OUT_OF_CPP(name, count, routine) IN_C(name, count, routine)

// Each takes what to do, the name in C without its type's letter, the name in C++, and the count of
// parameters.
// clang-format off
#define WIDE_REAL(DO, name, Name, count) DO(S##name, count, Name<float>) DO(D##name, count, Name<double>)
#define REAL(DO, name, Name, count) WIDE_REAL(DO, name, Name, count) DO(H##name, count, Name<cl_half>)
#define COMPLEX(DO, name, Name, count) DO(C##name, count, Name<Complex64>) DO(Z##name, count, Name<Complex128>)
#define COMPLEX_BY_PART(DO, name, Name, count) DO(C##name, count, Name<float>) DO(Z##name, count, Name<double>)
#define WIDE(DO, name, Name, count) WIDE_REAL(DO, name, Name, count) COMPLEX(DO, name, Name, count)
#define ALL(DO, name, Name, count) REAL(DO, name, Name, count) COMPLEX(DO, name, Name, count)
#define SUMS(name, Name) REAL(PROVIDED, name, Name, 8) PROVIDED(Sc##name, 8, Name<Complex64>) PROVIDED(Dz##name, 8, Name<Complex128>)
#define INDEX(name, count, routine) PROVIDED(i##name, count, routine)

WIDE_REAL(PROVIDED, rot, Rot, 11)
ALL(PROVIDED, swap, Swap, 9)
ALL(PROVIDED, scal, Scal, 7)
ALL(PROVIDED, copy, Copy, 9)
ALL(PROVIDED, axpy, Axpy, 10)
REAL(PROVIDED, dot, Dot, 11)
COMPLEX(PROVIDED, dotu, Dotu, 11)
COMPLEX(PROVIDED, dotc, Dotc, 11)
SUMS(nrm2, Nrm2)
SUMS(asum, Asum)
SUMS(sum, Sum)
ALL(INDEX, amax, Amax, 8)
ALL(INDEX, amin, Amin, 8)
ALL(INDEX, max, Max, 8)
ALL(INDEX, min, Min, 8)

ALL(PROVIDED, gemv, Gemv, 17)
COMPLEX(PROVIDED, hemv, Hemv, 16)
REAL(PROVIDED, symv, Symv, 16)
ALL(PROVIDED, trmv, Trmv, 13)
WIDE(PROVIDED, trsv, Trsv, 13)
REAL(PROVIDED, ger, Ger, 15)
COMPLEX(PROVIDED, geru, Geru, 15)
COMPLEX(PROVIDED, gerc, Gerc, 15)
COMPLEX_BY_PART(PROVIDED, her, Her, 12)
COMPLEX(PROVIDED, her2, Her2, 15)
REAL(PROVIDED, syr, Syr, 12)
REAL(PROVIDED, syr2, Syr2, 15)

ALL(PROVIDED, gemmWithTempBuffer, Gemm, 20)
ALL(IN_C, gemm, Gemm, 19)
ALL(PROVIDED, GemmTempBufferSize, GemmTempBufferSize, 14)
ALL(PROVIDED, gemmBatched, GemmBatched, 20)
ALL(PROVIDED, gemmStridedBatched, GemmStridedBatched, 23)
ALL(PROVIDED, symm, Symm, 18)
COMPLEX(PROVIDED, hemm, Hemm, 18)
ALL(PROVIDED, syrk, Syrk, 15)
COMPLEX_BY_PART(PROVIDED, herk, Herk, 15)
ALL(PROVIDED, syr2k, Syr2k, 18)
PROVIDED(Cher2k, 18, Her2k<Complex64, float>)
PROVIDED(Zher2k, 18, Her2k<Complex128, double>)
ALL(PROVIDED, trmm, Trmm, 16)
WIDE(PROVIDED, trsm, Trsm, 16)

// CLBlast has none of these three either.
WIDE_REAL(LEFT_OUT, rotg, Rotg, 10)
WIDE_REAL(LEFT_OUT, rotmg, Rotmg, 12)
WIDE_REAL(LEFT_OUT, rotm, Rotm, 11)

ALL(LEFT_OUT, gbmv, Gbmv, 19)
COMPLEX(LEFT_OUT, hbmv, Hbmv, 17)
REAL(LEFT_OUT, sbmv, Sbmv, 17)
ALL(LEFT_OUT, tbmv, Tbmv, 14)
WIDE(LEFT_OUT, tbsv, Tbsv, 14)

COMPLEX(LEFT_OUT, hpmv, Hpmv, 15)
REAL(LEFT_OUT, spmv, Spmv, 15)
ALL(LEFT_OUT, tpmv, Tpmv, 12)
WIDE(LEFT_OUT, tpsv, Tpsv, 12)
COMPLEX_BY_PART(LEFT_OUT, hpr, Hpr, 11)
COMPLEX(LEFT_OUT, hpr2, Hpr2, 14)
REAL(LEFT_OUT, spr, Spr, 11)
REAL(LEFT_OUT, spr2, Spr2, 14)

ALL(LEFT_OUT, had, Had, 14)
ALL(LEFT_OUT, omatcopy, Omatcopy, 13)
ALL(LEFT_OUT, im2col, Im2col, 18)
ALL(LEFT_OUT, col2im, Col2im, 18)
REAL(LEFT_OUT, convgemm, Convgemm, 22)
ALL(LEFT_OUT, axpyBatched, AxpyBatched, 11)

ALL(LEFT_OUT_OF_CPP, , TuneXaxpy, 4)
ALL(LEFT_OUT_OF_CPP, , TuneXdot, 4)
ALL(LEFT_OUT_OF_CPP, , TuneXgemv, 5)
ALL(LEFT_OUT_OF_CPP, , TuneXger, 5)
ALL(LEFT_OUT_OF_CPP, , TuneXgemm, 6)
ALL(LEFT_OUT_OF_CPP, , TuneXgemmDirect, 6)
ALL(LEFT_OUT_OF_CPP, , TuneCopy, 5)
ALL(LEFT_OUT_OF_CPP, , TunePad, 5)
ALL(LEFT_OUT_OF_CPP, , TuneTranspose, 5)
ALL(LEFT_OUT_OF_CPP, , TunePadtranspose, 5)
ALL(LEFT_OUT_OF_CPP, , TuneInvert, 6)
// clang-format on

clblast::StatusCode clblast::ClearCache() { return forget_queues(); }
CLBlastStatusCode CLBlastClearCache() { return from_c(clblast::ClearCache); }

/// Kernels are built on first use, and kept on disk.
clblast::StatusCode clblast::FillCache(cl_device_id /*device*/) { return StatusCode::kSuccess; }
IN_C(FillCache, 1, FillCache)

clblast::StatusCode clblast::RetrieveParameters(cl_device_id /*device*/,
                                                const std::string& /*kernel_name*/,
                                                Precision /*precision*/,
                                                Parameters& /*parameters*/) {
  return StatusCode::kNotImplemented;
}

/// The parameters tune kernels that are not used, and change no result, so a program may go on.
clblast::StatusCode clblast::OverrideParameters(cl_device_id /*device*/,
                                                const std::string& /*kernel_name*/,
                                                Precision /*precision*/,
                                                const Parameters& /*parameters*/) {
  return StatusCode::kSuccess;
}

CLBlastStatusCode CLBlastOverrideParameters(QUOIN_LIST_6(UNUSED_PARAMETER,
                                                         CLBlastOverrideParameters)) {
  return CLBlastSuccess;
}
