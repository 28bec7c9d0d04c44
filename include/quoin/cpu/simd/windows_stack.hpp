// GCC aligns a Windows stack to only 16 bytes, yet may move wider vectors to it with instructions
// that fault unless they are aligned (its bug 54412). Not every distribution patches that, so the
// assembler is told to use the unaligned forms, which are as fast.
#pragma once

#if defined(__MINGW64__) && defined(__x86_64__) && !defined(__clang__)
asm(R"(
.ifndef .Lquoin_unaligned_moves
.set .Lquoin_unaligned_moves, 1
.irp kind, ps, pd
.macro vmova\kind operands:vararg
vmovu\kind \operands
.endm
.endr
.irp size, , 32, 64
.macro vmovdqa\size operands:vararg
vmovdqu\size \operands
.endm
.endr
.endif
)");
#endif
