#include "cpu.h"

#include <asm/hwprobe.h>
#include <asm/unistd.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <ucontext.h>
#include <unistd.h>

void xl_describe_cpu(FILE *json) {
    bool vectors = getauxval(AT_HWCAP) & 1ul << ('V' - 'A');
    struct riscv_hwprobe extensions = {.key = RISCV_HWPROBE_KEY_IMA_EXT_0};
    syscall(__NR_riscv_hwprobe, &extensions, 1, 0, NULL, 0);
    unsigned long vector_bytes = 0;
    if (vectors)
        __asm__ volatile("csrr %0, 0xc22" : "=r"(vector_bytes)); // vlenb
    fprintf(json, "\"arch\":\"riscv64\",\"features\":\"%s%s\",\"vlen\":%lu", vectors ? "rvv " : "",
            extensions.value & RISCV_HWPROBE_EXT_ZVFH ? "zvfh" : "", 8 * vector_bytes);
}

uint64_t xl_interrupted_address(const void *context) {
    return ((const ucontext_t *)context)->uc_mcontext.__gregs[REG_PC];
}

bool xl_interrupted_atomic(const void *context) {
    return (*(const uint8_t *)xl_interrupted_address(context) & 0x7f) == 0x2f; // AMO or SC
}
