// The iq4_xs dot product.
#pragma once

#include "sums.h"
#include "tables.h"

float KERNEL(dot_iq4_xs)(const void *weights, const void *activations, int64_t n) {
    const cl_block_iq4_xs *w = weights;
    const cl_block_q8_K *a = activations;
    const i8x16 table = LOAD_I8(16, cl_iq4_values);
    const u32x8 group = SIZED(vid_v_u32, 32)(8);
    const u32x8 high_shift = __riscv_vsll(group, 1, 8), low_shift = __riscv_vsll(group, 2, 8);
    float sum = 0.0f;
    for (const cl_block_q8_K *end = a + (size_t)n / CL_SUPER_BLOCK; a != end; w++, a++) {
#define SUM(g) const vint32m1_t s##g = sum16(table_products(table, w->qs + 16 * g, a->qs + 32 * g));
        REPEAT8(SUM)
#undef SUM
        uint32_t low_bits;
        __builtin_memcpy(&low_bits, __builtin_assume_aligned(w->scales_low, 2), sizeof low_bits);
        const u32x8 low = __riscv_vsrl(SIZED(vmv_v_x_u32, 32)(low_bits, 8), low_shift, 8);
        const u32x8 high = __riscv_vsrl(SIZED(vmv_v_x_u32, 32)(w->scales_high, 8), high_shift, 8);
        const u32x8 biased =
            __riscv_vmacc(__riscv_vand(low, 15, 8), 16, __riscv_vand(high, 3, 8), 8);
        const i32x8 scales = __riscv_vsub(AS(i32, 32, biased), 32, 8);
        sum = add_block(sum, &w->d, __riscv_vmul(JOIN8(s), scales, 8), a);
    }
    return sum + 0.0f;
}
