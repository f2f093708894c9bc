// MinGW's GCC spills AVX registers with aligned moves to a stack that it aligns to only 16 bytes (GCC bug 54412),
// unless its distributor has patched it. cgo refuses the assembler's flag for this, so macros swap in the unaligned
// moves.
#if defined(__MINGW64__) && defined(__x86_64__) && !defined(__clang__)
#define ASSEMBLE_AS(from, to) __asm__(".macro " #from " operands:vararg\n" #to " \\operands\n.endm")
ASSEMBLE_AS(vmovaps, vmovups);
ASSEMBLE_AS(vmovapd, vmovupd);
ASSEMBLE_AS(vmovdqa, vmovdqu);
ASSEMBLE_AS(vmovdqa32, vmovdqu32);
ASSEMBLE_AS(vmovdqa64, vmovdqu64);
#endif
