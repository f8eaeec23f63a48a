// The loops that the tiled q4_K, q5_K and q6_K kernels share. A gemv is a gemm of one column.
#pragma once

#include "tiles.h"

enum { K_COLUMNS = 8 };

#define EACH_COLUMN _Pragma("GCC unroll 4")

// Describes the tiling of `type`, from the functions and the tile that its file names after it.
#define K_TILING(type)                                                                             \
    {.layout = #type "_lanes8",                                                                    \
     .rows = TILE_ROWS,                                                                            \
     .columns = K_COLUMNS,                                                                         \
     .tile_block_bytes = sizeof(type##_tile),                                                      \
     .activation_block_bytes = K_COLUMNS * sizeof(cl_block_q8_K),                                  \
     .pack_weights = pack_##type,                                                                  \
     .pack_activations = pack_activations,                                                         \
     CL_GEMV(cl_gemv_##type##_avx2),                                                               \
     CL_GEMM(cl_gemm_##type##_avx2)}

// Adds one tile block times one block of each column to `sums`.
typedef void tile_block_fn(const void *block, const cl_block_q8_K *a, int columns, __m256 *sums);

// The 16-bit products of `count` vectors of codes with 4 * count activations.
INLINE __m256i lane_products(const __m256i *codes, const int8_t *activations, int count) {
    __m256i sum = _mm256_maddubs_epi16(codes[0], repeat4(activations));
    UNROLL
    for (int i = 1; i < count; i++)
        sum = settle(
            _mm256_add_epi16(sum, _mm256_maddubs_epi16(codes[i], repeat4(activations + 4 * i))));
    return sum;
}

// Widens bytes `first` and `second` of each lane to its two words, without sign.
INLINE __m256i pick_bytes(__m256i lanes, int first, int second) {
    const int pick = (int)(0x80008000u | (unsigned)second << 16 | (unsigned)first), next = 0x40004;
    return _mm256_shuffle_epi8(lanes, _mm256_broadcastsi128_si256(_mm_setr_epi32(
                                          pick, pick + next, pick + 2 * next, pick + 3 * next)));
}

INLINE void multiply_tiles(tile_block_fn *add_block, size_t block_bytes, const void *packed,
                           const cl_block_q8_K *activations, int columns, int64_t k, int64_t tiles,
                           float *output, size_t output_stride) {
    const uint8_t *w = packed;
    for (; tiles > 0; tiles--, output += TILE_ROWS) {
        __m256 sums[K_COLUMNS];
        UNROLL
        for (int c = 0; c < columns; c++)
            sums[c] = _mm256_setzero_ps();
        const cl_block_q8_K *a = activations;
        for (int64_t left = k; left > 0; left -= CL_SUPER_BLOCK, w += block_bytes, a += columns)
            add_block(w, a, columns, sums);
        for (int c = 0; c < columns; c++)
            _mm256_storeu_ps(output_row(output, output_stride, c),
                             _mm256_add_ps(sums[c], _mm256_setzero_ps()));
    }
}

INLINE void quantize_columns(const float *source, size_t stride, int64_t k, void *tile) {
    for (int c = 0; c < K_COLUMNS; c++)
        cl_quantize_spaced_q8_K_avx2(row_at(source, stride, c), (cl_block_q8_K *)tile + c, k,
                                     K_COLUMNS);
}
