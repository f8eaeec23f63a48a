#define ALL ".machine power10\n"
// FEATURE(name, the compiler's macro, its least value, an instruction, auxv's entry, its bit)
FEATURE(vsx, __VSX__, 1, ALL "xxlxor 0, 0, 0", 0, 0)
FEATURE(power9, _ARCH_PWR9, 1, ALL "cnttzw 3, 3", 0, 0)
FEATURE(power10, _ARCH_PWR10, 1, ALL "brd 3, 3", 0, 0)
FEATURE(mma, __MMA__, 1, ALL "xxsetaccz 0", 0, 0)
