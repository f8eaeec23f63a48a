// Quantized weights to f32.
#include "arm/arm.h"
#include "arm/grids.h"
#include "arm/small_blocks.h"
#include "scalar.h"

// y = scale * code - minimum, for 16 codes. Subtracting +0 changes no bits, and compiles to
// nothing.
ARM_INLINE void store_values(float *y, int8x16_t codes, float scale, float minimum) {
    const int32x4x2_t wide[2] = {widen_shorts(vmovl_s8(vget_low_s8(codes))),
                                 widen_shorts(vmovl_high_s8(codes))};
    ARM_UNROLL
    for (int i = 0; i < 4; i++) {
        const float32x4_t scaled = vmulq_n_f32(vcvtq_f32_s32(wide[i / 2].val[i % 2]), scale);
        vst1q_f32(y + 4 * i, vsubq_f32(scaled, vdupq_n_f32(minimum)));
    }
}

ARM_INLINE void store_32_values(float *y, int8x16x2_t codes, float scale) {
    store_values(y, codes.val[0], scale, 0);
    store_values(y + 16, codes.val[1], scale, 0);
}

// products[i] = d * factors[i]
ARM_INLINE void scale_factors(float products[8], float d, int16x8_t factors) {
    const int32x4x2_t wide = widen_shorts(factors);
    vst1q_f32(products, vmulq_n_f32(vcvtq_f32_s32(wide.val[0]), d));
    vst1q_f32(products + 4, vmulq_n_f32(vcvtq_f32_s32(wide.val[1]), d));
}

ARM_INLINE void dequantize_small_blocks(cl_type type, cursor w, float *y, int64_t n) {
    const int8x16_t table = small_block_table(type);
    for (; n > 0; n -= CL_BLOCK, y += CL_BLOCK) {
        const float scale = type == CL_MXFP4 ? cl_mxfp4_scale(*w++) : take_half(&w);
        store_32_values(y, take_small_codes(type, table, &w), scale);
    }
}

ARM_INLINE void dequantize_with_minimums(cl_type type, cursor w, float *y, int64_t n) {
    const int8x16_t offset = vdupq_n_s8(type == CL_Q5_K ? Q5_K_OFFSET : 0);
    for (; n > 0; n -= CL_SUPER_BLOCK) {
        const uint8x16_t head = take_16(&w);
        const uint8x16x2_t missing = take_missing_bits(type, &w);
        const int8x16_t packed = as_signed(q4_K_scales(head));
        const float32x4_t d = widen_halves(head).val[0];
        float scales[8], minimums[8];
        scale_factors(scales, d[0], vmovl_s8(vget_low_s8(packed)));
        scale_factors(minimums, d[1], vmovl_high_s8(packed));
        for (int pair = 0; pair < 4; pair++) {
            const int8x16x4_t codes = q4_K_pair_codes(type, take_32(&w).val, missing, pair);
            ARM_UNROLL
            for (int i = 0; i < 4; i++, y += 16) {
                const int group = 2 * pair + i / 2;
                store_values(y, vaddq_s8(codes.val[i], offset), scales[group], minimums[group]);
            }
        }
    }
}

ARM_INLINE void dequantize_grid(cl_type type, cursor w, float *y, int64_t n) {
    for (; n > 0; n -= CL_SUPER_BLOCK, w += grid_block_bytes(type)) {
        const float unit = load_half(w) * grid_unit(type);
        for (int half = 0; half < 2; half++) {
            const grid_half unpacked = unpack_grid_half(type, w, half);
            float scales[8];
            scale_factors(
                scales, unit,
                vmovn_high_s32(vmovn_s32(unpacked.scales.val[0]), unpacked.scales.val[1]));
            for (int i = 0; i < 8; i++, y += 16) {
                store_values(y, grid_codes(type, w, unpacked.signs, 8 * half + i),
                             scales[type == CL_IQ2_XS ? i : i / 2], 0);
            }
        }
    }
}

void cl_dequantize_q6_K_neon(const void *blocks, float *values, int64_t n) {
    for (const cl_block_q6_K *block = blocks; n > 0; n -= CL_SUPER_BLOCK, block++) {
        for (int half = 0; half < 2; half++) {
            float scales[8];
            scale_factors(scales, load_half(&block->d),
                          vmovl_s8(vld1_s8(block->scales + 8 * half)));
            int8x16_t codes[8];
            q6_K_half_codes(vld1q_u8_x4(block->ql + 64 * half), vld1q_u8(block->qh + 32 * half),
                            vld1q_u8(block->qh + 32 * half + 16), codes);
            ARM_UNROLL
            for (int i = 0; i < 8; i++, values += 16) {
                store_values(values, vaddq_s8(codes[i], vdupq_n_s8(Q6_K_OFFSET)), scales[i], 0);
            }
        }
    }
}

void cl_dequantize_iq4_xs_neon(const void *blocks, float *values, int64_t n) {
    const int8x16_t table = vld1q_s8(cl_iq4_values);
    for (const cl_block_iq4_xs *block = blocks; n > 0; n -= CL_SUPER_BLOCK, block++) {
        float scales[8];
        scale_factors(scales, load_half(&block->d), iq4_xs_scales(vld1_u8((cursor)block)));
        for (int group = 0; group < 8; group++, values += 32) {
            store_32_values(values, table_codes(table, vld1q_u8(block->qs + 16 * group)),
                            scales[group]);
        }
    }
}

void cl_dequantize_q8_0_neon(const void *blocks, float *values, int64_t n) {
    dequantize_small_blocks(CL_Q8_0, blocks, values, n);
}

void cl_dequantize_q4_0_neon(const void *blocks, float *values, int64_t n) {
    dequantize_small_blocks(CL_Q4_0, blocks, values, n);
}

void cl_dequantize_iq4_nl_neon(const void *blocks, float *values, int64_t n) {
    dequantize_small_blocks(CL_IQ4_NL, blocks, values, n);
}

void cl_dequantize_mxfp4_neon(const void *blocks, float *values, int64_t n) {
    dequantize_small_blocks(CL_MXFP4, blocks, values, n);
}

void cl_dequantize_q4_K_neon(const void *blocks, float *values, int64_t n) {
    dequantize_with_minimums(CL_Q4_K, blocks, values, n);
}

void cl_dequantize_q5_K_neon(const void *blocks, float *values, int64_t n) {
    dequantize_with_minimums(CL_Q5_K, blocks, values, n);
}

void cl_dequantize_iq2_xxs_neon(const void *blocks, float *values, int64_t n) {
    dequantize_grid(CL_IQ2_XXS, blocks, values, n);
}

void cl_dequantize_iq2_xs_neon(const void *blocks, float *values, int64_t n) {
    dequantize_grid(CL_IQ2_XS, blocks, values, n);
}

void cl_dequantize_iq3_xxs_neon(const void *blocks, float *values, int64_t n) {
    dequantize_grid(CL_IQ3_XXS, blocks, values, n);
}
