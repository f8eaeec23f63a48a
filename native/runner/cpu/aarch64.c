#include "cpu.h"

#include <asm/hwcap.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <ucontext.h>

void xl_describe_cpu(FILE *json) {
    unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
    int vlen = first & HWCAP_SVE ? 8 * (prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK) : 128;
    fprintf(json, "\"arch\":\"aarch64\",\"features\":\"%s%s%s%s%s\",\"vlen\":%d",
            first & HWCAP_ASIMD ? "neon " : "", first & HWCAP_ASIMDDP ? "dotprod " : "",
            second & HWCAP2_I8MM ? "i8mm " : "", second >> 37 & 1 ? "sme2 " : "",
            first & HWCAP_SVE ? "sve" : "", vlen);
}

uint64_t xl_interrupted_address(const void *context) {
    return ((const ucontext_t *)context)->uc_mcontext.pc;
}

bool xl_has_misaligned_stack(const void *context) {
    return ((const ucontext_t *)context)->uc_mcontext.sp % 16;
}

bool xl_interrupted_atomic(const void *context) {
    uint32_t code = *(const uint32_t *)xl_interrupted_address(context);
    return (code & 0x3f000000) == 0x08000000 || // exclusive, releasing, or compare and swap
           (code & 0x3f200c00) == 0x38200000;   // LDADD and its kin
}
