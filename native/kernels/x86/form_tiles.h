// Quantizes four activation rows, and has each block placed in their tile.
#pragma once

#include "forms.h"

typedef void place_small_fn(const cl_block_q8_0 *block, void *tile, int column);
typedef void place_super_fn(const cl_block_q8_K *block, void *tile, int column);

INLINE void pack_small(place_small_fn *place, size_t tile_bytes, const float *source, size_t stride,
                       int64_t k, char *tile) {
    cl_block_q8_0 blocks[32];
    const int64_t step = CL_BLOCK * sizeof blocks / sizeof *blocks;
    for (int64_t at = 0; at < k; at += step) {
        const int64_t count = k - at < step ? k - at : step;
        for (int c = 0; c < COLUMNS; c++) {
            cl_quantize_q8_0_avx2((const float *)row_at(source, stride, c) + at, blocks, count);
            for (int64_t b = 0; b < count / CL_BLOCK; b++)
                place(blocks + b, tile + (at / CL_BLOCK + b) * tile_bytes, c);
        }
    }
}

INLINE void pack_super(place_super_fn *place, size_t tile_bytes, const float *source, size_t stride,
                       int64_t k, char *tile) {
    for (int c = 0; c < COLUMNS; c++) {
        for (int64_t b = 0; b < k / CL_SUPER_BLOCK; b++) {
            cl_block_q8_K block;
            const float *values = (const float *)row_at(source, stride, c) + b * CL_SUPER_BLOCK;
            cl_quantize_q8_K_avx2(values, &block, CL_SUPER_BLOCK);
            place(&block, tile + b * tile_bytes, c);
        }
    }
}
