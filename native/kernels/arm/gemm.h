// Weight tiles of q4_K, q5_K or q6_K times a tile of q8_K activations.
//
// Each weight block is unpacked once into a panel of signed bytes, which serves all the columns.
#pragma once

#include "arm/tiles.h"

typedef struct {
    int8_t chunks[CL_SUPER_BLOCK / CL_TILE_CHUNK][CHUNK_BYTES];
    int32_t steps[16][2 * CL_TILE_ROWS]; // scale[g] - scale[g + 1], in the lanes of a product
    int16x8_t minimums[8];
} weight_panel;

ARM_INLINE void unpack_panel_codes(cl_type type, cursor block, weight_panel *panel) {
    const int8x16_t offset = vdupq_n_s8((int8_t)tile_code_offset(type));
    ARM_NO_UNROLL
    for (int chunk = 0; chunk < 4; chunk++, block += CHUNK_BYTES) {
        cursor nibbles = tile_nibbles(type, block);
        uint8x16x4_t upper = {0};
        ARM_UNROLL
        for (int span = 0; span < 4; span++) {
            if (span == 0 || (span == 2 && type == CL_Q6_K)) {
                cursor at = tile_upper_bits(type, block, span);
                upper = take_upper_bits(type, &at);
            }
            advance(&nibbles, span ? 3 * CHUNK_BYTES : 0);
            const uint8x16x4_t qs = take_nibbles(type, &nibbles);
            int8_t *low = panel->chunks[4 * tile_run(type, span, 0) + chunk];
            int8_t *high = panel->chunks[4 * tile_run(type, span, 1) + chunk];
            ARM_UNROLL
            for (int pair = 0; pair < 4; pair++) {
                const int8x16x2_t codes = tile_codes(type, span, qs.val[pair], upper.val[pair]);
                vst1q_s8(low + 16 * pair, vaddq_s8(codes.val[0], offset));
                vst1q_s8(high + 16 * pair, vaddq_s8(codes.val[1], offset));
            }
            ARM_FENCE();
        }
    }
}

ARM_INLINE void store_steps(int32_t *lanes, int16x8_t steps) {
    const int32x4x2_t first = widen_shorts(vzip1q_s16(steps, steps));
    const int32x4x2_t last = widen_shorts(vzip2q_s16(steps, steps));
    vst1q_s32(lanes, first.val[0]);
    vst1q_s32(lanes + 4, first.val[1]);
    vst1q_s32(lanes + 8, last.val[0]);
    vst1q_s32(lanes + 12, last.val[1]);
}

ARM_INLINE void unpack_panel_steps(const int8_t *scales, int groups, weight_panel *panel) {
    int8x8_t next = vdup_n_s8(0);
    ARM_UNROLL
    for (int group = groups - 1; group >= 0; group--) {
        const int8x8_t these = vld1_s8(scales + group * CL_TILE_ROWS);
        store_steps(panel->steps[group], vsubl_s8(these, next));
        next = these;
    }
}

ARM_INLINE void unpack_panel(cl_type type, cursor block, weight_panel *panel) {
    unpack_panel_codes(type, block, panel);
    if (type == CL_Q6_K) {
        unpack_panel_steps((const int8_t *)((const cl_block_q6_K_8x8 *)block)->scales, 16, panel);
        return;
    }
    tile_scales fields;
    unpack_tile_scales(block, &fields);
    unpack_panel_steps((const int8_t *)fields.scales, 8, panel);
    ARM_UNROLL
    for (int group = 0; group < 8; group++) {
        panel->minimums[group] = vmovl_s8(vld1_s8(fields.minimums[group]));
    }
}

// The exact sums of rows 4 * half onwards with the four activation vectors at `columns`.
ARM_INLINE void multiply_panel(cl_type type, const weight_panel *panel, int half, cursor columns,
                               int32x4_t sums[2][4]) {
    int32x4_t products[2][4] = {0};
    const int8_t *rows = (const int8_t *)panel->chunks + 32 * half;
    ARM_NO_UNROLL
    for (int group = 0; group < CL_SUPER_BLOCK / CL_TILE_CHUNK / group_chunks(type); group++) {
        ARM_UNROLL
        for (int chunk = 0; chunk < group_chunks(type); chunk++, rows += CHUNK_BYTES) {
            multiply_chunk(rows, &columns, products);
        }
        ARM_UNROLL
        for (int i = 0; i < 8; i++) {
            const int32x4_t steps = vld1q_s32(panel->steps[group] + 8 * half + 4 * (i / 4));
            sums[i / 4][i % 4] = vmlaq_s32(sums[i / 4][i % 4], products[i / 4][i % 4], steps);
        }
    }
}

ARM_INLINE int32x4_t column_minimums(const int16x4_t minimums[8], const int16_t *column) {
    const int16x8_t bsums = vld1q_s16(column);
    int32x4_t sums = vmull_n_s16(minimums[0], bsums[0]);
    ARM_UNROLL
    for (int group = 1; group < 8; group++) {
        sums = vmlal_n_s16(sums, minimums[group], bsums[group]);
    }
    return sums;
}

// Adds one block to the results of four rows and of STEP_COLUMNS columns from `first` on.
ARM_INLINE void add_panel(cl_type type, cursor block, const weight_panel *panel,
                          const q8_K_tile_block *x, size_t half, size_t first,
                          float32x4_t results[TILE_COLUMNS]) {
    int32x4_t sums[2][4] = {0};
    multiply_panel(type, panel, half, (cursor)x->chunks + first * CL_TILE_CHUNK, sums);
    int16x4_t minimums[8] = {0};
    if (type != CL_Q6_K) {
        ARM_UNROLL
        for (int group = 0; group < 8; group++) {
            minimums[group] = vld1_s16((const int16_t *)&panel->minimums[group] + 4 * half);
        }
    }
    const row_scales scales = load_row_scales(type, block, half);
    ARM_UNROLL
    for (int i = 0; i < STEP_COLUMNS; i++) {
        const size_t column = first + i;
        const float32x4_t rows = scale_rows(type, scales, pick_column(sums, i),
                                            column_minimums(minimums, x->sums[column]));
        results[column] = vfmaq_n_f32(results[column], rows, column_scale(x->d + first, i));
    }
}

ARM_INLINE void gemm_super_blocks(cl_type type, cursor block, const q8_K_tile_block *activations,
                                  int64_t k, int64_t tiles, float *output, size_t output_stride) {
    const q8_K_tile_block *end = activations + k / CL_SUPER_BLOCK;
    for (; tiles > 0; tiles--, output += CL_TILE_ROWS) {
        float32x4_t results[2][TILE_COLUMNS] = {0};
        for (const q8_K_tile_block *x = activations; x < end;
             x++, block += tile_block_bytes(type)) {
            weight_panel panel;
            unpack_panel(type, block, &panel);
            ARM_NO_UNROLL
            for (unsigned part = 0; part < TILE_PARTS; part++) {
                add_panel(type, block, &panel, x, part % 2, first_column(part), results[part % 2]);
            }
        }
        for (int column = 0; column < TILE_COLUMNS; column++) {
            store_rows((float *)((char *)output + column * output_stride), results[0][column],
                       results[1][column]);
        }
    }
}
