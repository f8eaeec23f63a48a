// Plain rows of q4_K, q5_K and q6_K.
#include "k_blocks.h"

CL_INLINE void decode_q45_K(cl_half d, cl_half dmin, const uint8_t *scales, const uint8_t *nibbles,
                            const uint8_t *fifth_bits, float *values) {
    for (int group = 0; group < 8; group++, values += 32) {
        const float scale = cl_half_to_float(d) * (float)cl_packed_scale(scales, group);
        const float offset = cl_half_to_float(dmin) * (float)cl_packed_minimum(scales, group);
        for (int i = 0; i < 32; i++)
            values[i] =
                scale * (float)cl_q45_K_code(nibbles, fifth_bits, group / 2, group % 2, i) - offset;
    }
}

void cl_dequantize_q4_K_generic(const void *blocks, float *values, int64_t n) {
    for (const cl_block_q4_K *w = blocks; n > 0; n -= CL_SUPER_BLOCK, values += CL_SUPER_BLOCK, w++)
        decode_q45_K(w->d, w->dmin, w->scales, w->qs, NULL, values);
}

void cl_dequantize_q5_K_generic(const void *blocks, float *values, int64_t n) {
    for (const cl_block_q5_K *w = blocks; n > 0; n -= CL_SUPER_BLOCK, values += CL_SUPER_BLOCK, w++)
        decode_q45_K(w->d, w->dmin, w->scales, w->qs, w->qh, values);
}

void cl_dequantize_q6_K_generic(const void *blocks, float *values, int64_t n) {
    for (const cl_block_q6_K *w = blocks; n > 0; n -= CL_SUPER_BLOCK, w++) {
        const float d = cl_half_to_float(w->d);
        for (int group = 0; group < 16; group++, values += 16) {
            const float scale = d * (float)w->scales[group];
            for (int i = 0; i < 16; i++)
                values[i] =
                    scale * (float)cl_q6_K_code(w, group / 8, group / 2 % 4, 16 * (group % 2) + i);
        }
    }
}

CL_INLINE float dot(const char *block, size_t block_bytes, cl_add_block_fn *add,
                    const cl_block_q8_K *a, int64_t n) {
    float total = 0.0f;
    for (; n > 0; n -= CL_SUPER_BLOCK, block += block_bytes, a++)
        total = add(total, block, a);
    return total + 0.0f;
}

float cl_dot_q4_K_generic(const void *weights, const void *activations, int64_t n) {
    return dot(weights, sizeof(cl_block_q4_K), cl_add_q4_K, activations, n);
}

float cl_dot_q5_K_generic(const void *weights, const void *activations, int64_t n) {
    return dot(weights, sizeof(cl_block_q5_K), cl_add_q5_K, activations, n);
}

float cl_dot_q6_K_generic(const void *weights, const void *activations, int64_t n) {
    return dot(weights, sizeof(cl_block_q6_K), cl_add_q6_K, activations, n);
}
