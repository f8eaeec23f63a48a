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

// The products of two neighbouring groups.
#if VLEN == 128
INLINE void pair_products(i16x16 *first, i16x16 *second, i8x32 table, const uint8_t *nibbles,
                          const int8_t *q) {
    *first = nibble_products(CL_IQ4_XS, __riscv_vget_i8m1(table, 0), nibbles, q);
    *second = nibble_products(CL_IQ4_XS, __riscv_vget_i8m1(table, 0), nibbles + 16, q + 32);
}
#else
// One register holds both. The activations are put in the order of the nibbles: the first halves
// of the two groups, and their second halves.
INLINE void pair_products(i16x16 *first, i16x16 *second, i8x32 table, const uint8_t *nibbles,
                          const int8_t *q) {
    const vbool8_t upper = __riscv_vmsgtu(__riscv_vid_v_u8m1(32), 15, 32);
    const u8x32 packed = LOAD_U8(32, nibbles);
    const i8x32 start = LOAD_I8(32, q), middle = LOAD_I8(32, q + 16), end = LOAD_I8(32, q + 32);
    const i8x32 low = __riscv_vrgather(table, __riscv_vand(packed, 15, 32), 32);
    const i8x32 high = __riscv_vrgather(table, __riscv_vsrl(packed, 4, 32), 32);
    i16x32 products = __riscv_vwmul(low, __riscv_vmerge(start, middle, upper, 32), 32);
    products = __riscv_vwmacc(products, high, __riscv_vmerge(middle, end, upper, 32), 32);
    *first = PIECE_I16X16(products, 0);
    *second = PIECE_I16X16(products, 1);
}
#endif

float KERNEL(dot_iq4_xs)(const void *weights, const void *activations, int64_t n) {
    const cl_block_iq4_xs *w = weights;
    const cl_block_q8_K *a = activations;
    const i8x32 table = SIZED(vle8_v_i8, 32)(cl_iq4_values, 16);
    const u16x8 group = SIZED(vid_v_u16, 16)(8);
    const u16x8 high_shift = __riscv_vsll(group, 1, 8);
    const u16x8 low_shift = __riscv_vsll(group, 2, 8); // shifts are taken modulo 16
    float sum = 0.0f;
    for (const cl_block_q8_K *end = a + (size_t)n / CL_SUPER_BLOCK; a != end; w++, a++) {
        int16_t scales[8];
        store_iq4_xs_scales(scales, w, low_shift, high_shift);
#define MULTIPLY(i)                                                                                \
    i16x16 p##i, r##i;                                                                             \
    pair_products(&p##i, &r##i, table, w->qs + 32 * i, a->qs + 64 * i);
        REPEAT4(MULTIPLY)
#undef MULTIPLY
        i32x16 even = __riscv_vwmul(p0, scales[0], 16), odd = __riscv_vwmul(r0, scales[1], 16);
#define ADD(i)                                                                                     \
    even = __riscv_vwmacc(even, scales[2 * i], p##i, 16);                                          \
    odd = __riscv_vwmacc(odd, scales[2 * i + 1], r##i, 16)
        ADD(1);
        ADD(2);
        ADD(3);
#undef ADD
        sum = add_block(sum, &w->d, TOTAL(__riscv_vadd(even, odd, 16), 16), a);
    }
    return sum + 0.0f;
}
