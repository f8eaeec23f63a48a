// Operations on one row of floats. The output may be the input.
#include "arm/arm.h"
#include "exp.h"
#include "floats.h"

// The steps of cl_exp.
ARM_INLINE float32x4_t exp_lanes(float32x4_t x) {
    x = vminq_f32(vmaxq_f32(x, vdupq_n_f32(CL_EXP_LOWEST)), vdupq_n_f32(CL_EXP_HIGHEST));
    const float32x4_t shifter = vdupq_n_f32(CL_EXP_SHIFTER);
    const float32x4_t shifted = vfmaq_n_f32(shifter, x, CL_EXP_LOG2_E);
    const float32x4_t n = vsubq_f32(shifted, shifter);
    const float32x4_t r =
        vfmaq_n_f32(vfmaq_n_f32(x, n, CL_EXP_MINUS_LN2_HIGH), n, CL_EXP_MINUS_LN2_LOW);

    float32x4_t p = vfmaq_n_f32(vdupq_n_f32(CL_EXP_C5), r, CL_EXP_C6);
    p = vfmaq_f32(vdupq_n_f32(CL_EXP_C4), p, r);
    p = vfmaq_f32(vdupq_n_f32(CL_EXP_C3), p, r);
    p = vfmaq_f32(vdupq_n_f32(CL_EXP_C2), p, r);
    p = vfmaq_f32(vdupq_n_f32(1), p, r);
    p = vfmaq_f32(vdupq_n_f32(1), p, r);

    const uint32x4_t bits = vreinterpretq_u32_f32(shifted);
    const uint32x4_t first = vshlq_n_u32(vshrq_n_u32(bits, 1), 23);
    const uint32x4_t second = vsubq_u32(vshlq_n_u32(bits, 23), first);
    return vmulq_f32(vmulq_f32(p, vreinterpretq_f32_u32(first)), vreinterpretq_f32_u32(second));
}

static void scale_row(const float *x, float *y, int64_t n, float factor) {
    cursor at = (cursor)x;
    for (; n >= STRIP; n -= STRIP, y += STRIP) {
        strip values = take_strip(CL_F32, &at);
        ARM_UNROLL
        for (int i = 0; i < STRIP_VECTORS; i++) {
            values.val[i] = vmulq_n_f32(values.val[i], factor);
        }
        store_strip(y, values);
    }
    for (int64_t i = 0; i < n; i++) {
        y[i] = take_float(&at) * factor;
    }
}

void cl_rms_norm_f32_neon(const float *x, float *y, int64_t n, float epsilon) {
    const float mean = dot_floats(CL_F32, (cursor)x, CL_F32, (cursor)x, n) / (float)n;
    scale_row(x, y, n, 1.0f / __builtin_sqrtf(mean + epsilon));
}

static float largest_product(const float *x, int64_t n, float scale) {
    float32x4_t tops = vdupq_n_f32(x[0] * scale);
    cursor at = (cursor)x;
    for (; n >= 16; n -= 16) {
        const float32x4x4_t v = take_floats(&at);
        const float32x4_t a = vmaxq_f32(vmulq_n_f32(v.val[0], scale), vmulq_n_f32(v.val[1], scale));
        const float32x4_t b = vmaxq_f32(vmulq_n_f32(v.val[2], scale), vmulq_n_f32(v.val[3], scale));
        tops = vmaxq_f32(tops, vmaxq_f32(a, b));
    }
    for (; n > 0; n--) {
        tops = vmaxq_f32(tops, vdupq_n_f32(take_float(&at) * scale));
    }
    return vmaxvq_f32(tops);
}

void cl_soft_max_f32_neon(const float *x, float *y, int64_t n, float scale) {
    const float top = largest_product(x, n, scale);
    float sums[STRIP] = {0};
    int64_t i = 0;
    for (; i + 8 <= n; i += 8) {
        ARM_UNROLL
        for (int j = 0; j < 8; j += 4) {
            const float32x4_t scaled = vmulq_n_f32(vld1q_f32(x + i + j), scale);
            const float32x4_t e = exp_lanes(vsubq_f32(scaled, vdupq_n_f32(top)));
            float *lanes = sums + i % STRIP + j;
            vst1q_f32(y + i + j, e);
            vst1q_f32(lanes, vaddq_f32(vld1q_f32(lanes), e));
        }
    }
    for (; i < n; i++) {
        y[i] = cl_exp(x[i] * scale - top);
        sums[i % STRIP] += y[i];
    }
    cursor at = (cursor)sums;
    scale_row(y, y, n, 1.0f / fold_strip(take_strip(CL_F32, &at)));
}

ARM_INLINE float32x4_t silu_lanes(float32x4_t x) {
    return vdivq_f32(x, vaddq_f32(vdupq_n_f32(1), exp_lanes(vnegq_f32(x))));
}

void cl_silu_f32_neon(const float *x, float *y, int64_t n, float unused) {
    (void)unused;
    int64_t i = 0;
    for (; i + 8 <= n; i += 8) {
        const float32x4_t first = vld1q_f32(x + i), second = vld1q_f32(x + i + 4);
        vst1q_f32(y + i, silu_lanes(first));
        vst1q_f32(y + i + 4, silu_lanes(second));
    }
    for (; i < n; i++) {
        y[i] = silu_lanes(vdupq_n_f32(x[i]))[0];
    }
}
