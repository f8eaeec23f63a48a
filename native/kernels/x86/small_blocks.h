// The dot product of the formats with 32 elements to a block. Block b adds to float lane b % 8.
#pragma once

#include "vectors.h"

typedef struct {
    size_t block_bytes;
    // The products of one block, as 16 sums of two.
    __m256i (*products)(const void *block, __m256i activations);
    // Whether four such sums always fit in 16 bits, which allows a shorter reduction.
    bool narrow;
    float (*scale)(const void *block);
    __m256 (*eight_scales)(const void *blocks);
} small_format;

INLINE float leading_scale(const void *block) {
    return half_to_float(*(const cl_half *)block);
}

// Blocks are 34 bytes apart, so a load 32 * i bytes on has the scale of block i in word i.
INLINE __m256 eight_q8_0_scales(const void *blocks) {
    const uint8_t *bytes = blocks;
    __m128i pairs[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        pairs[i] = _mm_blend_epi16(load16(bytes + 64 * i), load16(bytes + 64 * i + 32), 0xAA);
    return _mm256_cvtph_ps(_mm_blend_epi32(_mm_blend_epi32(pairs[0], pairs[1], 0x2),
                                           _mm_blend_epi32(pairs[2], pairs[3], 0x8), 0xC));
}

INLINE __m256i block_products(small_format format, const uint8_t *w, const cl_block_q8_0 *a,
                              int block) {
    return format.products(w + block * format.block_bytes, load32(a[block].qs));
}

INLINE __m256i two_block_sums(small_format format, const uint8_t *w, const cl_block_q8_0 *a,
                              int first) {
    const __m256i x = widen_pairs(block_products(format, w, a, first));
    const __m256i y = widen_pairs(block_products(format, w, a, first + 1));
    return format.narrow ? widen_pairs(_mm256_packs_epi32(x, y)) : merge_two(x, y);
}

INLINE __m256i four_block_sums(small_format format, const uint8_t *w, const cl_block_q8_0 *a,
                               int first) {
    const __m256i x = two_block_sums(format, w, a, first);
    const __m256i y = two_block_sums(format, w, a, first + 2);
    return format.narrow ? widen_pairs(_mm256_packs_epi32(x, y)) : merge_four(x, y);
}

INLINE float dot_small_blocks(small_format format, const void *weights, const void *activations,
                              int64_t n) {
    const uint8_t *w = weights;
    const cl_block_q8_0 *a = activations;
    __m256 sums = _mm256_setzero_ps();
    __m256i first = _mm256_setzero_si256(), last = _mm256_setzero_si256();
    __m256 scales = _mm256_setzero_ps();
    // Eight blocks are added one round late, so that this long chain never waits for its inputs.
    for (; n >= 8 * CL_BLOCK; n -= 8 * CL_BLOCK, w += 8 * format.block_bytes, a += 8) {
        fetch_ahead(w, 8 * format.block_bytes);
        const __m256i next = four_block_sums(format, w, a, 0);
        sums = _mm256_fmadd_ps(scales, _mm256_cvtepi32_ps(merge_eight(first, last)), sums);
        scales = _mm256_mul_ps(format.eight_scales(w), eight_q8_0_scales(a));
        first = next;
        last = four_block_sums(format, w, a, 4);
    }
    sums = _mm256_fmadd_ps(scales, _mm256_cvtepi32_ps(merge_eight(first, last)), sums);
    __m256i lane = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    for (; n > 0; n -= CL_BLOCK, w += format.block_bytes, a++) {
        const __m256 scale = _mm256_set1_ps(format.scale(w) * half_to_float(a->d));
        const float sum = total(widen_pairs(block_products(format, w, a, 0)));
        const __m256i current = _mm256_cmpeq_epi32(lane, _mm256_setzero_si256());
        sums = _mm256_blendv_ps(sums, _mm256_fmadd_ps(scale, _mm256_set1_ps(sum), sums),
                                _mm256_castsi256_ps(current));
        lane = _mm256_sub_epi32(lane, _mm256_set1_epi32(1));
    }
    return fold8(sums);
}
