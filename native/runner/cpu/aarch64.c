#include "cpu.h"

#include <asm/hwcap.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <ucontext.h>

void xl_describe_cpu(FILE *json) {
    unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
    int vlen = first & HWCAP_SVE ? 8 * (prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK) : 128;
    fprintf(json, "\"arch\":\"aarch64\",\"features\":\"%s%s%s%s\",\"vlen\":%d",
            first & HWCAP_ASIMD ? "neon " : "", first & HWCAP_ASIMDDP ? "dotprod " : "",
            second & HWCAP2_I8MM ? "i8mm " : "", first & HWCAP_SVE ? "sve" : "", vlen);
}

uint64_t xl_interrupted_address(const void *context) {
    return ((const ucontext_t *)context)->uc_mcontext.pc;
}
