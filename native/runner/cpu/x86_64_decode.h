// As much of an SSE or AVX instruction as the runner needs to know.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

enum { XMM_BYTES = 16, XSAVE_UPPER_HALVES = 576 };
enum { MAP_0F = 1, MAP_0F38 = 2, PREFIX_66 = 1, PREFIX_F3 = 2 };

typedef struct {
    int map, prefix, vector_bytes, second_source;
    bool is_vex, wide, high_register, high_index, high_base;
    const uint8_t *start;
    const uint8_t *opcode; // followed by ModRM, SIB and the displacement
} instruction;

// Of the old encodings, only those with no prefix or with F3 matter. Others have no map.
static inline instruction decode(const uint8_t *code) {
    if (code[0] != 0xc4 && code[0] != 0xc5) {
        const uint8_t *next = code + (code[0] == 0xf3);
        int rex = (*next & 0xf0) == 0x40 ? *next++ : 0;
        return (instruction){
            .map = *next == 0x0f ? MAP_0F : 0,
            .prefix = code[0] == 0xf3 ? PREFIX_F3 : 0,
            .vector_bytes = XMM_BYTES,
            .high_register = rex & 4,
            .high_index = rex & 2,
            .high_base = rex & 1,
            .start = code,
            .opcode = next + (*next == 0x0f),
        };
    }
    bool is_long = code[0] == 0xc4;
    int last = code[1 + is_long];
    return (instruction){
        .map = is_long ? code[1] & 0x1f : MAP_0F,
        .prefix = last & 3,
        .vector_bytes = last & 4 ? 2 * XMM_BYTES : XMM_BYTES,
        .second_source = ~last >> 3 & 15,
        .is_vex = true,
        .wide = is_long && last & 0x80,
        .high_register = !(code[1] & 0x80),
        .high_index = is_long && !(code[1] & 0x40),
        .high_base = is_long && !(code[1] & 0x20),
        .start = code,
        .opcode = code + 2 + is_long,
    };
}

// Of an instruction without an immediate.
static inline int length_of(instruction in) {
    int mode = in.opcode[1] >> 6, base = in.opcode[1] & 7;
    bool has_index = mode != 3 && base == 4;
    if (has_index)
        base = in.opcode[2] & 7;
    int displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return (int)(in.opcode - in.start) + 2 + has_index + displacement;
}

static inline uintptr_t operand_address(const mcontext_t *cpu, instruction in) {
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
    } else if (mode == 0 && base == 5)
        address = (uintptr_t)(cpu->gregs[REG_RIP] + length_of(in));
    bool has_base = mode != 0 || base != 5;
    if (has_base)
        address += (uintptr_t)cpu->gregs[names[base + 8 * in.high_base]];
    if (mode == 1)
        return address + (uintptr_t)*(const int8_t *)next;
    return address + (mode == 2 || !has_base ? (uintptr_t)*(const int32_t *)next : 0);
}

// Where a signal's context keeps the lower or the upper half of a vector register.
static inline uint8_t *half_of(const mcontext_t *cpu, int vector, bool upper) {
    return upper ? (uint8_t *)cpu->fpregs + XSAVE_UPPER_HALVES + vector * XMM_BYTES
                 : (uint8_t *)&cpu->fpregs->_xmm[vector];
}
