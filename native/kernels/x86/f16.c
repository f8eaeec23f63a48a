// f16 weights. Element i adds to float lane i % 32; a short tail is padded with zeros.
#include "vectors.h"

enum { STEP = 32, MATVEC_ROWS = 3 };

INLINE __m256 load_activations(const void *x, size_t element_bytes, int64_t i) {
    return element_bytes == sizeof(float) ? _mm256_loadu_ps((const float *)x + i)
                                          : load_f16((const cl_half *)x + i);
}

// One step of each weight row. The rows share the load of the activations.
INLINE void add_step(__m256 sums[][4], const uint8_t *weights, size_t stride, int rows,
                     const void *x, size_t element_bytes, int64_t i) {
    UNROLL
    for (int part = 0; part < 4; part++, i += 8) {
        const __m256 activations = load_activations(x, element_bytes, i);
        UNROLL
        for (int row = 0; row < rows; row++) {
            const __m256 w = load_f16((const cl_half *)(weights + row * stride) + i);
            sums[row][part] = settle_floats(_mm256_fmadd_ps(w, activations, sums[row][part]));
        }
    }
}

// The products of `rows` weight rows with one activation row.
INLINE void dot_rows(const uint8_t *weights, size_t stride, int rows, const void *x,
                     size_t element_bytes, int64_t n, bool has_tail, float *output,
                     int64_t output_step) {
    const int64_t whole = has_tail ? n - n % STEP : n;
    __m256 sums[MATVEC_ROWS][4];
    UNROLL
    for (int row = 0; row < MATVEC_ROWS; row++)
        sums[row][0] = sums[row][1] = sums[row][2] = sums[row][3] = _mm256_setzero_ps();
    int64_t i = 0;
    // One step of a single row is so short that the loop's own instructions would show.
    for (; rows == 1 && i + 4 * STEP <= whole; i += 4 * STEP) {
        UNROLL
        for (int j = 0; j < 4 * STEP; j += STEP)
            add_step(sums, weights, stride, rows, x, element_bytes, i + j);
    }
    for (; i < whole; i += STEP) {
        UNROLL
        for (int row = 0; row < rows; row++)
            fetch_ahead(weights + row * stride + i * sizeof(cl_half), STEP * sizeof(cl_half));
        add_step(sums, weights, stride, rows, x, element_bytes, i);
    }
    if (has_tail) {
        cl_half w_tail[MATVEC_ROWS][STEP] = {{0}};
        float x_tail[STEP] = {0};
        memcpy(x_tail, (const uint8_t *)x + whole * element_bytes, (n - whole) * element_bytes);
        for (int row = 0; row < rows; row++)
            memcpy(w_tail[row], weights + row * stride + whole * sizeof(cl_half),
                   (n - whole) * sizeof(cl_half));
        add_step(sums, (const uint8_t *)w_tail, sizeof w_tail[0], rows, x_tail, element_bytes, 0);
    }
    UNROLL
    for (int row = 0; row < rows; row++)
        output[row * output_step] = fold32(sums[row]);
}

// Kept apart, so that whole rows pay nothing for the padded copies.
static __attribute__((noinline)) float dot_with_tail(const void *weights, const void *x,
                                                     size_t element_bytes, int64_t n) {
    float result;
    if (element_bytes == sizeof(float))
        dot_rows(weights, 0, 1, x, sizeof(float), n, true, &result, 0);
    else
        dot_rows(weights, 0, 1, x, sizeof(cl_half), n, true, &result, 0);
    return result;
}

INLINE float dot(const void *weights, const void *x, size_t element_bytes, int64_t n) {
    if (n % STEP)
        return dot_with_tail(weights, x, element_bytes, n);
    float result;
    dot_rows(weights, 0, 1, x, element_bytes, n, false, &result, 0);
    return result;
}

float cl_dot_f16_avx2(const void *weights, const void *activations, int64_t n) {
    return dot(weights, activations, sizeof(float), n);
}

float cl_dot_f16_f16_avx2(const void *weights, const void *activations, int64_t n) {
    return dot(weights, activations, sizeof(cl_half), n);
}

void cl_matvec_f16_avx2(const void *weights, size_t weight_stride, const void *activations,
                        int64_t k, int64_t m, float *output) {
    // Rows are taken from distant parts of the matrix. Neighbours would make short streams, which
    // the hardware does not prefetch.
    const int64_t apart = m / MATVEC_ROWS;
    const size_t stride = apart * weight_stride;
    const uint8_t *w = weights;
    for (int64_t row = 0; row < apart; row++, w += weight_stride) {
        if (k % STEP)
            dot_rows(w, stride, MATVEC_ROWS, activations, sizeof(float), k, true, output + row,
                     apart);
        else
            dot_rows(w, stride, MATVEC_ROWS, activations, sizeof(float), k, false, output + row,
                     apart);
    }
    for (int64_t row = MATVEC_ROWS * apart; row < m; row++)
        output[row] =
            cl_dot_f16_avx2((const uint8_t *)weights + row * weight_stride, activations, k);
}

void cl_dequantize_f16_avx2(const void *blocks, float *values, int64_t n) {
    const cl_half *w = blocks;
    int64_t i = 0;
    for (; i + 8 <= n; i += 8)
        _mm256_storeu_ps(values + i, load_f16(w + i));
    for (; i < n; i++)
        values[i] = half_to_float(w[i]);
}
