#include "cpu.h"

#include <cpuid.h>
#include <stdbool.h>
#include <ucontext.h>

// The builtin also asks whether the system saves the registers.
#define NAME_IF_SUPPORTED(name) fputs(__builtin_cpu_supports(name) ? name " " : "", json)

void xl_describe_cpu(FILE *json) {
    unsigned a, b, c = 0, d = 0, more = 0;
    __get_cpuid_count(7, 1, &more, &b, &c, &d);
    __get_cpuid_count(7, 0, &a, &b, &c, &d);
    bool amx = d >> 25 & 1;
    __get_cpuid(1, &a, &b, &c, &d);
    bool avx2 = __builtin_cpu_supports("avx2");
    fputs("\"arch\":\"x86_64\",\"features\":\"", json);
    fputs(c & bit_SSE4_2 ? "sse42 " : "", json);
    fputs(c & bit_F16C ? "f16c " : "", json);
    fputs(avx2 && more & bit_AVXVNNI ? "avxvnni " : "", json);
    fputs(amx ? "amx " : "", json);
    NAME_IF_SUPPORTED("avx");
    NAME_IF_SUPPORTED("avx2");
    NAME_IF_SUPPORTED("fma");
    NAME_IF_SUPPORTED("avx512f");
    NAME_IF_SUPPORTED("avx512cd");
    NAME_IF_SUPPORTED("avx512dq");
    NAME_IF_SUPPORTED("avx512bw");
    NAME_IF_SUPPORTED("avx512vl");
    NAME_IF_SUPPORTED("avx512vbmi");
    NAME_IF_SUPPORTED("avx512vnni");
    NAME_IF_SUPPORTED("avx512bf16");
    fprintf(json, "\",\"vlen\":%d", avx2 ? 256 : 0);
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
