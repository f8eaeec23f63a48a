// vfredusum and vfwredusum may add in any order. QEMU goes from left to right, just as a plain loop
// does, so here they add in a tree, as real CPUs do. And a fault-only-first load may
// shorten vl without any fault, which QEMU never does.
//
// Only some versions of QEMU restore the vector registers after a signal. So the work is done
// outside the handler, and a second signal brings back the other registers.
#include "traps.h"

#include <string.h>
#include <ucontext.h>

#ifdef __FLT16_MAX__
typedef _Float16 half;
#else
typedef float half; // such a compiler has no intrinsics for RVV either
#endif

enum { WIDENING = 0x31, TAIL_AGNOSTIC = 0x40, STACK_ROOM = 512 };

static _Thread_local mcontext_t interrupted;
extern char xl_end_of_detour[];

#define WITH_VECTORS(code) ".option push\n .option arch, +v\n" code "\n .option pop\n"
#define EACH_GROUP(move)                                                                           \
    WITH_VECTORS(".irp n, 0, 8, 16, 24\n" move " v\\n, (%0)\n add %0, %0, %1\n .endr")

static double read_float(const uint8_t *at, size_t bytes) {
    return bytes == 2 ? *(const half *)at : bytes == 4 ? *(const float *)at : *(const double *)at;
}

// A sum of two narrower floats is rounded alike by way of a double.
static double rounded(double value, size_t bytes) {
    return bytes == 2 ? (half)value : bytes == 4 ? (float)value : value;
}

static void add_in_a_tree(uint32_t word) {
    size_t length, type, size;
    __asm__ volatile("csrr %0, 0xc20\n csrr %1, 0xc21\n csrr %2, 0xc22"
                     : "=r"(length), "=r"(type), "=r"(size));
    _Alignas(double) uint8_t registers[32 * size], *next = registers;
    __asm__ volatile(EACH_GROUP("vs8r.v") : "+&r"(next) : "r"(8 * size) : "memory");
    size_t narrow = 1 << (type >> 3 & 7), wide = narrow << (word >> 26 == WIDENING), count = 0;
    uint8_t *terms = registers + (word >> 20 & 31) * size,
            *to = registers + (word >> 7 & 31) * size;

    double sums[length + 1];
    for (size_t i = 0; i < length; i++)
        if (word >> 25 & 1 || registers[i / 8] >> i % 8 & 1)
            sums[count++] = read_float(terms + i * narrow, narrow);
    for (; count > 1; count = (count + 1) / 2)
        for (size_t i = 0; i < count / 2; i++)
            sums[i] = rounded(sums[i] + sums[i + (count + 1) / 2], wide);
    double sum = read_float(registers + (word >> 15 & 31) * size, wide);
    if (count)
        sum += sums[0];

    if (length) {
        if (type & TAIL_AGNOSTIC)
            for (size_t i = 0; i < size; i++)
                to[i] = 0xff;
        if (wide == 2)
            *(half *)to = (half)sum;
        else if (wide == 4)
            *(float *)to = (float)sum;
        else
            *(double *)to = sum;
    }
    next = registers;
    __asm__ volatile(EACH_GROUP("vl8re8.v") : "+&r"(next) : "r"(8 * size) : "memory");
}

static void halve_length(uint32_t word) {
    (void)word;
    size_t length, type;
    __asm__ volatile("csrr %0, 0xc20\n csrr %1, 0xc21" : "=r"(length), "=r"(type));
    __asm__ volatile(WITH_VECTORS("vsetvl zero, %0, %1") : : "r"((length + 1) / 2), "r"(type));
}

__asm__(".pushsection .text\n .globl xl_end_of_detour\n xl_end_of_detour: unimp\n .popsection\n");

static void detour(void *context, void (*work)(uint32_t), uint32_t word, size_t skipped_bytes) {
    mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    memcpy(interrupted.__gregs, cpu->__gregs, sizeof cpu->__gregs);
    interrupted.__fpregs.__d = cpu->__fpregs.__d;
    interrupted.__gregs[REG_PC] += skipped_bytes;
    cpu->__gregs[REG_SP] = (cpu->__gregs[REG_SP] - STACK_ROOM) & -16ul;
    cpu->__gregs[REG_A0] = (int32_t)word;
    cpu->__gregs[REG_RA] = (uintptr_t)xl_end_of_detour;
    cpu->__gregs[REG_PC] = (uintptr_t)work;
}

bool xl_imitate(void *context, const uint8_t *code) {
    uint32_t word;
    memcpy(&word, code, sizeof word);
    detour(context, add_in_a_tree, word, sizeof word);
    return true;
}

void xl_shorten_load(void *context) {
    detour(context, halve_length, 0, 0);
}

bool xl_finish_imitation(void *context) {
    mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    if (cpu->__gregs[REG_PC] != (uintptr_t)xl_end_of_detour)
        return false;
    memcpy(cpu->__gregs, interrupted.__gregs, sizeof cpu->__gregs);
    cpu->__fpregs.__d = interrupted.__fpregs.__d;
    return true;
}
