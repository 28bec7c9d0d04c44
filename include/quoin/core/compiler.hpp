// What differs between compilers, and between the header-only and the compiled library.
#pragma once

#if defined(__GNUC__)
#define QUOIN_INLINE __attribute__((always_inline)) inline
#define QUOIN_NOINLINE __attribute__((noinline))
#define QUOIN_COLD __attribute__((noinline, cold))
#define QUOIN_UNROLL _Pragma("GCC unroll 32")
#define QUOIN_UNROLL_BY_4 _Pragma("GCC unroll 4")
#else
#define QUOIN_INLINE inline
#define QUOIN_NOINLINE
#define QUOIN_COLD
#define QUOIN_UNROLL
#define QUOIN_UNROLL_BY_4
#endif

/// Static data is one to a process, or one to a shared library, whatever -fvisibility says. GCC
/// keeps a library loaded for good once it has any of the first kind.
#if defined(__GNUC__) && !defined(_WIN32)
#define QUOIN_PER_PROCESS __attribute__((visibility("default")))
#define QUOIN_PER_LIBRARY __attribute__((visibility("hidden")))
#else
#define QUOIN_PER_PROCESS
#define QUOIN_PER_LIBRARY
#endif

/// A variable that is one to a process, and yet lets a library be unloaded.
#if defined(__GNUC__) && !defined(_WIN32)
#define QUOIN_SHARED_VARIABLE __attribute__((weak, visibility("default")))
#else
#define QUOIN_SHARED_VARIABLE inline
#endif

/// Marks a large function, not a template, whose body quoin::compiled spares its users compiling.
/// GCC refuses `noinline` there, but does not inline a function that is not to be optimised.
#if defined(QUOIN_COMPILED) && defined(__GNUC__) && defined(QUOIN_DEFINES_PREBUILT)
#define QUOIN_PREBUILT __attribute__((noinline, used)) inline
#elif defined(QUOIN_COMPILED) && defined(__clang__) && defined(__GNUC__) && !defined(_WIN32)
#define QUOIN_PREBUILT __attribute__((gnu_inline, noinline)) extern inline
#elif defined(QUOIN_COMPILED) && defined(__GNUC__) && !defined(_WIN32)
#define QUOIN_PREBUILT __attribute__((gnu_inline, optimize("O0"))) extern inline
#else
#define QUOIN_PREBUILT QUOIN_NOINLINE inline
#endif

/// Marks the functions of each backend's definitions.hpp, which quoin::compiled builds once.
#if defined(QUOIN_COMPILED)
#define QUOIN_DEFINITION
#else
#define QUOIN_DEFINITION inline
#endif
