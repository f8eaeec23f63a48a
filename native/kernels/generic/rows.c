// Operations on one row of floats. The output may be the input.
#include "exp.h"
#include "generic.h"

void cl_rms_norm_f32_generic(const float *x, float *y, int64_t n, float epsilon) {
    float lanes[CL_FLOAT_LANES] = {0};
    for (int64_t i = 0; i < n; i++)
        lanes[i % CL_FLOAT_LANES] = cl_fma(x[i], x[i], lanes[i % CL_FLOAT_LANES]);
    const float mean = cl_fold(lanes, CL_FLOAT_LANES) / (float)n;
    const float factor = 1.0f / __builtin_sqrtf(mean + epsilon);
    for (int64_t i = 0; i < n; i++)
        y[i] = x[i] * factor;
}

void cl_soft_max_f32_generic(const float *x, float *y, int64_t n, float scale) {
    float top = x[0] * scale;
    for (int64_t i = 1; i < n; i++)
        top = x[i] * scale > top ? x[i] * scale : top;
    float lanes[CL_FLOAT_LANES] = {0};
    for (int64_t i = 0; i < n; i++) {
        y[i] = cl_exp(x[i] * scale - top);
        lanes[i % CL_FLOAT_LANES] += y[i];
    }
    const float factor = 1.0f / cl_fold(lanes, CL_FLOAT_LANES);
    for (int64_t i = 0; i < n; i++)
        y[i] *= factor;
}

void cl_silu_f32_generic(const float *x, float *y, int64_t n, float unused) {
    (void)unused;
    for (int64_t i = 0; i < n; i++)
        y[i] = x[i] / (1.0f + cl_exp(-x[i]));
}
