#include "phantom.h"
#include "x86_64_decode.h"

enum { TRAP_FLAG = 0x100 };

static bool top_bit(const mcontext_t *cpu, int vector, int byte) {
    return half_of(cpu, vector, byte >= XMM_BYTES)[byte % XMM_BYTES] >> 7;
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
