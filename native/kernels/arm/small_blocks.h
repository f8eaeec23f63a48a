// The formats with 32-element blocks: q8_0, q4_0, iq4_nl and mxfp4.
#pragma once

#include "arm/codes.h"
#include "arm/products.h"

// The scale of a block, with some of its codes behind it. Loading straight into a lane would chain
// the loads of consecutive blocks.
ARM_INLINE uint16x4_t take_block_head(cl_type type, cursor *at) {
    const uint16x4_t head = vreinterpret_u16_u8(vld1_u8(*at));
    advance(at, type == CL_MXFP4 ? 1 : sizeof(cl_half));
    return head;
}

ARM_INLINE float32x4_t decode_scales(cl_type type, const uint16x4_t heads[4]) {
    const uint16x4_t bits = vzip1_u16(vzip1_u16(heads[0], heads[2]), vzip1_u16(heads[1], heads[3]));
    return type == CL_MXFP4 ? mxfp4_scales(vand_u16(bits, vdup_n_u16(0xff)))
                            : vcvt_f32_f16(vreinterpret_f16_u16(bits));
}

// The value of each nibble. q8_0 has no use for it.
ARM_INLINE int8x16_t small_block_table(cl_type type) {
    const int8x16_t linear = {-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7};
    return type == CL_MXFP4    ? vld1q_s8(cl_mxfp4_values)
           : type == CL_IQ4_NL ? vld1q_s8(cl_iq4_values)
                               : linear;
}

ARM_INLINE int8x16x2_t take_small_codes(cl_type type, int8x16_t table, cursor *at) {
    if (type != CL_Q8_0) {
        return table_codes(table, take_16(at));
    }
    const uint8x16x2_t codes = take_32(at);
    return (int8x16x2_t){{as_signed(codes.val[0]), as_signed(codes.val[1])}};
}

// Adds up to four blocks, one to each lane of `sums`. The other lanes gain zero.
ARM_INLINE float32x4_t add_small_blocks(cl_type type, int8x16_t table, cursor *w, cursor *x,
                                        int64_t count, float32x4_t sums) {
    uint16x4_t weight_heads[4] = {0}, activation_heads[4] = {0};
    int32x4_t products[4];
    ARM_UNROLL
    for (int i = 0; i < 4; i++) {
        products[i] = vdupq_n_s32(0);
        if (i < count) {
            weight_heads[i] = take_block_head(type, w);
            activation_heads[i] = take_block_head(CL_Q8_0, x);
            const int8x16x2_t codes = take_small_codes(type, table, w);
            const uint8x16x2_t q = take_32(x);
            products[i] = dot_32(codes, q.val[0], q.val[1]);
        }
    }
    const float32x4_t scales =
        vmulq_f32(decode_scales(type, weight_heads), decode_scales(CL_Q8_0, activation_heads));
    return vfmaq_f32(sums, scales, vcvtq_f32_s32(sum_each(products)));
}

ARM_INLINE float dot_small_blocks(cl_type type, cursor w, cursor x, int64_t n) {
    const int8x16_t table = small_block_table(type);
    float32x4_t sums[2] = {vdupq_n_f32(0), vdupq_n_f32(0)};
    const uint64_t blocks = (uint64_t)n / CL_BLOCK;
    for (uint64_t left = blocks / 8; left > 0; left--) {
        sums[0] = add_small_blocks(type, table, &w, &x, 4, sums[0]);
        sums[1] = add_small_blocks(type, table, &w, &x, 4, sums[1]);
    }
    const int64_t rest = blocks % 8;
    if (rest > 0) {
        sums[0] = add_small_blocks(type, table, &w, &x, rest, sums[0]);
        sums[1] = add_small_blocks(type, table, &w, &x, rest - 4, sums[1]);
    }
    return fold_lanes(sums, 2);
}
