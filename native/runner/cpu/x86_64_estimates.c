// RCPPS, RSQRTPS and their scalar forms, which QEMU works out exactly.
#include "traps.h"
#include "x86_64_decode.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { RSQRT = 0x52, RCP = 0x53, XSAVE_COMPONENTS = 512, HAS_UPPER_HALVES = 4, LANES = 4 };

// Whatever the float mode, these instructions take a subnormal number for zero.
static float flushed(float value) {
    return fabsf(value) < FLT_MIN ? value * 0 : value;
}

bool xl_imitate(void *context, const uint8_t *code) {
    mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    instruction in = decode(code);
    if (in.map != MAP_0F || (*in.opcode != RSQRT && *in.opcode != RCP))
        return false;
    int operands = in.opcode[1], to = (operands >> 3 & 7) + 8 * in.high_register;
    int count = in.prefix == PREFIX_F3 ? 1 : in.vector_bytes / (int)sizeof(float);
    float inputs[2 * LANES], results[2 * LANES] = {0};
    if (operands >> 6 != 3)
        memcpy(inputs, (const void *)operand_address(cpu, in), count * sizeof(float));
    else
        for (int lane = 0; lane < count; lane += LANES)
            memcpy(inputs + lane, half_of(cpu, (operands & 7) + 8 * in.high_base, lane), XMM_BYTES);

    memcpy(results, half_of(cpu, in.is_vex ? in.second_source : to, false), XMM_BYTES);
    for (int lane = 0; lane < count; lane++)
        results[lane] = flushed(xl_estimate(flushed(inputs[lane]), *in.opcode == RSQRT, 0x1.8p-12));
    memcpy(half_of(cpu, to, false), results, XMM_BYTES);
    if (in.is_vex) {
        memcpy(half_of(cpu, to, true), results + LANES, XMM_BYTES);
        ((uint8_t *)cpu->fpregs)[XSAVE_COMPONENTS] |= HAS_UPPER_HALVES;
    }
    cpu->gregs[REG_RIP] += length_of(in);
    return true;
}
