// rms_norm, soft_max and silu.
#include "fold.h"

#include "exp.h"

enum { LANES = 32 };

INLINE vfloat32m4_t horner_step(vfloat32m4_t p, vfloat32m4_t r, float coefficient, size_t vl) {
    return __riscv_vfmadd(p, r, __riscv_vfmv_v_f_f32m4(coefficient, vl), vl);
}

// cl_exp in each lane. Clamping by comparison keeps a NaN, which vfmax would drop.
INLINE vfloat32m4_t exp_lanes(vfloat32m4_t x, size_t vl) {
    x = __riscv_vfmerge(x, CL_EXP_LOWEST, __riscv_vmflt(x, CL_EXP_LOWEST, vl), vl);
    x = __riscv_vfmerge(x, CL_EXP_HIGHEST, __riscv_vmfgt(x, CL_EXP_HIGHEST, vl), vl);

    const vfloat32m4_t shifted =
        __riscv_vfmacc(__riscv_vfmv_v_f_f32m4(CL_EXP_SHIFTER, vl), CL_EXP_LOG2_E, x, vl);
    const vfloat32m4_t n = __riscv_vfsub(shifted, CL_EXP_SHIFTER, vl);
    const vfloat32m4_t r = __riscv_vfmacc(__riscv_vfmacc(x, CL_EXP_MINUS_LN2_HIGH, n, vl),
                                          CL_EXP_MINUS_LN2_LOW, n, vl);

    vfloat32m4_t p = __riscv_vfmacc(__riscv_vfmv_v_f_f32m4(CL_EXP_C5, vl), CL_EXP_C6, r, vl);
    p = horner_step(p, r, CL_EXP_C4, vl);
    p = horner_step(p, r, CL_EXP_C3, vl);
    p = horner_step(p, r, CL_EXP_C2, vl);
    p = horner_step(p, r, 1.0f, vl);
    p = horner_step(p, r, 1.0f, vl);

    const vuint32m4_t bits = __riscv_vreinterpret_u32m4(shifted);
    const vuint32m4_t first = __riscv_vsll(__riscv_vsrl(bits, 1, vl), 23, vl);
    const vuint32m4_t second = __riscv_vsub(__riscv_vsll(bits, 23, vl), first, vl);
    p = __riscv_vfmul(p, __riscv_vreinterpret_f32m4(first), vl);
    return __riscv_vfmul(p, __riscv_vreinterpret_f32m4(second), vl);
}

static void scale_row(const float *x, float *y, int64_t n, float factor) {
    for (size_t vl; n > 0; n -= vl, x += vl, y += vl) {
        vl = __riscv_vsetvl_e32m8(n);
        __riscv_vse32(y, __riscv_vfmul(__riscv_vle32_v_f32m8(x, vl), factor, vl), vl);
    }
}

// Element i goes to lane i % 32, so these steps are 32 long whatever the hardware would grant.
INLINE float sum_row(const float *x, int64_t n, bool squared) {
    vfloat32m8_t lanes = __riscv_vfmv_v_f_f32m8(0.0f, LANES);
    for (; n > 0; n -= LANES, x += LANES) {
        const size_t count = at_most(LANES, n);
        const vfloat32m8_t values = __riscv_vle32_v_f32m8(x, count);
        lanes = squared ? __riscv_vfmacc_tu(lanes, values, values, count)
                        : __riscv_vfadd_tu(lanes, lanes, values, count);
    }
    return fold32(lanes);
}

void cl_rms_norm_f32_rvv(const float *x, float *y, int64_t n, float epsilon) {
    scale_row(x, y, n, 1.0f / __builtin_sqrtf(sum_row(x, n, true) / (float)n + epsilon));
}

static float largest_product(const float *x, int64_t n, float scale) {
    const size_t all = __riscv_vsetvlmax_e32m8();
    vfloat32m8_t tops = __riscv_vfmv_v_f_f32m8(-__builtin_inff(), all);
    for (size_t vl; n > 0; n -= vl, x += vl) {
        vl = __riscv_vsetvl_e32m8(n);
        tops = __riscv_vfmax_tu(tops, tops, __riscv_vfmul(__riscv_vle32_v_f32m8(x, vl), scale, vl),
                                vl);
    }
    return __riscv_vfmv_f(__riscv_vfredmax(tops, __riscv_vlmul_trunc_f32m1(tops), all));
}

void cl_soft_max_f32_rvv(const float *x, float *y, int64_t n, float scale) {
    const float top = largest_product(x, n, scale);
    for (size_t i = 0, vl; i < (size_t)n; i += vl) {
        vl = __riscv_vsetvl_e32m4(n - i);
        const vfloat32m4_t v = __riscv_vfmul(__riscv_vle32_v_f32m4(x + i, vl), scale, vl);
        __riscv_vse32(y + i, exp_lanes(__riscv_vfsub(v, top, vl), vl), vl);
    }
    scale_row(y, y, n, 1.0f / sum_row(y, n, false));
}

void cl_silu_f32_rvv(const float *x, float *y, int64_t n, float unused) {
    (void)unused;
    for (size_t vl; n > 0; n -= vl, x += vl, y += vl) {
        vl = __riscv_vsetvl_e32m4(n);
        const vfloat32m4_t v = __riscv_vle32_v_f32m4(x, vl);
        const vfloat32m4_t divisor = __riscv_vfadd(exp_lanes(__riscv_vfneg(v, vl), vl), 1.0f, vl);
        __riscv_vse32(y, __riscv_vfdiv(v, divisor, vl), vl);
    }
}
