// The dot product of the formats with 256 elements and one f16 scale to a block.
#pragma once

#include "vectors.h"

typedef struct {
    size_t block_bytes;
    size_t scale_offset;
    // Eight lanes that add up to the block's integer sum.
    __m256i (*sums)(const void *block, const cl_block_q8_K *activations);
} super_format;

INLINE __m256i load_group(const cl_block_q8_K *activations, int group) {
    return load32(activations->qs + 32 * group);
}

INLINE __m128 add_block(super_format format, __m128 sum, __m256i lanes, const uint8_t *w,
                        const cl_block_q8_K *a) {
    const float d = half_to_float(*(const cl_half *)(w + format.scale_offset));
    __m128i all = add_halves(lanes);
    all = _mm_add_epi32(all, _mm_unpackhi_epi64(all, all));
    all = _mm_add_epi32(all, _mm_srli_epi64(all, 32));
    const float term = d * _mm_cvtss_f32(_mm_cvtepi32_ps(all));
    sum[0] = __builtin_fmaf(term, a->d, sum[0]);
    return sum;
}

// The sum of the blocks in sequence. It may be -0.
INLINE float dot_super_blocks(super_format format, const void *weights, const void *activations,
                              int64_t n) {
    const uint8_t *w = weights;
    const cl_block_q8_K *a = activations;
    __m128 sum = _mm_setzero_ps();
    for (; n > 0; n -= CL_SUPER_BLOCK, w += format.block_bytes, a++)
        sum = add_block(format, sum, format.sums(w, a), w, a);
    return _mm_cvtss_f32(sum);
}
