// Weight tiles of q4_K, q5_K or q6_K times a tile of q8_K activations.
//
// Each weight block is unpacked once into a panel of signed bytes, which serves all the columns.
// The products P of the groups then run on without being cleared, because
// sum(scale[g] * (P[g] - P[g - 1])) = sum((scale[g] - scale[g + 1]) * P[g]).
#pragma once

#include "arm/tiles.h"

typedef struct {
    int8_t chunks[CL_SUPER_BLOCK / CL_TILE_CHUNK][CHUNK_BYTES];
    int32_t steps[16][2 * CL_TILE_ROWS]; // scale[g] - scale[g + 1], in the lanes of a product
    int16x8_t minimums[8];
} weight_panel;

ARM_INLINE int panel_groups(cl_type type) {
    return type == CL_Q6_K ? 16 : 8;
}

ARM_INLINE void unpack_panel_codes(cl_type type, cursor block, weight_panel *panel) {
    const int8x16_t offset = vdupq_n_s8((int8_t)tile_code_offset(type));
    cursor nibbles = tile_nibbles(type, block);
    ARM_UNROLL
    for (int i = 0; i < 16; i++) {
        const chunk_codes codes = take_tile_codes(type, block, &nibbles, i / 4, i % 4);
        ARM_UNROLL
        for (int j = 0; j < 8; j++) {
            const int nibble = j / 4, pair = j % 4;
            vst1q_s8(panel->chunks[4 * tile_run(type, i / 4, nibble) + i % 4] + 16 * pair,
                     vaddq_s8(codes.nibble[nibble].val[pair], offset));
        }
    }
}

ARM_INLINE void unpack_panel_steps(const int8_t *scales, int groups, weight_panel *panel) {
    ARM_UNROLL
    for (int group = 0; group < groups; group++, scales += CL_TILE_ROWS) {
        const int8x8_t next = group + 1 < groups ? vld1_s8(scales + CL_TILE_ROWS) : vdup_n_s8(0);
        const int32x4x2_t steps = widen_shorts(vsubl_s8(vld1_s8(scales), next));
        ARM_UNROLL
        for (int half = 0; half < 2; half++) {
            const int32x4_t rows = steps.val[half];
            vst1q_s32(panel->steps[group] + 8 * half, vzip1q_s32(rows, rows));
            vst1q_s32(panel->steps[group] + 8 * half + 4, vzip2q_s32(rows, rows));
        }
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
    const int group_chunks = CL_SUPER_BLOCK / CL_TILE_CHUNK / panel_groups(type);
    int32x4_t products[2][4] = {0};
    ARM_UNROLL
    for (int group = 0; group < panel_groups(type); group++) {
        ARM_UNROLL
        for (int chunk = group * group_chunks; chunk < (group + 1) * group_chunks; chunk++) {
            multiply_chunk(panel->chunks[chunk] + 32 * half, &columns, products);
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

// Adds one block to the results of four rows and of 4 * VECTOR_COLUMNS columns from `first` on.
ARM_INLINE void add_panel(cl_type type, cursor block, const weight_panel *panel,
                          const q8_K_tile_block *x, int half, int first,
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
    for (int i = 0; i < 4 * VECTOR_COLUMNS; i++) {
        const int column = first + i;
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
            for (int half = 0; half < 2; half++) {
                ARM_NO_UNROLL
                for (int first = 0; first < TILE_COLUMNS; first += 4 * VECTOR_COLUMNS) {
                    add_panel(type, block, &panel, x, half, first, results[half]);
                }
            }
        }
        for (int column = 0; column < TILE_COLUMNS; column++) {
            store_rows((float *)((char *)output + column * output_stride), results[0][column],
                       results[1][column]);
        }
    }
}
