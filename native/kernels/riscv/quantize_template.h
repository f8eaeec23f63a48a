// Quantizers of activations.
#pragma once

#include "sums.h"

INLINE f32x32 load_floats(const float *x) {
    return SIZED(vle32_v_f32, 128)(x, 32);
}

// Two vectors at a time share the changes of vtype.
INLINE void store_rounded(int8_t *first_q, int8_t *second_q, f32x32 first, f32x32 second) {
    const i16x32 a = __riscv_vfncvt_x(first, 32), b = __riscv_vfncvt_x(second, 32);
    __riscv_vse8(first_q, __riscv_vncvt_x(a, 32), 32);
    __riscv_vse8(second_q, __riscv_vncvt_x(b, 32), 32);
}

// Stores the scale of a q8_0 block, and returns its values divided by that.
INLINE f32x32 scale_block(const float *source, cl_block_q8_0 *block) {
    const vfloat32m1_t zero = __riscv_vfmv_v_f_f32m1(0.0f, 4);
    const f32x32 x = load_floats(source);
    const float d = __riscv_vfmv_f(__riscv_vfredmax(__riscv_vfabs(x, 32), zero, 32)) / 127.0f;
    *(stored_half *)&block->d = (_Float16)d;
    // When 1 / d would overflow, the values are so small that they round to 0 as they are.
    return __builtin_expect(d > 0x1p-128f, 1) ? __riscv_vfmul(x, 1.0f / d, 32) : x;
}

void KERNEL(quantize_q8_0)(const float *source, void *blocks, int64_t n) {
    cl_block_q8_0 *block = blocks;
    for (const float *end = source + (n & -64); source != end; source += 64, block += 2) {
        const f32x32 first = scale_block(source, block);
        const f32x32 second = scale_block(source + 32, block + 1);
        store_rounded(block[0].qs, block[1].qs, first, second);
    }
    if (n & 32) {
        const f32x32 last = scale_block(source, block);
        store_rounded(block->qs, block->qs, last, last);
    }
}

// The first element of a 256-element block that has the largest magnitude.
INLINE float first_extreme(const float *x) {
    const f32x32 first = load_floats(x), second = load_floats(x + 32);
    f32x32 highs = __riscv_vfmax(first, second, 32), lows = __riscv_vfmin(first, second, 32);
#pragma GCC unroll 6
    for (int i = 64; i < CL_SUPER_BLOCK; i += 32) {
        const f32x32 next = load_floats(x + i);
        highs = __riscv_vfmax(highs, next, 32);
        lows = __riscv_vfmin(lows, next, 32);
    }
    const vfloat32m1_t zero = __riscv_vfmv_v_f_f32m1(0.0f, 1);
    const float high = __riscv_vfmv_f(__riscv_vfredmax(highs, zero, 32));
    const float low = __riscv_vfmv_f(__riscv_vfredmin(lows, zero, 32));
    if (high != -low) {
        return high > -low ? high : low;
    }
    for (int i = 0; i < CL_SUPER_BLOCK; i += 32) { // both signs occur, so position decides
        const f32x32 magnitudes = __riscv_vfabs(load_floats(x + i), 32);
        const long lane = __riscv_vfirst(__riscv_vmfeq(magnitudes, high, 32), 32);
        if (lane >= 0) {
            return x[i + lane];
        }
    }
    return 0.0f;
}

INLINE void store_group_sums(cl_block_q8_K *block) {
    const vint16m1_t zero = __riscv_vmv_v_x_i16m1(0, 8);
#pragma GCC unroll 2
    for (int g = 0; g < 16; g += 8) {
#define SUM(i)                                                                                     \
    const vint16m1_t s##i = __riscv_vwredsum(LOAD_I8(16, block->qs + 16 * (g + i)), zero, 16);
#define JOIN_SUM(i) sums = i ? __riscv_vslideup(sums, s##i, i, 8) : s0;
        REPEAT8(SUM)
        vint16m1_t sums = zero;
        REPEAT8(JOIN_SUM)
#undef SUM
#undef JOIN_SUM
        __riscv_vse16(block->bsums + g, sums, 8);
    }
}

void KERNEL(quantize_q8_K)(const float *source, void *blocks, int64_t n) {
    cl_block_q8_K *block = blocks;
    for (const float *end = source + n; source != end; source += CL_SUPER_BLOCK, block++) {
        const float extreme = first_extreme(source);
        const float reciprocal = -127.0f / extreme;
        const float factor = __builtin_isinf(reciprocal) ? 0.0f : reciprocal;
        block->d = extreme != 0.0f ? 1.0f / reciprocal : 0.0f;
#pragma GCC unroll 4
        for (int i = 0; i < CL_SUPER_BLOCK; i += 64) {
            const f32x32 first = __riscv_vfmul(load_floats(source + i), factor, 32);
            const f32x32 second = __riscv_vfmul(load_floats(source + i + 32), factor, 32);
            store_rounded(block->qs + i, block->qs + i + 32, first, second);
        }
        store_group_sums(block);
    }
}
