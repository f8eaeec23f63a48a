// Dot products of the formats whose 256-element blocks hold nibbles: q4_K, q5_K, q6_K and iq4_xs.
#pragma once

#include "arm/codes.h"
#include "arm/products.h"

// The codes of groups 2 * pair and 2 * pair + 1 of a q4_K or q5_K block, from 32 bytes of qs.
ARM_INLINE int8x16x4_t q4_K_pair_codes(cl_type type, const uint8x16_t qs[2], uint8x16x2_t missing,
                                       int pair) {
    int8x16x4_t codes;
    ARM_UNROLL
    for (int i = 0; i < 2; i++) {
        const int8x16x2_t split =
            type == CL_Q5_K ? q5_K_codes(qs[i], missing.val[i], pair) : nibble_codes(qs[i]);
        codes.val[i] = split.val[0];
        codes.val[2 + i] = split.val[1];
    }
    return codes;
}

// The complement of q5_K's qh. q4_K has no such field.
ARM_INLINE uint8x16x2_t take_missing_bits(cl_type type, cursor *w) {
    if (type != CL_Q5_K) {
        return (uint8x16x2_t){{vdupq_n_u8(0), vdupq_n_u8(0)}};
    }
    const uint8x16x2_t qh = take_32(w);
    return (uint8x16x2_t){{complement(qh.val[0]), complement(qh.val[1])}};
}

ARM_INLINE int32x4_t dot_shorts(int32x4_t sums, int16x8_t a, int16x8_t b) {
    return vmlal_high_s16(vmlal_s16(sums, vget_low_s16(a), vget_low_s16(b)), a, b);
}

// Sums of 32 activations, from a q8_K block's sums of 16.
ARM_INLINE int16x8_t pair_bsums(uint8x16x2_t bsums) {
    return vpaddq_s16(vreinterpretq_s16_u8(bsums.val[0]), vreinterpretq_s16_u8(bsums.val[1]));
}

// q4_K and q5_K.
ARM_INLINE float dot_with_minimums(cl_type type, cursor w, cursor x, int64_t n) {
    float result = 0;
    for (uint64_t left = (uint64_t)n / CL_SUPER_BLOCK; left > 0; left--) {
        const uint8x16_t head = take_16(&w);
        const uint8x16x2_t missing = take_missing_bits(type, &w);
        const float activation_scale = take_float(&x);
        const int8x16_t packed = as_signed(q4_K_scales(head));
        const int16x8_t scales = vmovl_s8(vget_low_s8(packed));
        const int32x4x2_t wide_scales = widen_shorts(scales);

        int32x4_t sum = vdupq_n_s32(0);
        ARM_UNROLL
        for (int half = 0; half < 2; half++) {
            const uint8x16x4_t qs = type == CL_Q5_K ? take_64_apart(&w) : take_64(&w);
            ARM_UNROLL
            for (int i = 0; i < 2; i++) {
                const uint8x16_t bytes[2] = {qs.val[2 * i], qs.val[2 * i + 1]};
                const int8x16x4_t codes = q4_K_pair_codes(type, bytes, missing, 2 * half + i);
                const uint8x16x4_t q = take_64(&x);
                const int8x16x2_t low = {{codes.val[0], codes.val[1]}};
                const int8x16x2_t high = {{codes.val[2], codes.val[3]}};
                const int32x4_t group_scales = wide_scales.val[half];
                sum = add_scaled(sum, dot_32(low, q.val[0], q.val[1]), group_scales, 2 * i);
                sum = add_scaled(sum, dot_32(high, q.val[2], q.val[3]), group_scales, 2 * i + 1);
            }
        }
        const int16x8_t bsums = pair_bsums(take_32(&x));
        if (type == CL_Q5_K) {
            sum = dot_shorts(sum, vmulq_n_s16(scales, Q5_K_OFFSET), bsums);
        }
        const int32x4_t minimum = dot_shorts(vdupq_n_s32(0), vmovl_high_s8(packed), bsums);

        // Lane 0 is the product and lane 1 the minimum's share, in the order of d and dmin.
        const int32x4_t pairs = vpaddq_s32(sum, minimum);
        const float32x4_t totals = vcvtq_f32_s32(vpaddq_s32(pairs, pairs));
        const float32x4_t d = widen_halves(head).val[0];
        const float block = __builtin_fmaf(d[0], totals[0], -vmulq_f32(d, totals)[1]);
        result = __builtin_fmaf(block, activation_scale, result);
    }
    return result + 0.0f;
}

ARM_INLINE float add_super_block(float result, int32x4_t sum, float weight_scale,
                                 float activation_scale) {
    const int32x4_t pairs = vpaddq_s32(sum, sum);
    const float total = vcvtq_f32_s32(vpaddq_s32(pairs, pairs))[0];
    return __builtin_fmaf(weight_scale * total, activation_scale, result);
}

// The codes of 128 elements of a q6_K block, in their order.
ARM_INLINE void q6_K_half_codes(uint8x16x4_t ql, uint8x16_t first_qh, uint8x16_t second_qh,
                                int8x16_t codes[8]) {
    ARM_UNROLL
    for (int i = 0; i < 4; i++) {
        const int8x16x2_t split = q6_K_codes(ql.val[i], i % 2 ? second_qh : first_qh, i / 2);
        codes[i] = split.val[0];
        codes[4 + i] = split.val[1];
    }
}

ARM_INLINE float dot_q6_K(cursor w, cursor x, int64_t n) {
    float result = 0;
    for (uint64_t left = (uint64_t)n / CL_SUPER_BLOCK; left > 0; left--) {
        const cl_block_q6_K *block = (const cl_block_q6_K *)w;
        const float weight_scale = load_half(&block->d);
        const float activation_scale = take_float(&x);
        const int8x16_t packed = vld1q_s8(block->scales);
        const int16x8_t scales[2] = {vmovl_s8(vget_low_s8(packed)), vmovl_high_s8(packed)};

        int32x4_t sum = vdupq_n_s32(0);
        ARM_UNROLL
        for (int half = 0; half < 2; half++) {
            const uint8_t *qh = w + 128 - 32 * half;
            const uint8x16_t first_qh = vld1q_u8(qh), second_qh = vld1q_u8(qh + 16);
            int8x16_t codes[8];
            q6_K_half_codes(take_64_apart(&w), first_qh, second_qh, codes);
            const int32x4x2_t wide_scales = widen_shorts(scales[half]);
            ARM_UNROLL
            for (int quarter = 0; quarter < 2; quarter++) {
                const uint8x16x4_t q = take_64(&x);
                ARM_UNROLL
                for (int i = 0; i < 4; i++) {
                    sum = add_scaled(sum, dot_16(codes[4 * quarter + i], q.val[i]),
                                     wide_scales.val[quarter], i);
                }
            }
        }
        advance(&w, sizeof *block - sizeof block->ql);

        const uint8x16x2_t bsums = take_32(&x);
        int32x4_t bias = dot_shorts(vdupq_n_s32(0), scales[0], vreinterpretq_s16_u8(bsums.val[0]));
        bias = dot_shorts(bias, scales[1], vreinterpretq_s16_u8(bsums.val[1]));
        sum = vmlaq_n_s32(sum, bias, Q6_K_OFFSET);
        result = add_super_block(result, sum, weight_scale, activation_scale);
    }
    return result + 0.0f;
}

ARM_INLINE float dot_iq4_xs(cursor w, cursor x, int64_t n) {
    const int8x16_t table = vld1q_s8(cl_iq4_values);
    float result = 0;
    for (uint64_t left = (uint64_t)n / CL_SUPER_BLOCK; left > 0; left--) {
        const float weight_scale = load_half(w);
        const float activation_scale = take_float(&x);
        const int32x4x2_t scales = widen_shorts(iq4_xs_scales(vld1_u8(w)));
        advance(&w, offsetof(cl_block_iq4_xs, qs));

        int32x4_t sum = vdupq_n_s32(0);
        ARM_UNROLL
        for (int half = 0; half < 2; half++) {
            const uint8x16x4_t qs = take_64(&w);
            ARM_UNROLL
            for (int i = 0; i < 4; i += 2) {
                const uint8x16x4_t q = take_64(&x);
                const int32x4_t first = dot_32(table_codes(table, qs.val[i]), q.val[0], q.val[1]);
                const int32x4_t next =
                    dot_32(table_codes(table, qs.val[i + 1]), q.val[2], q.val[3]);
                sum = add_scaled(sum, first, scales.val[half], i);
                sum = add_scaled(sum, next, scales.val[half], i + 1);
            }
        }
        advance(&x, sizeof(int16_t[16]));
        result = add_super_block(result, sum, weight_scale, activation_scale);
    }
    return result + 0.0f;
}
