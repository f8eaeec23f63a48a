// Weight tiles of q8_0 times one row, or a tile, of q8_0 activations.
#pragma once

#include "arm/tiles.h"

enum { PARTIAL_SUMS = 8 }; // block b is added to partial sum b % 8

// Adds one block of one activation row to the partial sums of rows 0-3 and 4-7.
ARM_INLINE void add_q8_0_block(cursor *w, cursor *x, float32x4_t *first, float32x4_t *last) {
    const float32x4x2_t d = widen_halves(take_16(w));
    const float activation_scale = take_half(x);
    const int8x16x2_t q[2] = {repeat_halves(vld1q_u8(*x)), repeat_halves(vld1q_u8(*x + 16))};
    advance(x, CL_BLOCK);
    int32x4_t products[4] = {0};
    ARM_UNROLL
    for (int chunk = 0; chunk < 4; chunk++) {
        const uint8x16x4_t codes = take_64(w);
        ARM_UNROLL
        for (int pair = 0; pair < 4; pair++) {
            products[pair] =
                dot_quads(products[pair], as_signed(codes.val[pair]), q[chunk / 2].val[chunk % 2]);
        }
    }
    *first = vfmaq_f32(*first, vmulq_n_f32(d.val[0], activation_scale),
                       vcvtq_f32_s32(vpaddq_s32(products[0], products[1])));
    *last = vfmaq_f32(*last, vmulq_n_f32(d.val[1], activation_scale),
                      vcvtq_f32_s32(vpaddq_s32(products[2], products[3])));
}

ARM_INLINE void gemv_q8_0(cursor w, cursor activations, int64_t k, int64_t tiles, float *output) {
    const cursor end = activations + k / CL_BLOCK * sizeof(cl_block_q8_0);
    for (; tiles > 0; tiles--, output += CL_TILE_ROWS) {
        float32x4_t first[PARTIAL_SUMS] = {0}, last[PARTIAL_SUMS] = {0};
        for (cursor x = activations; x != end;) {
            ARM_UNROLL
            for (int i = 0; i < PARTIAL_SUMS; i++) {
                add_q8_0_block(&w, &x, &first[i], &last[i]);
                if (x == end) {
                    break;
                }
            }
        }
        store_rows(output, fold_vectors(first, PARTIAL_SUMS), fold_vectors(last, PARTIAL_SUMS));
    }
}

// Adds one block to the partial sums of four rows and STEP_COLUMNS columns from `first` on.
ARM_INLINE void add_q8_0_columns(const cl_block_q8_0_8x8 *w, const q8_0_tile_block *x, size_t half,
                                 size_t first, float32x4_t *sums) {
    int32x4_t products[2][4] = {0};
    const int8_t *rows = w->qs + 32 * half;
    cursor columns = (cursor)x->chunks + first * CL_TILE_CHUNK;
    ARM_UNROLL
    for (int chunk = 0; chunk < 4; chunk++) {
        multiply_chunk(rows + chunk * CHUNK_BYTES, &columns, products);
    }
    const float32x4_t d = load_four_halves(w->d + 4 * half);
    ARM_UNROLL
    for (int i = 0; i < STEP_COLUMNS; i++) {
        const float32x4_t scales = vmulq_n_f32(d, column_scale(x->d + first, i));
        sums[i] = vfmaq_f32(sums[i], scales, vcvtq_f32_s32(pick_column(products, i)));
    }
}

ARM_INLINE void gemm_q8_0(const cl_block_q8_0_8x8 *w, const q8_0_tile_block *x, int64_t k,
                          int64_t tiles, float *output, size_t output_stride) {
    for (; tiles > 0; tiles--, output += CL_TILE_ROWS) {
        float32x4_t sums[PARTIAL_SUMS][2][TILE_COLUMNS] = {0};
        for (uint64_t block = 0; block < (uint64_t)k / CL_BLOCK; block++, w++) {
            ARM_NO_UNROLL
            for (unsigned part = 0; part < TILE_PARTS; part++) {
                add_q8_0_columns(w, x + block, part % 2, first_column(part),
                                 sums[block % PARTIAL_SUMS][part % 2] + first_column(part));
            }
        }
        for (int column = 0; column < TILE_COLUMNS; column++) {
            float32x4_t first[PARTIAL_SUMS], last[PARTIAL_SUMS];
            ARM_UNROLL
            for (int i = 0; i < PARTIAL_SUMS; i++) {
                first[i] = sums[i][0][column];
                last[i] = sums[i][1][column];
            }
            store_rows((float *)((char *)output + column * output_stride),
                       fold_vectors(first, PARTIAL_SUMS), fold_vectors(last, PARTIAL_SUMS));
        }
    }
}
