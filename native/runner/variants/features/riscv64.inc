#define ALL ".option arch, +v, +zfh, +zvfh, +zba, +zbb\n"
// FEATURE(name, the compiler's macro, its least value, an instruction, auxv's entry, its bit)
FEATURE(v, __riscv_v, 1, ALL "vsetivli t0, 1, e8, m1, ta, ma", AT_HWCAP, 21)
FEATURE(zfh, __riscv_zfh, 1, ALL "fadd.h ft0, ft0, ft0", 0, 0)
FEATURE(zvfh, __riscv_zvfh, 1, ALL "vsetivli t0, 1, e16, m1, ta, ma\n vfadd.vv v0, v0, v0", 0, 0)
FEATURE(zba, __riscv_zba, 1, ALL "sh1add t0, t0, t0", 0, 0)
FEATURE(zbb, __riscv_zbb, 1, ALL "clz t0, t0", 0, 0)
FEATURE(zvfbfwma, __riscv_zvfbfwma, 1, "", 0, 0)
