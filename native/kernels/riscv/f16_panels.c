// f16 weights with many activation rows.
#include "fold.h"

#include "float_panels.h"

enum { ROWS = 3, COLUMNS = 8 };

INLINE size_t width(void) {
    return at_most(CL_FLOAT_STEP, (int64_t)__riscv_vsetvlmax_e32m1());
}

INLINE void add_pass(float *sums, const char *w, size_t stride, const float *x, int64_t steps,
                     int pass) {
    (void)pass;
    const size_t lanes = width();
#define SUM(r, c) (sums + (r * COLUMNS + c) * CL_FLOAT_STEP)
#define LOAD(c)                                                                                    \
    vfloat32m1_t a##c = __riscv_vle32_v_f32m1(SUM(0, c), lanes);                                   \
    vfloat32m1_t b##c = __riscv_vle32_v_f32m1(SUM(1, c), lanes);                                   \
    vfloat32m1_t d##c = __riscv_vle32_v_f32m1(SUM(2, c), lanes);
    REPEAT8(LOAD)
    for (; steps > 0; steps--, w += CL_FLOAT_STEP * sizeof(cl_half)) {
#define ROW(r)                                                                                     \
    __riscv_vfwcvt_f(__riscv_vle16_v_f16mf2((const _Float16 *)(w + r * stride), lanes), lanes)
        const vfloat32m1_t first = ROW(0), second = ROW(1), third = ROW(2);
#define ADD(c)                                                                                     \
    const vfloat32m1_t x##c = __riscv_vle32_v_f32m1(x, lanes);                                     \
    x += lanes;                                                                                    \
    a##c = __riscv_vfmacc(a##c, first, x##c, lanes);                                               \
    b##c = __riscv_vfmacc(b##c, second, x##c, lanes);                                              \
    d##c = __riscv_vfmacc(d##c, third, x##c, lanes);
        REPEAT8(ADD)
    }
#define STORE(c)                                                                                   \
    __riscv_vse32(SUM(0, c), a##c, lanes);                                                         \
    __riscv_vse32(SUM(1, c), b##c, lanes);                                                         \
    __riscv_vse32(SUM(2, c), d##c, lanes);
    REPEAT8(STORE)
}

INLINE void copy_vector(float *target, const float *source) {
    __riscv_vse32(target, __riscv_vle32_v_f32m1(source, width()), width());
}

INLINE float fold(const cl_lane_sums sums) {
    return fold16(
        __riscv_vfadd(__riscv_vle32_v_f32m4(sums, 16), __riscv_vle32_v_f32m4(sums + 16, 16), 16));
}

CL_FLOAT_KERNEL(cl_matmul_f16_rvv,
                ((cl_float_form){ROWS, COLUMNS, (int)width(), add_pass, copy_vector, fold}))

const cl_panels cl_panels_f16_rvv = {.rows = ROWS, .columns = COLUMNS, CL_PLAIN(cl_matmul_f16_rvv)};
