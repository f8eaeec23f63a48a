// f16 weights with many activation rows.
#include "../float_panels.h"
#include "tiles.h"

enum { ROWS = 3, COLUMNS = 4, WIDTH = 8 };

INLINE void add_pass(float *sums, const char *w, size_t stride, const float *x, int64_t steps,
                     int pass) {
    const size_t ahead = (ROWS + pass % ROWS) * stride; // each pass fetches one of the next rows
    __m256 parts[ROWS * COLUMNS];
    UNROLL
    for (int i = 0; i < ROWS * COLUMNS; i++)
        parts[i] = _mm256_load_ps(sums + i * CL_FLOAT_STEP);
    for (; steps > 0; steps--, w += CL_FLOAT_STEP * sizeof(cl_half)) {
        __m256 weights[ROWS];
        __builtin_prefetch((const void *)((uintptr_t)w + ahead));
        UNROLL
        for (int r = 0; r < ROWS; r++)
            weights[r] = load_f16(row_at(w, stride, r));
        UNROLL
        for (int c = 0; c < COLUMNS; c++, x += WIDTH) {
            const __m256 activations = settle_floats(_mm256_load_ps(x));
            UNROLL
            for (int i = c; i < ROWS * COLUMNS; i += COLUMNS)
                parts[i] =
                    settle_floats(_mm256_fmadd_ps(weights[i / COLUMNS], activations, parts[i]));
        }
    }
    UNROLL
    for (int i = 0; i < ROWS * COLUMNS; i++)
        _mm256_store_ps(sums + i * CL_FLOAT_STEP, parts[i]);
}

INLINE void copy_vector(float *target, const float *source) {
    _mm256_store_ps(target, _mm256_loadu_ps(source));
}

INLINE float fold(const cl_lane_sums sums) {
    return fold32((const __m256 *)sums);
}

CL_FLOAT_KERNEL(cl_matmul_f16_avx2,
                ((cl_float_form){ROWS, COLUMNS, WIDTH, add_pass, copy_vector, fold}))

const cl_panels cl_panels_f16_avx2 = {
    .rows = ROWS, .columns = COLUMNS, CL_PLAIN(cl_matmul_f16_avx2)};
