// The iq4_xs dot product.
#pragma once

#include "sums.h"
#include "tables.h"

// Lane g picks its bits out of the words that hold those of all groups.
INLINE void store_iq4_xs_scales(int16_t scales[8], const cl_block_iq4_xs *w, u16x8 low_shift,
                                u16x8 high_shift) {
    uint16_t words[2];
    __builtin_memcpy(words, __builtin_assume_aligned(w->scales_low, 2), sizeof words);
    const u16x8 nibbles = __riscv_vmv_v_tu(SIZED(vmv_v_x_u16, 16)(words[1], 8),
                                           SIZED(vmv_v_x_u16, 16)(words[0], 8), 4);
    const u16x8 low = __riscv_vand(__riscv_vsrl(nibbles, low_shift, 8), 15, 8);
    const u16x8 pairs = SIZED(vmv_v_x_u16, 16)(w->scales_high, 8);
    const u16x8 high = __riscv_vand(__riscv_vsrl(pairs, high_shift, 8), 3, 8);
    __riscv_vse16(scales, __riscv_vsub(AS(i16, 16, __riscv_vmacc(low, 16, high, 8)), 32, 8), 8);
}

float KERNEL(dot_iq4_xs)(const void *weights, const void *activations, int64_t n) {
    const cl_block_iq4_xs *w = weights;
    const cl_block_q8_K *a = activations;
    const i8x16 table = LOAD_I8(16, cl_iq4_values);
    const u16x8 group = SIZED(vid_v_u16, 16)(8);
    const u16x8 high_shift = __riscv_vsll(group, 1, 8);
    const u16x8 low_shift = __riscv_vsll(group, 2, 8); // shifts are taken modulo 16
    float sum = 0.0f;
    for (const cl_block_q8_K *end = a + (size_t)n / CL_SUPER_BLOCK; a != end; w++, a++) {
        int16_t scales[8];
        store_iq4_xs_scales(scales, w, low_shift, high_shift);
#define MULTIPLY(g) const i16x16 p##g = table_products(table, w->qs + 16 * g, a->qs + 32 * g);
#define ADD(g)                                                                                     \
    total = g ? __riscv_vwmacc(total, scales[g], p##g, 16) : __riscv_vwmul(p0, scales[0], 16);
        REPEAT8(MULTIPLY)
        i32x16 total = SIZED(vundefined_i32, 64)();
        REPEAT8(ADD)
#undef MULTIPLY
#undef ADD
        sum = add_block(sum, &w->d, TOTAL(total, 16), a);
    }
    return sum + 0.0f;
}
