#include "cpu.h"

#include <string.h>
#include <sys/auxv.h>
#include <ucontext.h>

enum { PAGE_BYTES = 4096 };

void xl_describe_cpu(FILE *json) {
    unsigned long has = getauxval(AT_HWCAP);
    fprintf(json, "\"arch\":\"s390x\",\"features\":\"%s%s%s\",\"vlen\":%d",
            has & HWCAP_S390_VX ? "vx " : "", has & HWCAP_S390_VXE ? "vxe " : "",
            has & HWCAP_S390_VXRS_EXT2 ? "vxe2" : "", has & HWCAP_S390_VX ? 128 : 0);
}

uint64_t xl_interrupted_address(const void *context) {
    return ((const ucontext_t *)context)->uc_mcontext.psw.addr;
}

void xl_resume_at(void *context, uintptr_t address) {
    ((ucontext_t *)context)->uc_mcontext.psw.addr = address;
}

bool xl_interrupted_atomic(const void *context) {
    // Compare and swap, and the loads that also add, and, or, or flip.
    static const uint8_t long_forms[] = {0x14, 0x30, 0x31, 0x3e, 0xe4, 0xe6, 0xe7,
                                         0xe8, 0xea, 0xf4, 0xf6, 0xf7, 0xf8, 0xfa};
    const uint8_t *code = (const uint8_t *)xl_interrupted_address(context);
    return code[0] == 0xba || code[0] == 0xbb ||
           (code[0] == 0xeb && memchr(long_forms, code[5], sizeof long_forms));
}

static uintptr_t address_register(const void *context, int number) {
    return number ? ((const ucontext_t *)context)->uc_mcontext.gregs[number] : 0;
}

static uintptr_t based(const void *context, const uint8_t field[2]) {
    return address_register(context, field[0] >> 4) + ((field[0] & 15) << 8 | field[1]);
}

static uintptr_t first_operand(const void *context, const uint8_t *code) {
    uint8_t op = code[0];
    if (op == 0x0e || op == 0xa8) // a long move, whose register follows its progress
        return ((const ucontext_t *)context)->uc_mcontext.gregs[code[1] >> 4];
    if (op == 0xc4 || op == 0xc6) { // relative to the instruction
        int32_t halfwords;
        memcpy(&halfwords, code + 2, sizeof halfwords);
        return (uintptr_t)code + 2 * (intptr_t)halfwords;
    }
    bool is_vector = op == 0xe6 || op == 0xe7;
    bool has_index = op < 0x80 || op == 0xe3 || op == 0xed || (is_vector && code[5] < 0x10);
    bool is_far = op == 0xe3 || op == 0xeb || (op == 0xed && (code[5] & 0xfc) == 0x64);
    return based(context, code + 2) + address_register(context, has_index ? code[1] & 15 : 0) +
           (is_far ? (int8_t)code[4] * 4096 : 0);
}

// The CPU names only the page, so the instruction has to say the rest.
void *xl_faulting_address(const void *context, void *reported) {
    const uint8_t *code = (const uint8_t *)xl_interrupted_address(context);
    uintptr_t page = (uintptr_t)reported;
    if ((uintptr_t)code - page < PAGE_BYTES)
        return (void *)code;
    if (code[0] == 0x44 || (code[0] == 0xc6 && !(code[1] & 15))) // it executes another instruction
        code = (const uint8_t *)first_operand(context, code);
    uintptr_t first = first_operand(context, code);
    uintptr_t second = code[0] >> 4 == 0xd ? based(context, code + 4) : first;
    return (void *)(first - page < PAGE_BYTES ? first : second - page < PAGE_BYTES ? second : page);
}
