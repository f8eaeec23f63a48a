// rms_norm, soft_max and silu. Sums put element i in float lane i % 32.
#include <math.h>

#include "exp.h"
#include "vectors.h"

enum { STEP = 32 };

INLINE __m256 splat(float value) {
    return _mm256_set1_ps(value);
}

INLINE __m256 times_power_of_two(__m256 p, __m256i bits) {
    const __m256i first = _mm256_slli_epi32(_mm256_srli_epi32(bits, 1), 23);
    const __m256i second = _mm256_sub_epi32(_mm256_slli_epi32(bits, 23), first);
    return _mm256_mul_ps(_mm256_mul_ps(p, _mm256_castsi256_ps(first)), _mm256_castsi256_ps(second));
}

// Runs one step on all four vectors, whose long chains then overlap.
#define EACH(target, step) UNROLL for (int j = 0; j < 4; j++) target[j] = settle_floats(step)

// cl_exp, step by step and in place.
INLINE void exponentials(__m256 x[4]) {
    static const float coefficients[] = {CL_EXP_C5, CL_EXP_C4, CL_EXP_C3, CL_EXP_C2, 1, 1};
    __m256 shifted[4], n[4], p[4];
    EACH(x, _mm256_min_ps(splat(CL_EXP_HIGHEST), _mm256_max_ps(splat(CL_EXP_LOWEST), x[j])));
    EACH(shifted, _mm256_fmadd_ps(x[j], splat(CL_EXP_LOG2_E), splat(CL_EXP_SHIFTER)));
    EACH(n, _mm256_sub_ps(shifted[j], splat(CL_EXP_SHIFTER)));
    EACH(x, _mm256_fmadd_ps(n[j], splat(CL_EXP_MINUS_LN2_HIGH), x[j]));
    EACH(x, _mm256_fmadd_ps(n[j], splat(CL_EXP_MINUS_LN2_LOW), x[j]));
    EACH(p, _mm256_fmadd_ps(splat(CL_EXP_C6), x[j], splat(coefficients[0])));
    UNROLL
    for (int i = 1; i < 6; i++) {
        EACH(p, _mm256_fmadd_ps(p[j], x[j], splat(coefficients[i])));
    }
    EACH(x, times_power_of_two(p[j], _mm256_castps_si256(shifted[j])));
}

// The last `count` elements of a row, padded to a whole step. A masked load would not do:
// emulators fault on the lanes that it leaves out.
INLINE void copy_tail(float tail[STEP], const float *x, int64_t count, float padding) {
    for (int i = 0; i < STEP; i++)
        tail[i] = padding;
    memcpy(tail, x, count * sizeof *x);
}

INLINE void scale_row(const float *x, float *y, int64_t n, float scale) {
    int64_t i = 0;
    for (; i + STEP <= n; i += STEP) {
        UNROLL
        for (int j = 0; j < STEP; j += 8)
            _mm256_storeu_ps(y + i + j, _mm256_mul_ps(_mm256_loadu_ps(x + i + j), splat(scale)));
    }
    for (; i < n; i++)
        y[i] = x[i] * scale;
}

INLINE void add_squares(__m256 sums[4], const float *x) {
    UNROLL
    for (int j = 0; j < 4; j++) {
        const __m256 values = _mm256_loadu_ps(x + 8 * j);
        sums[j] = _mm256_fmadd_ps(values, values, sums[j]);
    }
}

void cl_rms_norm_f32_avx2(const float *x, float *y, int64_t n, float epsilon) {
    const int64_t whole = n - n % STEP;
    __m256 sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    for (int64_t i = 0; i < whole; i += STEP)
        add_squares(sums, x + i);
    if (whole < n) {
        float tail[STEP];
        copy_tail(tail, x + whole, n - whole, 0);
        add_squares(sums, tail);
    }
    scale_row(x, y, n, 1 / sqrtf(fold32(sums) / (float)n + epsilon));
}

static float largest_scaled(const float *x, int64_t n, float scale) {
    __m256 tops[4] = {splat(-INFINITY), splat(-INFINITY), splat(-INFINITY), splat(-INFINITY)};
    int64_t i = 0;
    for (; i + STEP <= n; i += STEP) {
        UNROLL
        for (int j = 0; j < 4; j++)
            tops[j] =
                _mm256_max_ps(_mm256_mul_ps(_mm256_loadu_ps(x + i + 8 * j), splat(scale)), tops[j]);
    }
    float top = largest_lane(
        _mm256_max_ps(_mm256_max_ps(tops[0], tops[1]), _mm256_max_ps(tops[2], tops[3])));
    for (; i < n; i++)
        top = x[i] * scale > top ? x[i] * scale : top;
    return top;
}

INLINE void store_exponentials(const float *x, float *y, float scale, float top, __m256 e[4]) {
    EACH(e, _mm256_sub_ps(_mm256_mul_ps(_mm256_loadu_ps(x + 8 * j), splat(scale)), splat(top)));
    exponentials(e);
    UNROLL
    for (int j = 0; j < 4; j++)
        _mm256_storeu_ps(y + 8 * j, e[j]);
}

void cl_soft_max_f32_avx2(const float *x, float *y, int64_t n, float scale) {
    const int64_t whole = n - n % STEP;
    const float top = largest_scaled(x, n, scale);
    __m256 e[4], sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    for (int64_t i = 0; i < whole; i += STEP) {
        store_exponentials(x + i, y + i, scale, top, e);
        EACH(sums, _mm256_add_ps(sums[j], e[j]));
    }
    if (whole < n) {
        float tail[STEP];
        copy_tail(tail, x + whole, n - whole, x[whole]);
        store_exponentials(tail, tail, scale, top, e);
        memcpy(y + whole, tail, (n - whole) * sizeof *y);
        copy_tail(tail, y + whole, n - whole, 0);
        EACH(sums, _mm256_add_ps(sums[j], _mm256_loadu_ps(tail + 8 * j)));
    }
    scale_row(y, y, n, 1 / fold32(sums));
}

INLINE void silu_step(const float *x, float *y) {
    __m256 e[4];
    EACH(e, _mm256_xor_ps(_mm256_loadu_ps(x + 8 * j), splat(-0.0f)));
    exponentials(e);
    forget_loads();
    UNROLL
    for (int j = 0; j < 4; j++)
        _mm256_storeu_ps(y + 8 * j,
                         _mm256_div_ps(_mm256_loadu_ps(x + 8 * j), _mm256_add_ps(splat(1), e[j])));
}

void cl_silu_f32_avx2(const float *x, float *y, int64_t n, float unused) {
    (void)unused;
    const int64_t whole = n - n % STEP;
    for (int64_t i = 0; i < whole; i += STEP)
        silu_step(x + i, y + i);
    if (whole < n) {
        float tail[STEP];
        copy_tail(tail, x + whole, n - whole, 0);
        silu_step(tail, tail);
        memcpy(y + whole, tail, (n - whole) * sizeof *y);
    }
}
