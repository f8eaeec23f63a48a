// Formats whose 4-bit codes stand for one of 16 values: q4_0, iq4_nl, mxfp4 and iq4_xs.
// Of 16 bytes, the low nibbles are elements 0-15 and the high nibbles elements 16-31.
#include "generic.h"
#include "tables.h"

typedef int value_fn(int code);

static inline int q4_0_value(int code) {
    return code - 8;
}

static inline int iq4_value(int code) {
    return cl_iq4_values[code];
}

static inline int mxfp4_value(int code) {
    return cl_mxfp4_values[code];
}

CL_INLINE void decode(const uint8_t *codes, value_fn *value, float scale, float *values) {
    for (int i = 0; i < 16; i++) {
        values[i] = scale * (float)value(codes[i] & 15);
        values[i + 16] = scale * (float)value(codes[i] >> 4);
    }
}

CL_INLINE int32_t sum_products(const uint8_t *codes, value_fn *value, const int8_t *q) {
    int32_t sum = 0;
    CL_UNROLL
    for (int i = 0; i < 16; i++)
        sum += value(codes[i] & 15) * q[i] + value(codes[i] >> 4) * q[i + 16];
    return sum;
}

CL_INLINE void add_block(float *lane, const uint8_t *codes, value_fn *value, float scale,
                         const cl_block_q8_0 *a) {
    *lane = cl_fma(scale * cl_half_to_float(a->d), (float)sum_products(codes, value, a->qs), *lane);
}

// q4_0 and iq4_nl have the same block.
CL_INLINE void dequantize_half_scaled(const cl_block_q4_0 *w, value_fn *value, float *values,
                                      int64_t n) {
    for (int64_t b = 0; b < n / CL_BLOCK; b++)
        decode(w[b].qs, value, cl_half_to_float(w[b].d), values + b * CL_BLOCK);
}

CL_INLINE float dot_half_scaled(const cl_block_q4_0 *w, value_fn *value, const cl_block_q8_0 *a,
                                int64_t n) {
    float lanes[CL_BLOCK_LANES] = {0};
    for (int64_t b = 0; b < n / CL_BLOCK; b++)
        add_block(&lanes[b % CL_BLOCK_LANES], w[b].qs, value, cl_half_to_float(w[b].d), &a[b]);
    return cl_fold(lanes, CL_BLOCK_LANES);
}

void cl_dequantize_q4_0_generic(const void *blocks, float *values, int64_t n) {
    dequantize_half_scaled(blocks, q4_0_value, values, n);
}

float cl_dot_q4_0_generic(const void *weights, const void *activations, int64_t n) {
    return dot_half_scaled(weights, q4_0_value, activations, n);
}

void cl_dequantize_iq4_nl_generic(const void *blocks, float *values, int64_t n) {
    dequantize_half_scaled(blocks, iq4_value, values, n);
}

float cl_dot_iq4_nl_generic(const void *weights, const void *activations, int64_t n) {
    return dot_half_scaled(weights, iq4_value, activations, n);
}

void cl_dequantize_mxfp4_generic(const void *blocks, float *values, int64_t n) {
    const cl_block_mxfp4 *w = blocks;
    for (int64_t b = 0; b < n / CL_BLOCK; b++)
        decode(w[b].qs, mxfp4_value, cl_mxfp4_scale(w[b].e), values + b * CL_BLOCK);
}

float cl_dot_mxfp4_generic(const void *weights, const void *activations, int64_t n) {
    const cl_block_mxfp4 *w = weights;
    const cl_block_q8_0 *a = activations;
    float lanes[CL_BLOCK_LANES] = {0};
    for (int64_t b = 0; b < n / CL_BLOCK; b++)
        add_block(&lanes[b % CL_BLOCK_LANES], w[b].qs, mxfp4_value, cl_mxfp4_scale(w[b].e), &a[b]);
    return cl_fold(lanes, CL_BLOCK_LANES);
}

static inline int iq4_xs_scale(const cl_block_iq4_xs *w, int group) {
    const int low = w->scales_low[group / 2] >> 4 * (group % 2) & 15;
    return low + 16 * (w->scales_high >> 2 * group & 3) - 32;
}

void cl_dequantize_iq4_xs_generic(const void *blocks, float *values, int64_t n) {
    for (const cl_block_iq4_xs *w = blocks; n > 0; n -= CL_SUPER_BLOCK, w++) {
        const float d = cl_half_to_float(w->d);
        for (int group = 0; group < 8; group++, values += 32)
            decode(w->qs + 16 * group, iq4_value, d * (float)iq4_xs_scale(w, group), values);
    }
}

float cl_dot_iq4_xs_generic(const void *weights, const void *activations, int64_t n) {
    const cl_block_q8_K *a = activations;
    float total = 0.0f;
    for (const cl_block_iq4_xs *w = weights; n > 0; n -= CL_SUPER_BLOCK, w++, a++) {
        int32_t sum = 0;
        for (int group = 0; group < 8; group++)
            sum += iq4_xs_scale(w, group) *
                   sum_products(w->qs + 16 * group, iq4_value, a->qs + 32 * group);
        total = cl_add_super_block(total, w->d, sum, a);
    }
    return total + 0.0f;
}
