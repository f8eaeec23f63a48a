// Activations: f32 to q8_0 and q8_K.
#include <string.h>

#include "generic.h"

// The first element of the largest magnitude. Finite magnitudes are ordered as their bits are.
static inline float extreme(const float *x, int count) {
    uint32_t found = 0;
    CL_UNROLL
    for (int i = 0; i < count; i++)
        if (cl_float_bits(x[i]) << 1 > found << 1)
            found = cl_float_bits(x[i]);
    return cl_bits_float(found);
}

void cl_quantize_q8_0_generic(const float *source, void *blocks, int64_t n) {
    for (cl_block_q8_0 *block = blocks; n > 0; n -= CL_BLOCK, source += CL_BLOCK, block++) {
        const float d = __builtin_fabsf(extreme(source, CL_BLOCK)) / 127.0f;
        const float reciprocal = d != 0.0f ? 1.0f / d : 0.0f;
        block->d = cl_float_to_half(d);
        CL_UNROLL
        for (int i = 0; i < CL_BLOCK; i++)
            block->qs[i] = (int8_t)cl_round_to_int(source[i] * reciprocal);
    }
}

void cl_quantize_q8_K_generic(const float *source, void *blocks, int64_t n) {
    for (cl_block_q8_K *block = blocks; n > 0;
         n -= CL_SUPER_BLOCK, source += CL_SUPER_BLOCK, block++) {
        const float top = extreme(source, CL_SUPER_BLOCK);
        if (top == 0.0f) {
            memset(block, 0, sizeof *block);
            continue;
        }
        // No product exceeds 127 by more than two roundings, so none needs clamping.
        const float reciprocal = -127.0f / top;
        block->d = 1.0f / reciprocal;
        for (int group = 0; group < 16; group++) {
            int sum = 0;
            CL_UNROLL
            for (int i = 0; i < 16; i++) {
                const int8_t q = (int8_t)cl_round_to_int(source[16 * group + i] * reciprocal);
                block->qs[16 * group + i] = q;
                sum += q;
            }
            block->bsums[group] = (int16_t)sum;
        }
    }
}

void cl_pack_activations_q8_0_generic(const float *source, size_t stride, int64_t k, void *tile) {
    for (int column = 0; column < CL_GENERIC_COLUMNS; column++)
        cl_quantize_q8_0_generic(source + column * (stride / sizeof *source),
                                 (cl_block_q8_0 *)tile + column * (k / CL_BLOCK), k);
}

void cl_pack_activations_q8_K_generic(const float *source, size_t stride, int64_t k, void *tile) {
    for (int column = 0; column < CL_GENERIC_COLUMNS; column++)
        cl_quantize_q8_K_generic(source + column * (stride / sizeof *source),
                                 (cl_block_q8_K *)tile + column * (k / CL_SUPER_BLOCK), k);
}
