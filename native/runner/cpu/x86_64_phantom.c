#include "phantom.h"

#include <ucontext.h>

enum { XMM_BYTES = 16, XSAVE_UPPER_HALVES = 576, TRAP_FLAG = 0x100 };
enum { MAP_0F = 1, MAP_0F38 = 2, PREFIX_66 = 1, PREFIX_F3 = 2 };

typedef struct {
    int map, prefix, vector_bytes, second_source;
    bool wide, high_index, high_base;
    const uint8_t *opcode; // followed by ModRM, SIB and the displacement
} instruction;

static instruction decode(const uint8_t *code) {
    if (code[0] == 0xf3) { // of the old encodings, only CVTDQ2PD matters
        int rex = (code[1] & 0xf0) == 0x40 ? code[1] : 0;
        const uint8_t *escape = code + 1 + (rex != 0);
        return (instruction){*escape == 0x0f ? MAP_0F : 0,
                             PREFIX_F3,
                             XMM_BYTES,
                             0,
                             false,
                             rex & 2,
                             rex & 1,
                             escape + 1};
    }
    if (code[0] != 0xc4 && code[0] != 0xc5)
        return (instruction){.opcode = code};
    bool is_long = code[0] == 0xc4;
    int last = code[1 + is_long];
    return (instruction){
        .map = is_long ? code[1] & 0x1f : MAP_0F,
        .prefix = last & 3,
        .vector_bytes = last & 4 ? 2 * XMM_BYTES : XMM_BYTES,
        .second_source = ~last >> 3 & 15,
        .wide = is_long && last & 0x80,
        .high_index = is_long && !(code[1] & 0x40),
        .high_base = is_long && !(code[1] & 0x20),
        .opcode = code + 2 + is_long,
    };
}

static uintptr_t operand_address(const mcontext_t *cpu, instruction in) {
    static const int names[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15};
    const uint8_t *next = in.opcode + 2;
    int mode = in.opcode[1] >> 6, base = in.opcode[1] & 7;
    uintptr_t address = 0;
    if (base == 4) {
        int index = (*next >> 3 & 7) + 8 * in.high_index;
        address = index == 4 ? 0 : (uintptr_t)cpu->gregs[names[index]] << (*next >> 6);
        base = *next++ & 7;
    }
    bool has_base = mode != 0 || base != 5;
    if (has_base)
        address += (uintptr_t)cpu->gregs[names[base + 8 * in.high_base]];
    if (mode == 1)
        return address + (uintptr_t)*(const int8_t *)next;
    return address + (mode == 2 || !has_base ? (uintptr_t)*(const int32_t *)next : 0);
}

static bool top_bit(const mcontext_t *cpu, int vector, int byte) {
    const uint8_t *lower = (const uint8_t *)&cpu->fpregs->_xmm[vector];
    const uint8_t *upper = (const uint8_t *)cpu->fpregs + XSAVE_UPPER_HALVES + vector * XMM_BYTES;
    return (byte < XMM_BYTES ? lower[byte] : upper[byte - XMM_BYTES]) >> 7;
}

// VMASKMOV and VPMASKMOV read only the lanes whose mask has its top bit set.
static bool masked_load_avoids(const mcontext_t *cpu, instruction in, uintptr_t page) {
    int lane = *in.opcode == 0x2d || in.wide ? 8 : 4;
    for (int byte = 0; byte < in.vector_bytes; byte++)
        if (top_bit(cpu, in.second_source, byte / lane * lane + lane - 1) &&
            (operand_address(cpu, in) + (uintptr_t)byte) / 4096 == page / 4096)
            return false;
    return true;
}

// The size of an operand that QEMU takes for a whole vector; 0 for any other instruction.
static int narrow_operand_bytes(instruction in) {
    int high = *in.opcode >> 4, low = *in.opcode & 15;
    if (in.map == MAP_0F38 && in.prefix == PREFIX_66 && high >= 9 && high <= 11 && low > 8 &&
        low & 1)
        return in.wide ? 8 : 4; // the scalar FMAs
    if (in.map == MAP_0F && in.prefix == PREFIX_F3 && *in.opcode == 0xe6)
        return in.vector_bytes / 2; // CVTDQ2PD
    if (in.map == MAP_0F && in.prefix == PREFIX_66 && high >= 13 && low >= 1 && low <= 3 &&
        *in.opcode != 0xe3)
        return XMM_BYTES; // the count of a shift
    return 0;
}

bool xl_is_phantom_read(const void *context, uintptr_t page) {
    const mcontext_t *cpu = &((const ucontext_t *)context)->uc_mcontext;
    instruction in = decode((const uint8_t *)cpu->gregs[REG_RIP]);
    if (in.map == MAP_0F38 && in.prefix == PREFIX_66 &&
        (*in.opcode == 0x2c || *in.opcode == 0x2d || *in.opcode == 0x8c))
        return masked_load_avoids(cpu, in, page);
    int bytes = narrow_operand_bytes(in);
    return bytes && operand_address(cpu, in) + (uintptr_t)bytes <= page;
}

void xl_single_step(void *context, bool enabled) {
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = enabled ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}
