// Half-float weights, accumulated in f32.
#include "generic.h"

void cl_dequantize_f16_generic(const void *blocks, float *values, int64_t n) {
    const cl_half *w = blocks;
    for (int64_t i = 0; i < n; i++)
        values[i] = cl_half_to_float(w[i]);
}

float cl_dot_f16_generic(const void *weights, const void *activations, int64_t n) {
    const cl_half *w = weights;
    const float *x = activations;
    float lanes[CL_FLOAT_LANES] = {0};
    for (int64_t i = 0; i < n; i++) {
        float *lane = &lanes[i % CL_FLOAT_LANES];
        *lane = cl_fma(cl_half_to_float(w[i]), x[i], *lane);
    }
    return cl_fold(lanes, CL_FLOAT_LANES);
}

float cl_dot_f16_f16_generic(const void *weights, const void *activations, int64_t n) {
    const cl_half *w = weights, *x = activations;
    float lanes[CL_FLOAT_LANES] = {0};
    for (int64_t i = 0; i < n; i++) // the product of two halves is exact, so this equals an fma
        lanes[i % CL_FLOAT_LANES] += cl_half_to_float(w[i]) * cl_half_to_float(x[i]);
    return cl_fold(lanes, CL_FLOAT_LANES);
}
