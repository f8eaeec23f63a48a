#include "cpu.h"

#include <sys/auxv.h>
#include <ucontext.h>

enum { THUMB_STATE = 0x20 };

void xl_describe_cpu(FILE *json) {
    unsigned long has = getauxval(AT_HWCAP);
    fprintf(json, "\"arch\":\"armv7\",\"features\":\"%s%s\",\"vlen\":%d",
            has & HWCAP_ARM_NEON ? "neon " : "", has & HWCAP_ARM_VFPv4 ? "vfpv4" : "",
            has & HWCAP_ARM_NEON ? 128 : 0);
}

uint64_t xl_interrupted_address(const void *context) {
    return ((const ucontext_t *)context)->uc_mcontext.arm_pc;
}

// STREX, of any size.
bool xl_interrupted_atomic(const void *context) {
    const mcontext_t *state = &((const ucontext_t *)context)->uc_mcontext;
    if (!(state->arm_cpsr & THUMB_STATE))
        return (*(const uint32_t *)state->arm_pc & 0x0f9000f0) == 0x01800090;
    const uint16_t *code = (const uint16_t *)state->arm_pc;
    return (code[0] & 0xff70) == 0xe840;
}
