// f16 weights with many activation rows.
#include "../../float_panels.h"
#include "../tiles.h"

enum { ROWS = 6, COLUMNS = 4, WIDTH = 16, PASSES = CL_FLOAT_STEP / WIDTH };

INLINE __m512 held(__m512 values) {
    KEEP_IN_REGISTER(values);
    return values;
}

INLINE void add_pass(float *sums, const char *w, size_t stride, const float *x, int64_t steps,
                     int pass) {
    __m512 parts[ROWS][COLUMNS];
    UNROLL
    for (int r = 0; r < ROWS; r++) {
        UNROLL
        for (int c = 0; c < COLUMNS; c++)
            parts[r][c] = _mm512_load_ps(sums + (r * COLUMNS + c) * CL_FLOAT_STEP);
    }
    // A pass fetches half of the next rows.
    const size_t ahead = (ROWS + pass * (ROWS / PASSES)) * stride;
    for (; steps > 0; steps--, w += CL_FLOAT_STEP * sizeof(cl_half)) {
        __m512 weights[ROWS];
        UNROLL
        for (int r = 0; r < ROWS / PASSES; r++)
            __builtin_prefetch((const void *)((uintptr_t)w + ahead + r * stride));
        UNROLL
        for (int r = 0; r < ROWS; r++)
            weights[r] = _mm512_cvtph_ps(load32(row_at(w, stride, r)));
        UNROLL
        for (int c = 0; c < COLUMNS; c++, x += WIDTH) {
            const __m512 activations = held(_mm512_load_ps(x));
            UNROLL
            for (int r = 0; r < ROWS; r++)
                parts[r][c] = held(_mm512_fmadd_ps(weights[r], activations, parts[r][c]));
        }
    }
    UNROLL
    for (int r = 0; r < ROWS; r++) {
        UNROLL
        for (int c = 0; c < COLUMNS; c++)
            _mm512_store_ps(sums + (r * COLUMNS + c) * CL_FLOAT_STEP, parts[r][c]);
    }
}

INLINE void copy_vector(float *target, const float *source) {
    _mm512_store_ps(target, _mm512_loadu_ps(source));
}

INLINE float fold(const cl_lane_sums sums) {
    return fold32((const __m256 *)sums);
}

CL_FLOAT_KERNEL(cl_matmul_f16_avx512,
                ((cl_float_form){ROWS, COLUMNS, WIDTH, add_pass, copy_vector, fold}))

const cl_panels cl_panels_f16_avx512 = {
    .rows = ROWS, .columns = COLUMNS, CL_PLAIN(cl_matmul_f16_avx512)};
