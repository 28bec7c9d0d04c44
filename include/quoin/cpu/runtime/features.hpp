// Which kernels this build has, and which of them this processor can run.
//
// Only the architecture is read from the compiler's macros, never -m flags. So every file of a
// program sees the same definitions, and a plain -O2 build has the wide kernels too.
#pragma once

#include <array>
#include <cstdlib>
#include <string>
#include <string_view>

#include "quoin/core/errors.hpp"

#if defined(__GNUC__) && defined(__x86_64__) && __has_include(<immintrin.h>)
#define QUOIN_X86 1
#if defined(__linux__) && !defined(__ANDROID__) && (__GNUC__ >= 11 || __clang_major__ >= 12)
#define QUOIN_AMX 1
#include <sys/syscall.h>
#include <unistd.h>
#endif
#elif defined(__GNUC__) && defined(__aarch64__) && __has_include(<arm_neon.h>)
#define QUOIN_NEON 1
#if defined(__linux__)
#include <sys/auxv.h>
#endif
#endif

/// A pointer to the named function of cpu/simd/kernels/, as compiled for `path`.
#if defined(QUOIN_X86)
#define QUOIN_CPU_KERNEL(path, ...)                        \
  ((path) >= cpu::Path::avx512 ? &cpu::avx512::__VA_ARGS__ \
   : (path) == cpu::Path::avx2 ? &cpu::avx2::__VA_ARGS__   \
                               : &cpu::portable::__VA_ARGS__)
#elif defined(QUOIN_NEON)
#define QUOIN_CPU_KERNEL(path, ...) \
  ((path) == cpu::Path::neon ? &cpu::neon::__VA_ARGS__ : &cpu::portable::__VA_ARGS__)
#else
#define QUOIN_CPU_KERNEL(path, ...) (static_cast<void>(path), &cpu::portable::__VA_ARGS__)
#endif

namespace quoin::detail::cpu {

enum class Path { portable, neon, avx2, avx512, avx512_bf16, amx };

constexpr const char* name_of(Path path) {
  constexpr const char* names[] = {"portable", "neon", "avx2", "avx512", "avx512_bf16", "amx"};
  return names[static_cast<int>(path)];
}

#if defined(QUOIN_X86)
/// eax, ebx, ecx and edx. <cpuid.h> would break a <windows.h> that is included after it.
inline std::array<unsigned, 4> processor_words(unsigned leaf, unsigned subleaf = 0) {
  std::array<unsigned, 4> words{};
  asm("cpuid"
      : "=a"(words[0]), "=b"(words[1]), "=c"(words[2]), "=d"(words[3])
      : "a"(leaf), "c"(subleaf));
  return words;
}

inline bool has_bfloat16_dots() {
  return processor_words(7)[0] >= 1 && (processor_words(7, 1)[0] & 1U << 5) != 0;
}
#endif

/// A processor has `portable`, this, and on x86 those between.
QUOIN_COLD inline Path fastest_path() {
#if defined(QUOIN_X86)
  __builtin_cpu_init();
  const bool has_f16c = (processor_words(1)[2] & 1U << 29) != 0;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_f16c)
    return Path::portable;
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
    return Path::avx2;
#if defined(QUOIN_AMX)
  constexpr unsigned tiles_and_bfloat16 = 1U << 24 | 1U << 22;
  if ((processor_words(7)[3] & tiles_and_bfloat16) == tiles_and_bfloat16) return Path::amx;
  // On a Xeon they have half the speed of products in float.
  if (has_bfloat16_dots() && __builtin_cpu_is("amd")) return Path::avx512_bf16;
#endif
  return Path::avx512;
#elif defined(QUOIN_NEON)
  return Path::neon;
#else
  return Path::portable;
#endif
}

/// Whether the path's kernels can multiply bytes: AVX-512 needs VNNI, and Arm its dot products.
QUOIN_COLD inline bool has_byte_dots(Path path) {
#if defined(QUOIN_X86)
  return path == Path::avx2 || (path > Path::avx2 && (processor_words(7)[2] & 1U << 11) != 0);
#elif defined(QUOIN_NEON) && defined(__linux__)
  return path == Path::neon && (getauxval(AT_HWCAP) & 1U << 20) != 0;
#elif defined(__APPLE__)
  return path == Path::neon;
#else
  return static_cast<void>(path), false;
#endif
}

/// Linux gives a process the tile registers only on request, and may refuse. The request enlarges
/// every signal frame, so it waits until a product needs them.
QUOIN_PER_LIBRARY inline bool may_use_amx([[maybe_unused]] Path path) {
#if defined(QUOIN_AMX)
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  if (path != Path::amx) return false;
  static const bool granted = syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
  return granted;
#else
  return false;
#endif
}

/// Whether bfloat16 is multiplied as it is, two steps of k at a time.
inline bool multiplies_pairs(Path path) { return path == Path::avx512_bf16 || may_use_amx(path); }

/// The fastest path, or the one that QUOIN_CPU_PATH names.
QUOIN_COLD inline Path chosen_path() {
  const Path fastest = fastest_path();
  const char* const wanted = std::getenv("QUOIN_CPU_PATH");
  if (wanted == nullptr || *wanted == '\0') return fastest;
  std::string names;
  for (const Path path :
       {Path::portable, Path::neon, Path::avx2, Path::avx512, Path::avx512_bf16, Path::amx}) {
    if (path > fastest || (path == Path::neon && path != fastest)) continue;
#if defined(QUOIN_X86)
    if (path == Path::avx512_bf16 && !has_bfloat16_dots()) continue;  // a hypervisor may hide it
#endif
    if (std::string_view(wanted) == name_of(path)) return path;
    names.append(" ").append(name_of(path));
  }
  refuse("Cpu", "QUOIN_CPU_PATH is \"", wanted, "\", but this processor has only:", names);
}

}  // namespace quoin::detail::cpu
