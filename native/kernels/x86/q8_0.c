// q8_0 weights.
#include "small_blocks.h"

INLINE __m256i products(const void *block, __m256i activations) {
    return signed_products(settle(load32(((const cl_block_q8_0 *)block)->qs)), activations);
}

float cl_dot_q8_0_avx2(const void *weights, const void *activations, int64_t n) {
    const small_format format = {sizeof(cl_block_q8_0), products, false, leading_scale,
                                 eight_q8_0_scales};
    return dot_small_blocks(format, weights, activations, n);
}

void cl_dequantize_q8_0_avx2(const void *blocks, float *values, int64_t n) {
    for (const cl_block_q8_0 *w = blocks; n > 0; n -= CL_BLOCK, w++, values += CL_BLOCK) {
        const float d = half_to_float(w->d);
        store_scaled(values, load32(w->qs), d, d);
    }
}
