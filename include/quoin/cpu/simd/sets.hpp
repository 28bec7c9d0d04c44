// The kernels, compiled once for each instruction set of this architecture.
#pragma once

#include "quoin/cpu/simd/avx2.hpp"
#include "quoin/cpu/simd/avx512.hpp"
#include "quoin/cpu/simd/neon.hpp"
#include "quoin/cpu/simd/portable.hpp"
