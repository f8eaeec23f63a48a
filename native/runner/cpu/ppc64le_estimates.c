// The estimates of reciprocals and of their square roots, which QEMU works out exactly.
#include "traps.h"

#include <string.h>
#include <ucontext.h>

enum { PROGRAM_COUNTER = 32, SECOND_HALVES = 34 }; // the latter in vectors, from the first VR

typedef struct {
    int to, from; // among the 64 VSX registers
    bool is_known, of_root, is_double, is_vector;
    double error;
} estimate;

static estimate decode(uint32_t word) {
    estimate found = {.to = word >> 21 & 31, .from = word >> 11 & 31, .error = 0x1p-14};
    uint32_t opcode = word >> 26, vsx = word >> 2 & 511, vmx = word & 2047, plain = word & 63;
    if (opcode == 60) {
        found.is_known = (vsx & ~(16 | 64 | 128)) == 10;
        found.of_root = !(vsx & 16), found.is_double = vsx & 64, found.is_vector = vsx & 128;
        found.to += 32 * (word & 1), found.from += 32 * (word >> 1 & 1);
    } else if (opcode == 4) {
        found.is_known = vmx == 266 || vmx == 330;
        found.of_root = vmx == 330, found.is_vector = true, found.error = 0x1p-12;
        found.to += 32, found.from += 32;
    } else if (opcode == 59 || opcode == 63) {
        found.is_known = plain == 48 || plain == 52;
        found.of_root = plain == 52, found.is_double = opcode == 63;
    }
    return found;
}

// A scalar lies in half 0, and always as a double.
static double *half_of(mcontext_t *cpu, int number, int half) {
    double *vectors = (double *)cpu->v_regs;
    if (number >= 32)
        return vectors + 2 * (number - 32) + !half;
    return half ? vectors + 2 * SECOND_HALVES + number : &cpu->fp_regs[number];
}

bool xl_imitate(void *context, const uint8_t *code) {
    mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    uint32_t word;
    memcpy(&word, code, sizeof word);
    estimate one = decode(word);
    if (!one.is_known)
        return false;
    for (int half = 0; half <= one.is_vector; half++) {
        double *from = half_of(cpu, one.from, half), *to = half_of(cpu, one.to, half);
        if (one.is_vector && !one.is_double) {
            float pair[2];
            memcpy(pair, from, sizeof pair);
            for (int lane = 0; lane < 2; lane++)
                pair[lane] = xl_estimate(pair[lane], one.of_root, one.error);
            memcpy(to, pair, sizeof pair);
        } else {
            double result = xl_estimate(*from, one.of_root, one.error);
            *to = one.is_double ? result : (float)result;
        }
    }
    cpu->gp_regs[PROGRAM_COUNTER] += sizeof word;
    return true;
}
