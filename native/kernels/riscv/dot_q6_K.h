// The q6_K dot product. Codes stay unsigned; their bias of 32 is taken off through the bsums.
#pragma once

#include "sums.h"

INLINE totals add_q6_K_half(totals sum, const cl_block_q6_K *w, const cl_block_q8_K *a, int half) {
    const u8x32 first = LOAD_U8(32, w->ql + 64 * half),
                second = LOAD_U8(32, w->ql + 64 * half + 32);
    const u8x32 top = LOAD_U8(32, w->qh + 32 * half);
    const u8x32 u0 = __riscv_vmacc(__riscv_vand(first, 15, 32), 16, __riscv_vand(top, 3, 32), 32);
    const u8x32 u1 = __riscv_vmacc(__riscv_vand(second, 15, 32), 4, __riscv_vand(top, 12, 32), 32);
    const u8x32 u2 = __riscv_vor(__riscv_vsrl(first, 4, 32), __riscv_vand(top, 48, 32), 32);
    const u8x32 u3 = __riscv_vmacc(__riscv_vsrl(second, 4, 32), 16, __riscv_vsrl(top, 6, 32), 32);

    const int8_t *q = a->qs + 128 * half, *scales = w->scales + 8 * half;
    sum = add_groups_of_16(sum, AS(i8, 32, u0), AS(i8, 32, u1), q, scales);
    return add_groups_of_16(sum, AS(i8, 32, u2), AS(i8, 32, u3), q + 64, scales + 4);
}

float KERNEL(dot_q6_K)(const void *weights, const void *activations, int64_t n) {
    const cl_block_q6_K *w = weights;
    const cl_block_q8_K *a = activations;
    float sum = 0.0f;
    for (const cl_block_q8_K *end = a + (size_t)n / CL_SUPER_BLOCK; a != end; w++, a++) {
        const i16x16 biases = __riscv_vwmul(LOAD_I8(16, w->scales), -32, 16);
        totals total = totals_of_products(biases, SIZED(vle16_v_i16, 32)(a->bsums, 16));
        total = add_q6_K_half(add_q6_K_half(total, w, a, 0), w, a, 1);
        sum = add_block(sum, &w->d, TOTAL(total, TOTAL_LANES), a);
    }
    return sum + 0.0f;
}
