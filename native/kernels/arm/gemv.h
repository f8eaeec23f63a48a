// Weight tiles of q4_K, q5_K or q6_K times one row of q8_K activations.
#pragma once

#include "arm/tiles.h"

// Adds the next two chunks of a span to the products of its low and of its high nibbles.
ARM_INLINE void multiply_two_chunks(cl_type type, int span, cursor *nibbles, cursor *upper_bits,
                                    cursor low, cursor high, int32x4_t products[2][4]) {
    const int8x16x2_t q[2] = {repeat_halves(vld1q_u8(low)), repeat_halves(vld1q_u8(high))};
    ARM_UNROLL
    for (int chunk = 0; chunk < 2; chunk++) {
        const uint8x16x4_t qs = take_nibbles(type, nibbles);
        const uint8x16x4_t upper = take_upper_bits(type, upper_bits);
        ARM_UNROLL
        for (int pair = 0; pair < 4; pair++) {
            const int8x16x2_t codes = tile_codes(type, span, qs.val[pair], upper.val[pair]);
            products[0][pair] = dot_quads(products[0][pair], codes.val[0], q[0].val[chunk]);
            products[1][pair] = dot_quads(products[1][pair], codes.val[1], q[1].val[chunk]);
        }
        ARM_SETTLE_4(products[0]);
        ARM_SETTLE_4(products[1]);
    }
}

// Scales products and adds them to the sums of rows 0-3 and 4-7.
ARM_INLINE void add_products(int32x4_t sums[2], const int32x4_t products[4], int16x8_t scales) {
    const int32x4x2_t wide = widen_shorts(scales);
    sums[0] = vmlaq_s32(sums[0], vpaddq_s32(products[0], products[1]), wide.val[0]);
    sums[1] = vmlaq_s32(sums[1], vpaddq_s32(products[2], products[3]), wide.val[1]);
    ARM_SETTLE(sums[0]);
    ARM_SETTLE(sums[1]);
}

// sums[row] += fields[g][row] * factors[g], for 8 groups.
ARM_INLINE void add_multiples(int32x4_t sums[2], const int8_t *fields, int16x8_t factors) {
    ARM_UNROLL
    for (int group = 0; group < 8; group++) {
        const int8x16_t two = vld1q_s8(fields + group / 2 * 16);
        const int16x8_t rows = group % 2 ? vmovl_high_s8(two) : vmovl_s8(vget_low_s8(two));
        sums[0] = vmlal_n_s16(sums[0], vget_low_s16(rows), factors[group]);
        sums[1] = vmlal_high_n_s16(sums[1], rows, factors[group]);
    }
    ARM_SETTLE(sums[0]);
    ARM_SETTLE(sums[1]);
}

// The scales of the group that the low or high nibbles of a block's chunk belong to.
ARM_INLINE int8x8_t chunk_scales(cl_type type, const int8_t *scales, int chunk, int nibble) {
    const int group = (4 * tile_run(type, chunk / 4, nibble) + chunk % 4) / group_chunks(type);
    return chunk < 16 ? vld1_s8(scales + group * CL_TILE_ROWS) : vdup_n_s8(0);
}

// Adds the products of one block's codes. They run on from group to group, as tiles.h explains.
ARM_INLINE void multiply_block(cl_type type, cursor block, const int8_t *scales, cursor q,
                               int32x4_t sums[2]) {
    cursor nibbles = tile_nibbles(type, block);
    int32x4_t products[2][4] = {0};
    advance(&q, 0); // so that the offsets below are multiples of 16, and loads pair up
    ARM_FENCE();
    ARM_UNROLL
    for (int span = 0; span < 4; span++) {
        cursor upper_bits = tile_upper_bits(type, block, span);
        cursor low = q + 32 * tile_run(type, span, 0), high = q + 32 * tile_run(type, span, 1);
        ARM_UNROLL
        for (int next = 4 * span + 2; next <= 4 * span + 4; next += 2, low += 16, high += 16) {
            multiply_two_chunks(type, span, &nibbles, &upper_bits, low, high, products);
            ARM_UNROLL
            for (int nibble = 0; nibble < 2 && next % group_chunks(type) == 0; nibble++) {
                add_products(sums, products[nibble],
                             vsubl_s8(chunk_scales(type, scales, next - 1, nibble),
                                      chunk_scales(type, scales, next, nibble)));
            }
        }
        ARM_FENCE();
    }
}

// The exact integer sums of one block, for rows 0-3 and 4-7. Both arrays start as zeros.
ARM_INLINE void sum_block(cl_type type, cursor block, const cl_block_q8_K *x, int32x4_t sums[2],
                          int32x4_t minimums[2]) {
    const int16x8x2_t bsums = vld1q_s16_x2(x->bsums);
    tile_scales fields;
    const int8_t *scales = (const int8_t *)fields.scales;
    if (type == CL_Q6_K) {
        scales = (const int8_t *)((const cl_block_q6_K_8x8 *)block)->scales;
        add_multiples(sums, scales, bsums.val[0]);
        add_multiples(sums, scales + 8 * CL_TILE_ROWS, bsums.val[1]);
    } else {
        unpack_tile_scales(block, &fields);
        const int16x8_t pairs = vpaddq_s16(bsums.val[0], bsums.val[1]);
        add_multiples(minimums, (const int8_t *)fields.minimums, pairs);
        if (type == CL_Q5_K) {
            add_multiples(sums, scales, pairs);
        }
    }
    sums[0] = vmulq_n_s32(sums[0], tile_code_offset(type));
    sums[1] = vmulq_n_s32(sums[1], tile_code_offset(type));
    multiply_block(type, block, scales, (cursor)x->qs, sums);
}

ARM_INLINE void gemv_super_blocks(cl_type type, cursor block, const cl_block_q8_K *activations,
                                  int64_t k, int64_t tiles, float *output) {
    const cl_block_q8_K *end = activations + k / CL_SUPER_BLOCK;
    for (; tiles > 0; tiles--, output += CL_TILE_ROWS) {
        float32x4_t results[2] = {vdupq_n_f32(0), vdupq_n_f32(0)};
        for (const cl_block_q8_K *x = activations; x < end; x++, block += tile_block_bytes(type)) {
            int32x4_t sums[2] = {0}, minimums[2] = {0};
            sum_block(type, block, x, sums, minimums);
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
