// f16 weights. Element i adds to float lane i % 32; a short tail is padded with zeros.
#include "vectors.h"

enum { STEP = 32, MATVEC_ROWS = 3 };

INLINE __m256 load_activations(const void *x, size_t element_bytes, int64_t i) {
    return element_bytes == sizeof(float) ? _mm256_loadu_ps((const float *)x + i)
                                          : load_f16((const cl_half *)x + i);
}

INLINE void add_step(__m256 sums[4], const cl_half *w, const void *x, size_t element_bytes,
                     int64_t i) {
    UNROLL
    for (int part = 0; part < 4; part++)
        sums[part] = _mm256_fmadd_ps(load_f16(w + i + 8 * part),
                                     load_activations(x, element_bytes, i + 8 * part), sums[part]);
}

// The products of `rows` weight rows with one activation row.
INLINE void dot_rows(const uint8_t *weights, size_t stride, int rows, const void *x,
                     size_t element_bytes, int64_t n, float *output) {
    const int64_t whole = n - n % STEP;
    __m256 sums[MATVEC_ROWS][4];
    UNROLL
    for (int i = 0; i < 4 * rows; i++)
        sums[i / 4][i % 4] = _mm256_setzero_ps();
    for (int64_t i = 0; i < whole; i += STEP) {
        UNROLL
        for (int row = 0; row < rows; row++)
            add_step(sums[row], (const cl_half *)(weights + row * stride), x, element_bytes, i);
    }
    if (whole < n) {
        cl_half w_tail[MATVEC_ROWS][STEP] = {{0}};
        float x_tail[STEP] = {0};
        memcpy(x_tail, (const uint8_t *)x + whole * element_bytes, (n - whole) * element_bytes);
        UNROLL
        for (int row = 0; row < rows; row++) {
            memcpy(w_tail[row], weights + row * stride + whole * sizeof(cl_half),
                   (n - whole) * sizeof(cl_half));
            add_step(sums[row], w_tail[row], x_tail, element_bytes, 0);
        }
    }
    UNROLL
    for (int row = 0; row < rows; row++)
        output[row] = fold32(sums[row]);
}

float cl_dot_f16_avx2(const void *weights, const void *activations, int64_t n) {
    float result;
    dot_rows(weights, 0, 1, activations, sizeof(float), n, &result);
    return result;
}

float cl_dot_f16_f16_avx2(const void *weights, const void *activations, int64_t n) {
    float result;
    dot_rows(weights, 0, 1, activations, sizeof(cl_half), n, &result);
    return result;
}

void cl_matvec_f16_avx2(const void *weights, size_t weight_stride, const void *activations,
                        int64_t k, int64_t m, float *output) {
    const uint8_t *w = weights;
    int64_t row = 0;
    for (; row + MATVEC_ROWS <= m; row += MATVEC_ROWS)
        dot_rows(w + row * weight_stride, weight_stride, MATVEC_ROWS, activations, sizeof(float), k,
                 output + row);
    for (; row < m; row++)
        output[row] = cl_dot_f16_avx2(w + row * weight_stride, activations, k);
}

void cl_dequantize_f16_avx2(const void *blocks, float *values, int64_t n) {
    const cl_half *w = blocks;
    int64_t i = 0;
    for (; i + 8 <= n; i += 8)
        _mm256_storeu_ps(values + i, load_f16(w + i));
    for (; i < n; i++)
        values[i] = half_to_float(w[i]);
}
