// f16 rows times one f32 row. Four rows share each load of the activations.
#include "fold.h"

enum { LANES = 32, ROWS = 4 };

// Two rows at a time share the changes of vtype.
INLINE void add_rows(vfloat32m4_t *first, vfloat32m4_t *second, const _Float16 *const w[2],
                     int64_t i, vfloat32m4_t x, size_t count) {
    const vfloat32m4_t w0 = __riscv_vfwcvt_f(__riscv_vle16_v_f16m2(w[0] + i, count), count);
    const vfloat32m4_t w1 = __riscv_vfwcvt_f(__riscv_vle16_v_f16m2(w[1] + i, count), count);
    *first = __riscv_vfmacc_tu(*first, w0, x, count);
    *second = __riscv_vfmacc_tu(*second, w1, x, count);
}

// Partial sums first..first + width of each row. At VLEN 128 the registers hold only half of the
// 32 partial sums of four rows, so the rows are passed twice.
INLINE void partial_sums(const _Float16 *const w[ROWS], const float *x, int64_t k, int64_t first,
                         size_t width, float sums[ROWS][LANES]) {
    vfloat32m4_t sum0 = __riscv_vfmv_v_f_f32m4(0.0f, width), sum1 = sum0, sum2 = sum0, sum3 = sum0;
    int64_t i = first;
    for (const size_t count = width; i <= k - (int64_t)width; i += LANES) {
        const vfloat32m4_t values = __riscv_vle32_v_f32m4(x + i, count);
        add_rows(&sum0, &sum1, w, i, values, count);
        add_rows(&sum2, &sum3, w + 2, i, values, count);
    }
    if (i < k) {
        const size_t count = (size_t)(k - i);
        const vfloat32m4_t values = __riscv_vle32_v_f32m4(x + i, count);
        add_rows(&sum0, &sum1, w, i, values, count);
        add_rows(&sum2, &sum3, w + 2, i, values, count);
    }
#define STORE(r) __riscv_vse32(sums[r] + first, sum##r, width);
    REPEAT4(STORE)
}

void cl_matvec_f16_rvv(const void *weights, size_t weight_stride, const void *activations,
                       int64_t k, int64_t m, float *output) {
    const size_t width = at_most(LANES, (int64_t)__riscv_vsetvlmax_e32m4());
    for (int64_t row = 0; row < m; row += ROWS) {
        const size_t count = at_most(ROWS, m - row);
        const _Float16 *w[ROWS];
#pragma GCC unroll 4
        for (int r = 0; r < ROWS; r++) { // the last row stands in for missing ones
            w[r] = (const _Float16 *)((const char *)weights +
                                      (row + at_most(count - 1, r)) * weight_stride);
        }
        float sums[ROWS][LANES];
        for (size_t first = 0; first < LANES; first += width) {
            partial_sums(w, activations, k, (int64_t)first, width, sums);
        }
        for (size_t r = 0; r < count; r++) {
            const vfloat32m4_t lower = __riscv_vle32_v_f32m4(sums[r], 16);
            output[row + r] =
                fold16(__riscv_vfadd(lower, __riscv_vle32_v_f32m4(sums[r] + 16, 16), 16));
        }
    }
}
