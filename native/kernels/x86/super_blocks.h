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

INLINE float add_block(super_format format, float sum, __m256i lanes, const uint8_t *w,
                       const cl_block_q8_K *a) {
    return __builtin_fmaf(half_to_float(*(const cl_half *)(w + format.scale_offset)) * total(lanes),
                          a->d, sum);
}

// The sum of the blocks in sequence. It may be -0.
INLINE float dot_super_blocks(super_format format, const void *weights, const void *activations,
                              int64_t n) {
    const uint8_t *w = weights;
    const cl_block_q8_K *a = activations;
    float sum = 0;
    // A block is reduced one round late, so that this long chain never waits for its inputs.
    __m256i lanes = format.sums(w, a);
    for (; n > CL_SUPER_BLOCK; n -= CL_SUPER_BLOCK, w += format.block_bytes, a++) {
        fetch_ahead(w, format.block_bytes);
        const __m256i next = format.sums(w + format.block_bytes, a + 1);
        sum = add_block(format, sum, lanes, w, a);
        lanes = next;
    }
    return add_block(format, sum, lanes, w, a);
}
