// Does what an unpatched GCC would, which Debian's cannot be made to do.
#include <quoin/cpu/simd/windows_stack.hpp>

int main() {
  alignas(64) static const char bytes[64] = {};
  asm volatile("vmovaps (%0), %%ymm0\n vmovapd (%0), %%ymm0\n vmovdqa (%0), %%ymm0\n vzeroupper"
               :
               : "r"(bytes + 16)
               : "xmm0");
}
