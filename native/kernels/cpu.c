#define _DEFAULT_SOURCE // syscall

#include "cpu.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

__attribute__((unused)) static bool has_all(uint64_t bits, uint64_t wanted) {
    return (bits & wanted) == wanted;
}

#if defined(__x86_64__)
#include <cpuid.h>

unsigned cl_cpu_features(void) {
    enum { SAVES_XMM_AND_YMM = 6, SAVES_MASKS_AND_ZMM = 0xE0 };
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C))
        return 0;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!has_all(saved, SAVES_XMM_AND_YMM) || !__get_cpuid_count(7, 0, &a, &b, &c, &d))
        return 0;
    const bool has_avx512 = has_all(saved, SAVES_MASKS_AND_ZMM) &&
                            has_all(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
    return (has_all(b, bit_AVX2 | bit_BMI2) ? CL_CPU_AVX2 : 0) | (has_avx512 ? CL_CPU_AVX512 : 0) |
           (has_all(c, bit_AVX512VNNI) ? CL_CPU_VNNI : 0);
}

#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

unsigned cl_cpu_features(void) {
    enum { ASIMDDP = 1 << 20, I8MM = 1 << 13 }; // Linux's ABI; older headers lack the names
    return (has_all(getauxval(AT_HWCAP), ASIMDDP) ? CL_CPU_DOTPROD : 0) |
           (has_all(getauxval(AT_HWCAP2), I8MM) ? CL_CPU_I8MM : 0);
}

#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>

// Before macOS 12 the names are unknown, and the CPU counts as plain Armv8.
static bool has_feature(const char *name) {
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, NULL, 0) == 0 && value != 0;
}

unsigned cl_cpu_features(void) {
    return (has_feature("hw.optional.arm.FEAT_DotProd") ? CL_CPU_DOTPROD : 0) |
           (has_feature("hw.optional.arm.FEAT_I8MM") ? CL_CPU_I8MM : 0);
}

#elif defined(__riscv) && defined(__linux__)
#include <sys/auxv.h>
#include <unistd.h>

unsigned cl_cpu_features(void) {
    // Linux's ABI; older headers lack the names.
    enum { HWPROBE = 258, KEY_EXTENSIONS = 4, V = 1 << 2, ZFH = 1 << 27, ZVFH = 1 << 30 };
    struct {
        int64_t key;
        uint64_t value;
    } probe = {KEY_EXTENSIONS, 0};
    // The probe describes the hardware; AT_HWCAP says whether this process may use its vectors.
    if (!has_all(getauxval(AT_HWCAP), 1 << ('V' - 'A')) ||
        syscall(HWPROBE, &probe, 1L, 0L, 0L, 0L) != 0)
        return 0;
    return has_all(probe.value, V | ZFH | ZVFH) ? CL_CPU_RVV : 0;
}

#else
unsigned cl_cpu_features(void) {
    return 0;
}
#endif
