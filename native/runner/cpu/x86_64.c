#include "cpu.h"

#include <cpuid.h>
#include <string.h>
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

enum { HALF_VECTOR = 16, XSAVE_UPPER_HALVES = 576 };

static uint8_t *vector_byte(mcontext_t *cpu, int number, int byte) {
    if (byte < HALF_VECTOR)
        return (uint8_t *)&cpu->fpregs->_xmm[number] + byte;
    return (uint8_t *)cpu->fpregs + XSAVE_UPPER_HALVES + (number - 1) * HALF_VECTOR + byte;
}

// Decodes the memory operand of a three-byte VEX instruction, and finds the instruction's end.
static uintptr_t operand_address(const mcontext_t *cpu, const uint8_t *code, const uint8_t **end) {
    static const int names[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15};
    const uint8_t *next = code + 5;
    int mode = code[4] >> 6, base = code[4] & 7;
    uintptr_t address = 0;
    if (base == 4) {
        int index = (*next >> 3 & 7) | (code[1] & 0x40 ? 0 : 8);
        address = index == 4 ? 0 : (uintptr_t)cpu->gregs[names[index]] << (*next >> 6);
        base = *next++ & 7;
    }
    bool has_base = mode != 0 || base != 5;
    if (has_base)
        address += (uintptr_t)cpu->gregs[names[base | (code[1] & 0x20 ? 0 : 8)]];
    int displacement_bytes = mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0;
    *end = next + displacement_bytes;
    if (displacement_bytes)
        address += (uintptr_t)(displacement_bytes == 1 ? *(int8_t *)next : *(int32_t *)next);
    return address;
}

// QEMU loads the whole vector of a VMASKMOV or VPMASKMOV, where hardware skips the masked lanes.
bool xl_excuse_fault(void *context, uintptr_t start, uintptr_t end) {
    mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    const uint8_t *code = (const uint8_t *)cpu->gregs[REG_RIP], *next;
    bool is_vex_66_0f38 = code[0] == 0xc4 && (code[1] & 0x1f) == 2 && (code[2] & 3) == 1;
    if (!is_vex_66_0f38 || (code[3] != 0x2c && code[3] != 0x2d && code[3] != 0x8c))
        return false;
    int lane = code[3] == 0x2d || code[2] & 0x80 ? 8 : 4, width = code[2] & 4 ? 32 : 16;
    int mask = ~code[2] >> 3 & 15, destination = (code[4] >> 3 & 7) | (code[1] & 0x80 ? 0 : 8);
    uintptr_t address = operand_address(cpu, code, &next);

    uint8_t loaded[2 * HALF_VECTOR] = {0};
    for (int byte = 0; byte < width; byte++) {
        if (!(*vector_byte(cpu, mask, byte / lane * lane + lane - 1) & 0x80))
            continue;
        if (address + byte >= start && address + byte < end)
            return false;
        loaded[byte] = *(const uint8_t *)(address + byte);
    }
    memcpy(vector_byte(cpu, destination, 0), loaded, HALF_VECTOR);
    memcpy(vector_byte(cpu, destination, HALF_VECTOR), loaded + HALF_VECTOR, HALF_VECTOR);
    cpu->gregs[REG_RIP] = (greg_t)next;
    return true;
}
