// Runs one test body on every backend, and for every real type.
#pragma once

#if defined(QUOIN_TEST_OPENCL)
#include <quoin/opencl.hpp>
#else
#include <quoin/quoin.hpp>
#endif

#include "catch.hpp"
#include "references.hpp"

namespace test {

/// Three threads, so that work is shared unevenly whatever the machine.
inline const quoin::Cpu& cpu() {
  static const quoin::Cpu backend{{.threads = 3}};
  return backend;
}

}  // namespace test

// With no device, the OpenCL cases fail; they never skip.
#if defined(QUOIN_TEST_OPENCL)
#define CASE_ON_OPENCL(call, name, tags) \
  TEST_CASE(name ", OpenCL", tags "[opencl]") { call(quoin::OpenCL()); }
#else
#define CASE_ON_OPENCL(call, name, tags)
#endif

#define CASES_ON_BACKENDS(call, name, tags)                    \
  TEST_CASE(name ", Cpu", tags "[cpu]") { call(test::cpu()); } \
  CASE_ON_OPENCL(call, name, tags)

/// The body sees `backend` and its type, Backend.
#define TEST_ON_BACKENDS(function, tags)       \
  template <class Backend>                     \
  void function(const Backend& backend);       \
  CASES_ON_BACKENDS(function, #function, tags) \
  template <class Backend>                     \
  void function(const Backend& backend)

/// The body also sees the element type, T.
#define TEST_ON_TYPES_AND_BACKENDS(function, tags)                                        \
  template <class T, class Backend>                                                       \
  void function(const Backend& backend);                                                  \
  CASES_ON_BACKENDS(function<float>, #function ", float", tags "[float]")                 \
  CASES_ON_BACKENDS(function<double>, #function ", double", tags "[double]")              \
  CASES_ON_BACKENDS(function<quoin::half>, #function ", half", tags "[half]")             \
  CASES_ON_BACKENDS(function<quoin::bfloat16>, #function ", bfloat16", tags "[bfloat16]") \
  template <class T, class Backend>                                                       \
  void function(const Backend& backend)

/// The body also sees T, which is complex.
#define TEST_ON_COMPLEX_TYPES_AND_BACKENDS(function, tags)                              \
  template <class T, class Backend>                                                     \
  void function(const Backend& backend);                                                \
  CASES_ON_BACKENDS(function<std::complex<float>>, #function ", complex float", tags)   \
  CASES_ON_BACKENDS(function<std::complex<double>>, #function ", complex double", tags) \
  template <class T, class Backend>                                                     \
  void function(const Backend& backend)
