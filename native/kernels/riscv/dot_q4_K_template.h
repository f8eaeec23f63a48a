// The q4_K and q5_K dot products.
#pragma once

#include "sums.h"

// Byte 2g of the unpacked scales is the scale of group g, and byte 2g + 1 its minimum.
static const struct {
    uint8_t low_index[16], low_shift[16], low_mask[16], high_index[16];
} scale_fields = {
    {0, 4, 1, 5, 2, 6, 3, 7, 8, 8, 9, 9, 10, 10, 11, 11},
    {0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 0, 4, 0, 4, 0, 4},
    {63, 63, 63, 63, 63, 63, 63, 63, 15, 15, 15, 15, 15, 15, 15, 15},
    {255, 255, 255, 255, 255, 255, 255, 255, 0, 4, 1, 5, 2, 6, 3, 7}, // 255 gathers a zero
};

// Adds 16 to the codes whose bit is set in `bits`, for a bit from 0 to 3.
INLINE i8x32 with_fifth_bit(u8x32 nibbles, u8x32 bits, int bit) {
    return AS(i8, 32, __riscv_vmacc(nibbles, 16 >> bit, __riscv_vand(bits, 1 << bit, 32), 32));
}

INLINE void add_half_block(cl_type type, totals *even, totals *odd, int half,
                           const uint8_t *nibbles, u8x32 bits, const int8_t *q,
                           const int8_t *scales) {
    const u8x32 first = LOAD_U8(32, nibbles + 64 * half),
                second = LOAD_U8(32, nibbles + 64 * half + 32);
    const u8x32 u0 = __riscv_vand(first, 15, 32), u1 = __riscv_vsrl(first, 4, 32);
    const u8x32 u2 = __riscv_vand(second, 15, 32), u3 = __riscv_vsrl(second, 4, 32);
#define CODES(i)                                                                                   \
    const i8x32 w##i = type == CL_Q5_K ? with_fifth_bit(u##i, bits, i) : AS(i8, 32, u##i);
    REPEAT4(CODES)
#undef CODES
    add_groups_of_32(even, odd, 4 * half, w0, w1, w2, w3, q, scales, 2);
}

INLINE i16x8 group_totals(const cl_block_q8_K *a) {
    const JOIN(vint16, LMUL_16, x2_t) pairs =
        JOIN(__riscv_vlseg2e16_v_i16, LMUL_16, x2)(a->bsums, 8);
    return __riscv_vadd(SIZED(vget_i16, 16)(pairs, 0), SIZED(vget_i16, 16)(pairs, 1), 8);
}

INLINE float dot_with_minimums(cl_type type, const uint8_t *block, const cl_block_q8_K *a,
                               int64_t n) {
    const size_t bytes = type == CL_Q5_K ? sizeof(cl_block_q5_K) : sizeof(cl_block_q4_K);
    const u8x16 low_index = LOAD_U8(16, scale_fields.low_index);
    const u8x16 low_shift = LOAD_U8(16, scale_fields.low_shift);
    const u8x16 low_mask = LOAD_U8(16, scale_fields.low_mask);
    const u8x16 high_index = LOAD_U8(16, scale_fields.high_index);
    float sum = 0.0f;
    for (const cl_block_q8_K *end = a + (size_t)n / CL_SUPER_BLOCK; a != end; block += bytes, a++) {
        // The formats start alike and both end in 128 bytes of nibbles. q4_K ignores `bits`.
        const cl_block_q4_K *w = (const cl_block_q4_K *)block;
        const u8x16 packed = LOAD_U8(16, block + offsetof(cl_block_q4_K, scales));
        const u8x16 low = __riscv_vsrl(__riscv_vrgather(packed, low_index, 16), low_shift, 16);
        const u8x16 high = __riscv_vsrl(__riscv_vrgather(packed, high_index, 16), 6, 16);
        const u8x16 fields = __riscv_vmacc(__riscv_vand(low, low_mask, 16), 16, high, 16);
        int8_t scales[16];
        __riscv_vse8(scales, AS(i8, 16, fields), 16);

        const uint8_t *nibbles = block + bytes - 128;
        totals even, odd;
        const u8x32 bits = LOAD_U8(32, block + offsetof(cl_block_q5_K, qh));
        add_half_block(type, &even, &odd, 0, nibbles, bits, a->qs, scales);
        add_half_block(type, &even, &odd, 1, nibbles, __riscv_vsrl(bits, 4, 32), a->qs, scales);

        const u16x8 minimums = __riscv_vsrl(AS(u16, 16, fields), 8, 8);
        const float offset =
            load_half(&w->dmin) * TOTAL(__riscv_vwmulsu(group_totals(a), minimums, 8), 8);
        const float term = __builtin_fmaf(load_half(&w->d), total_of(even, odd), -offset);
        sum = __builtin_fmaf(term, a->d, sum);
    }
    return sum + 0.0f;
}

float KERNEL(dot_q4_K)(const void *weights, const void *activations, int64_t n) {
    return dot_with_minimums(CL_Q4_K, weights, activations, n);
}

float KERNEL(dot_q5_K)(const void *weights, const void *activations, int64_t n) {
    return dot_with_minimums(CL_Q5_K, weights, activations, n);
}
