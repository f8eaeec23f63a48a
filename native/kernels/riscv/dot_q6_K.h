// The q6_K dot product. Codes stay unsigned; their bias of 32 is taken off through the bsums.
#pragma once

#include "sums.h"

// The eight sums of 16 products in one half of a block.
INLINE i32x8 q6_K_half(const cl_block_q6_K *w, const cl_block_q8_K *a, int half) {
    const u8x64 nibbles = LOAD_U8(64, w->ql + 64 * half);
    const u8x32 first = PIECE_U8X32(nibbles, 0), second = PIECE_U8X32(nibbles, 1);
    const u8x32 top = LOAD_U8(32, w->qh + 32 * half);
    const u8x32 u0 = __riscv_vmacc(__riscv_vand(first, 15, 32), 16, __riscv_vand(top, 3, 32), 32);
    const u8x32 u1 = __riscv_vmacc(__riscv_vand(second, 15, 32), 4, __riscv_vand(top, 12, 32), 32);
    const u8x32 u2 = __riscv_vor(__riscv_vsrl(first, 4, 32), __riscv_vand(top, 48, 32), 32);
    const u8x32 u3 = __riscv_vmacc(__riscv_vsrl(second, 4, 32), 16, __riscv_vsrl(top, 6, 32), 32);

    const int8_t *q = a->qs + 128 * half;
    const vint32m1_t low = sums_of_16(AS(i8, 32, u0), AS(i8, 32, u1), q);
    const vint32m1_t high = sums_of_16(AS(i8, 32, u2), AS(i8, 32, u3), q + 64);
    const i16x8 totals = SIZED(vle16_v_i16, 16)(a->bsums + 8 * half, 8);
    return __riscv_vwmacc(join_halves(low, high), -32, totals, 8);
}

INLINE i32x8 q6_K_scales(const cl_block_q6_K *w, int half) {
    return __riscv_vsext_vf4(LOAD_I8(8, w->scales + 8 * half), 8);
}

float KERNEL(dot_q6_K)(const void *weights, const void *activations, int64_t n) {
    const cl_block_q6_K *w = weights;
    const cl_block_q8_K *a = activations;
    float sum = 0.0f;
    for (const cl_block_q8_K *end = a + (size_t)n / CL_SUPER_BLOCK; a != end; w++, a++) {
        const i32x8 first = __riscv_vmul(q6_K_half(w, a, 0), q6_K_scales(w, 0), 8);
        sum = add_block(sum, &w->d, __riscv_vmacc(first, q6_K_half(w, a, 1), q6_K_scales(w, 1), 8),
                        a);
    }
    return sum + 0.0f;
}
