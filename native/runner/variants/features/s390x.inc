#define ALL ".machine z15\n"
// FEATURE(name, the compiler's macro, its least value, an instruction, auxv's entry, its bit)
FEATURE(vx, __VX__, 1, ALL "vzero %v0", AT_HWCAP, 11)
FEATURE(vxe, __ARCH__, 12, ALL "vnx %v0, %v0, %v0", AT_HWCAP, 13)
FEATURE(vxe2, __ARCH__, 13, ALL "vlbrh %v0, 0(%r15)", AT_HWCAP, 15)
FEATURE(nnpa, __ARCH__, 14, "", AT_HWCAP, 20)
FEATURE(z17, __ARCH__, 15, "", 0, 0)
