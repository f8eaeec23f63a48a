// Weight tiles of q4_K, q5_K or q6_K times one row of q8_K activations.
#pragma once

#include "arm/super_blocks.h"
#include "arm/tiles.h"

// Two runs of 8 activations, each repeated for a pair of rows.
ARM_INLINE int8x16x2_t load_repeated(const int8_t *codes) {
    const int64x2x2_t twice = vld2q_dup_s64((const int64_t *)codes);
    return (int8x16x2_t){{vreinterpretq_s8_s64(twice.val[0]), vreinterpretq_s8_s64(twice.val[1])}};
}

// Scales the products of one group and adds them to the sums of rows 0-3 and 4-7.
ARM_INLINE void add_group(int32x4_t sums[2], const int32x4_t products[4], int16x8_t scales) {
    const int32x4x2_t wide = widen_shorts(scales);
    sums[0] = vmlaq_s32(sums[0], vpaddq_s32(products[0], products[1]), wide.val[0]);
    sums[1] = vmlaq_s32(sums[1], vpaddq_s32(products[2], products[3]), wide.val[1]);
}

// The exact integer sums of one block, for rows 0-3 and 4-7.
ARM_INLINE void multiply_block(cl_type type, cursor block, const int8_t *scales,
                               const cl_block_q8_K *x, int32x4_t sums[2]) {
    const int group_chunks = type == CL_Q6_K ? 2 : 4;
    const uint8x16x2_t bsum_bytes = vld1q_u8_x2((const uint8_t *)x->bsums);
    const int16x8_t bsums[2] = {type == CL_Q6_K ? vreinterpretq_s16_u8(bsum_bytes.val[0])
                                                : pair_bsums(bsum_bytes),
                                vreinterpretq_s16_u8(bsum_bytes.val[1])};
    int32x4_t bias[2] = {vdupq_n_s32(0), vdupq_n_s32(0)};
    cursor nibbles = tile_nibbles(type, block);
    ARM_UNROLL
    for (int first = 0; first < 16; first += group_chunks) {
        const int span = first / 4;
        int32x4_t products[2][4] = {0};
        ARM_UNROLL
        for (int chunk = first % 4; chunk < first % 4 + group_chunks; chunk += 2) {
            const int8x16x2_t q[2] = {
                load_repeated(x->qs + 32 * tile_run(type, span, 0) + 8 * chunk),
                load_repeated(x->qs + 32 * tile_run(type, span, 1) + 8 * chunk)};
            ARM_UNROLL
            for (int i = 0; i < 2; i++) {
                const chunk_codes codes = take_tile_codes(type, block, &nibbles, span, chunk + i);
                ARM_UNROLL
                for (int j = 0; j < 8; j++) {
                    const int nibble = j % 2, pair = j / 2;
                    products[nibble][pair] = dot_quads(
                        products[nibble][pair], codes.nibble[nibble].val[pair], q[nibble].val[i]);
                }
            }
        }
        ARM_UNROLL
        for (int nibble = 0; nibble < 2; nibble++) {
            const int group = (4 * tile_run(type, span, nibble) + first % 4) / group_chunks;
            const int16x8_t group_scales = vmovl_s8(vld1_s8(scales + group * CL_TILE_ROWS));
            add_group(sums, products[nibble], group_scales);
            add_row_multiples(bias, group_scales, bsums[group / 8][group % 8]);
        }
    }
    sums[0] = vmlaq_n_s32(sums[0], bias[0], tile_code_offset(type));
    sums[1] = vmlaq_n_s32(sums[1], bias[1], tile_code_offset(type));
}

ARM_INLINE void gemv_super_blocks(cl_type type, cursor block, const cl_block_q8_K *activations,
                                  int64_t k, int64_t tiles, float *output) {
    const cl_block_q8_K *end = activations + k / CL_SUPER_BLOCK;
    for (; tiles > 0; tiles--, output += CL_TILE_ROWS) {
        float32x4_t results[2] = {vdupq_n_f32(0), vdupq_n_f32(0)};
        for (const cl_block_q8_K *x = activations; x < end; x++, block += tile_block_bytes(type)) {
            int32x4_t sums[2] = {0}, minimums[2] = {0};
            if (type == CL_Q6_K) {
                multiply_block(type, block,
                               (const int8_t *)((const cl_block_q6_K_8x8 *)block)->scales, x, sums);
            } else {
                tile_scales fields;
                unpack_tile_scales(block, &fields);
                const int16x8_t bsums = pair_bsums(vld1q_u8_x2((const uint8_t *)x->bsums));
                ARM_UNROLL
                for (int group = 0; group < 8; group++) {
                    add_row_multiples(minimums, vmovl_s8(vld1_s8(fields.minimums[group])),
                                      bsums[group]);
                }
                multiply_block(type, block, (const int8_t *)fields.scales, x, sums);
            }
            ARM_UNROLL
            for (int half = 0; half < 2; half++) {
                const float32x4_t rows = scale_rows(type, load_row_scales(type, block, half),
                                                    sums[half], minimums[half]);
                results[half] = vfmaq_n_f32(results[half], rows, x->d);
            }
        }
        store_rows(output, results[0], results[1]);
    }
}
