// Products with q4_K, q5_K and q6_K in 8x8 tiles. Each block of a row is taken out of its tile
// once, and then multiplied with every column as a plain block.
#include <string.h>

#include "k_blocks.h"
#include "tiles.h"

typedef union {
    cl_block_q4_K q4_K;
    cl_block_q5_K q5_K;
    cl_block_q6_K q6_K;
} plain_block;

typedef void extract_fn(const void *tile_block, int row, plain_block *plain);

static inline void gather_row(uint8_t *field, size_t bytes, const uint8_t *interleaved, int row) {
    for (size_t at = 0; at < bytes; at += CL_TILE_CHUNK)
        memcpy(field + at, interleaved + at * CL_TILE_ROWS + row * CL_TILE_CHUNK, CL_TILE_CHUNK);
}

static void gather_scales(uint8_t packed[12], const uint8_t by_group[8][12], int row) {
    uint8_t scales[8], minimums[8];
    for (int group = 0; group < 8; group++) {
        scales[group] = (uint8_t)cl_packed_scale(by_group[group], row);
        minimums[group] = (uint8_t)cl_packed_minimum(by_group[group], row);
    }
    cl_pack_scales(packed, scales, minimums);
}

static void extract_q4_K(const void *tile_block, int row, plain_block *plain) {
    const cl_block_q4_K_8x8 *tile = tile_block;
    cl_block_q4_K *w = &plain->q4_K;
    w->d = tile->d[row];
    w->dmin = tile->dmin[row];
    gather_scales(w->scales, tile->scales, row);
    gather_row(w->qs, sizeof w->qs, tile->qs, row);
}

static void extract_q5_K(const void *tile_block, int row, plain_block *plain) {
    const cl_block_q5_K_8x8 *tile = tile_block;
    cl_block_q5_K *w = &plain->q5_K;
    w->d = tile->d[row];
    w->dmin = tile->dmin[row];
    gather_scales(w->scales, tile->scales, row);
    gather_row(w->qh, sizeof w->qh, tile->qh, row);
    gather_row(w->qs, sizeof w->qs, tile->qs, row);
}

static void extract_q6_K(const void *tile_block, int row, plain_block *plain) {
    const cl_block_q6_K_8x8 *tile = tile_block;
    cl_block_q6_K *w = &plain->q6_K;
    w->d = tile->d[row];
    for (int group = 0; group < 16; group++)
        w->scales[group] = tile->scales[group][row];
    gather_row(w->ql, sizeof w->ql, tile->ql, row);
    gather_row(w->qh, sizeof w->qh, tile->qh, row);
}

CL_INLINE void multiply(const char *tile, size_t block_bytes, extract_fn *extract,
                        cl_add_block_fn *add, const cl_block_q8_K *a, int columns, int64_t k,
                        int64_t tiles, float *output, size_t output_stride) {
    const int64_t blocks = k / CL_SUPER_BLOCK;
    for (; tiles > 0; tiles--, tile += blocks * block_bytes) {
        for (int row = 0; row < CL_TILE_ROWS; row++, output++) {
            float totals[CL_GENERIC_COLUMNS] = {0};
            for (int64_t b = 0; b < blocks; b++) {
                plain_block plain;
                extract(tile + b * block_bytes, row, &plain);
                for (int column = 0; column < columns; column++)
                    totals[column] = add(totals[column], &plain, &a[column * blocks + b]);
            }
            for (int column = 0; column < columns; column++)
                output[column * (output_stride / sizeof *output)] = totals[column] + 0.0f;
        }
    }
}

void cl_gemv_q4_K_generic(const void *packed, const void *activations, int64_t k, int64_t tiles,
                          float *output) {
    multiply(packed, sizeof(cl_block_q4_K_8x8), extract_q4_K, cl_add_q4_K, activations, 1, k, tiles,
             output, 0);
}

void cl_gemm_q4_K_generic(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                          float *output, size_t output_stride) {
    multiply(packed, sizeof(cl_block_q4_K_8x8), extract_q4_K, cl_add_q4_K, activation_tile,
             CL_GENERIC_COLUMNS, k, tiles, output, output_stride);
}

void cl_gemv_q5_K_generic(const void *packed, const void *activations, int64_t k, int64_t tiles,
                          float *output) {
    multiply(packed, sizeof(cl_block_q5_K_8x8), extract_q5_K, cl_add_q5_K, activations, 1, k, tiles,
             output, 0);
}

void cl_gemm_q5_K_generic(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                          float *output, size_t output_stride) {
    multiply(packed, sizeof(cl_block_q5_K_8x8), extract_q5_K, cl_add_q5_K, activation_tile,
             CL_GENERIC_COLUMNS, k, tiles, output, output_stride);
}

void cl_gemv_q6_K_generic(const void *packed, const void *activations, int64_t k, int64_t tiles,
                          float *output) {
    multiply(packed, sizeof(cl_block_q6_K_8x8), extract_q6_K, cl_add_q6_K, activations, 1, k, tiles,
             output, 0);
}

void cl_gemm_q6_K_generic(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                          float *output, size_t output_stride) {
    multiply(packed, sizeof(cl_block_q6_K_8x8), extract_q6_K, cl_add_q6_K, activation_tile,
             CL_GENERIC_COLUMNS, k, tiles, output, output_stride);
}
