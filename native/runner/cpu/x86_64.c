#include "cpu.h"

#include <cpuid.h>
#include <stdbool.h>
#include <ucontext.h>

void xl_describe_cpu(FILE *json) {
    unsigned a, b, c = 0, d;
    __get_cpuid(1, &a, &b, &c, &d);
    bool avx2 = __builtin_cpu_supports("avx2");
    fprintf(json, "\"arch\":\"x86_64\",\"features\":\"%s%s%s\",\"vlen\":%d", avx2 ? "avx2 " : "",
            __builtin_cpu_supports("fma") ? "fma " : "", c & bit_F16C ? "f16c" : "",
            avx2 ? 256 : 0);
}

uint64_t xl_interrupted_address(const void *context) {
    return (uint64_t)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

bool xl_interrupted_atomic(const void *context) {
    const uint8_t *code = (const uint8_t *)xl_interrupted_address(context);
    code += *code == 0x66;                                  // the operand's size
    code += (*code & 0xf0) == 0x40;                         // REX
    return *code == 0xf0 || *code == 0x86 || *code == 0x87; // LOCK, or XCHG
}
