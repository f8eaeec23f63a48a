// The q6_K dot product. Codes stay unsigned; their bias of 32 is taken off through the bsums.
#pragma once

#include "sums.h"

INLINE void add_q6_K_half(totals *even, totals *odd, const cl_block_q6_K *w, const cl_block_q8_K *a,
                          int half) {
    const u8x32 first = LOAD_U8(32, w->ql + 64 * half),
                second = LOAD_U8(32, w->ql + 64 * half + 32);
    const u8x32 top = LOAD_U8(32, w->qh + 32 * half);
    const u8x32 u0 = __riscv_vmacc(__riscv_vand(first, 15, 32), 16, __riscv_vand(top, 3, 32), 32);
    const u8x32 u1 = __riscv_vmacc(__riscv_vand(second, 15, 32), 4, __riscv_vand(top, 12, 32), 32);
    const u8x32 u2 = __riscv_vor(__riscv_vsrl(first, 4, 32), __riscv_vand(top, 48, 32), 32);
    const u8x32 u3 = __riscv_vmacc(__riscv_vsrl(second, 4, 32), 16, __riscv_vsrl(top, 6, 32), 32);

    add_groups_of_16(even, odd, 8 * half, AS(i8, 32, u0), AS(i8, 32, u1), a->qs, w->scales);
    add_groups_of_16(even, odd, 8 * half + 4, AS(i8, 32, u2), AS(i8, 32, u3), a->qs, w->scales);
}

float KERNEL(dot_q6_K)(const void *weights, const void *activations, int64_t n) {
    const cl_block_q6_K *w = weights;
    const cl_block_q8_K *a = activations;
    float sum = 0.0f;
    for (const cl_block_q8_K *end = a + (size_t)n / CL_SUPER_BLOCK; a != end; w++, a++) {
        const i16x16 biases = __riscv_vwmul(LOAD_I8(16, w->scales), -32, 16);
        const totals bias = totals_of_products(biases, SIZED(vle16_v_i16, 32)(a->bsums, 16));
        totals even, odd;
        add_q6_K_half(&even, &odd, w, a, 0);
        add_q6_K_half(&even, &odd, w, a, 1);
        sum = add_block(sum, &w->d, total_of(__riscv_vadd(even, bias, TOTAL_LANES), odd), a);
    }
    return sum + 0.0f;
}
