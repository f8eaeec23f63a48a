// The "lanes8" layouts. A tile has eight weight rows, one to each 32-bit lane, so a product needs
// no sum across lanes: four activation bytes are repeated over the vector and meet all eight rows.
//
// A tile block holds the f16 scales of its eight blocks, then their other fields, interleaved four
// bytes at a time.
#pragma once

#include "vectors.h"

enum { TILE_ROWS = 8 };

// The same four bytes of each row.
typedef uint8_t tile_lanes[4 * TILE_ROWS];

// Describes the tiling of `type`, from the functions and the tile that its file names after it.
#define TILING(type)                                                                               \
    {.layout = #type "_lanes8",                                                                    \
     .rows = TILE_ROWS,                                                                            \
     .tile_block_bytes = sizeof(type##_tile),                                                      \
     .pack_weights = pack_##type,                                                                  \
     CL_GEMV(cl_gemv_##type##_avx2)}

INLINE const void *row_at(const void *rows, size_t stride, int row) {
    return (const uint8_t *)rows + row * stride;
}

INLINE float *output_row(float *output, size_t stride, int column) {
    return (float *)((uint8_t *)output + column * stride);
}

// Sixteen bytes of each row. In this and the next two, `field` belongs to the first row.
INLINE void gather_lanes(const void *field, size_t stride, __m256i lanes[4]) {
    __m256i rows[4], pairs[4];
    UNROLL
    for (int r = 0; r < 4; r++)
        rows[r] = _mm256_loadu2_m128i(row_at(field, stride, r + 4), row_at(field, stride, r));
    UNROLL
    for (int i = 0; i < 2; i++) {
        pairs[i] = _mm256_unpacklo_epi32(rows[2 * i], rows[2 * i + 1]);
        pairs[i + 2] = _mm256_unpackhi_epi32(rows[2 * i], rows[2 * i + 1]);
    }
    UNROLL
    for (int i = 0; i < 4; i += 2) {
        lanes[i] = _mm256_unpacklo_epi64(pairs[i], pairs[i + 1]);
        lanes[i + 1] = _mm256_unpackhi_epi64(pairs[i], pairs[i + 1]);
    }
}

INLINE void interleave(tile_lanes *target, const void *field, size_t stride, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 16, target += 4) {
        __m256i lanes[4];
        gather_lanes((const uint8_t *)field + at, stride, lanes);
        UNROLL
        for (int i = 0; i < 4; i++)
            store32(target[i], lanes[i]);
    }
}

INLINE __m128i gather_halves(const cl_half *field, size_t stride) {
#define HALF(row) *(const int16_t *)row_at(field, stride, row)
    return _mm_setr_epi16(HALF(0), HALF(1), HALF(2), HALF(3), HALF(4), HALF(5), HALF(6), HALF(7));
#undef HALF
}

INLINE void store_halves(cl_half target[TILE_ROWS], const cl_half *field, size_t stride) {
    _mm_storeu_si128((__m128i_u *)target, gather_halves(field, stride));
}

// Widens bytes `first` and `second` of each lane to its two words, without sign.
INLINE __m256i pick_bytes(__m256i lanes, int first, int second) {
    const int pick = (int)(0x80008000u | (unsigned)second << 16 | (unsigned)first), next = 0x40004;
    return _mm256_shuffle_epi8(lanes, _mm256_broadcastsi128_si256(_mm_setr_epi32(
                                          pick, pick + next, pick + 2 * next, pick + 3 * next)));
}

// The 16-bit products of `count` vectors of codes with 4 * count activations.
INLINE __m256i lane_products(const __m256i *codes, const int8_t *activations, int count) {
    __m256i sum = _mm256_maddubs_epi16(codes[0], repeat4(activations));
    UNROLL
    for (int i = 1; i < count; i++)
        sum = settle(
            _mm256_add_epi16(sum, _mm256_maddubs_epi16(codes[i], repeat4(activations + 4 * i))));
    return sum;
}

// Returns `sums` with one tile block times one block of activations added.
typedef __m256 tile_block_fn(const void *block, const cl_block_q8_K *a, __m256 sums);

INLINE void multiply_super_tiles(tile_block_fn *add_block, size_t block_bytes, const uint8_t *w,
                                 const cl_block_q8_K *a, int64_t k, int64_t tiles, float *output) {
    for (; tiles > 0; tiles--, output += TILE_ROWS) {
        __m256 sums = _mm256_setzero_ps();
        for (int64_t b = 0; b < k / CL_SUPER_BLOCK; b++, w += block_bytes)
            sums = add_block(w, a + b, sums);
        _mm256_storeu_ps(output, _mm256_add_ps(sums, _mm256_setzero_ps()));
    }
}
