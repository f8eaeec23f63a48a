#include "cpu.h"

#include <sys/auxv.h>
#include <ucontext.h>

enum { PROGRAM_COUNTER = 32 };

void xl_describe_cpu(FILE *json) {
    unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
    bool vectors = first & PPC_FEATURE_HAS_VSX;
    fprintf(json, "\"arch\":\"ppc64le\",\"features\":\"%s%s%s\",\"vlen\":%d", vectors ? "vsx " : "",
            second & PPC_FEATURE2_ARCH_3_00 ? "power9 " : "",
            second & PPC_FEATURE2_MMA ? "mma" : "", vectors ? 128 : 0);
}

uint64_t xl_interrupted_address(const void *context) {
    return ((const ucontext_t *)context)->uc_mcontext.gp_regs[PROGRAM_COUNTER];
}

bool xl_interrupted_atomic(const void *context) {
    uint32_t code = *(const uint32_t *)xl_interrupted_address(context), kind = code >> 1 & 1023;
    return code >> 26 == 31 && // a conditional store, of any size
           (kind == 694 || kind == 726 || kind == 150 || kind == 214 || kind == 182);
}
