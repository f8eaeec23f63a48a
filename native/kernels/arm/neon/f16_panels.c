// f16 weights with many activation rows.
#include "arm/arm.h"
#include "float_panels.h"
#include "floats.h"

enum { ROWS = 3, COLUMNS = 8, WIDTH = 4 };

ARM_INLINE void add_pass(float *sums, const char *w, size_t stride, const float *columns,
                         int64_t steps, int pass) {
    (void)pass;
    float32x4_t parts[ROWS][COLUMNS];
    ARM_UNROLL
    for (int r = 0; r < ROWS; r++) {
        ARM_UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            parts[r][c] = vld1q_f32(sums + (r * COLUMNS + c) * CL_FLOAT_STEP);
        }
    }
    for (; steps > 0; steps--, w += CL_FLOAT_STEP * sizeof(cl_half)) {
        float32x4_t weights[ROWS];
        ARM_UNROLL
        for (int r = 0; r < ROWS; r++) {
            const uint16x4_t bits = vld1_u16((const cl_half *)(w + r * stride));
            weights[r] = vcvt_f32_f16(vreinterpret_f16_u16(bits));
        }
        ARM_UNROLL
        for (int c = 0; c < COLUMNS; c += 2, columns += 2 * WIDTH) {
            const float32x4_t x[2] = {vld1q_f32(columns), vld1q_f32(columns + WIDTH)};
            ARM_UNROLL
            for (int i = 0; i < 2 * ROWS; i++) {
                float32x4_t *part = &parts[i / 2][c + i % 2];
                *part = vfmaq_f32(*part, weights[i / 2], x[i % 2]);
                ARM_SETTLE(*part);
            }
        }
    }
    ARM_UNROLL
    for (int r = 0; r < ROWS; r++) {
        ARM_UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            vst1q_f32(sums + (r * COLUMNS + c) * CL_FLOAT_STEP, parts[r][c]);
        }
    }
}

ARM_INLINE void copy_vector(float *target, const float *source) {
    vst1q_f32(target, vld1q_f32(source));
}

ARM_INLINE float fold(const cl_lane_sums sums) {
    cursor at = (cursor)sums;
    return fold_strip(take_strip(CL_F32, &at));
}

CL_FLOAT_KERNEL(cl_matmul_f16_neon,
                ((cl_float_form){ROWS, COLUMNS, WIDTH, add_pass, copy_vector, fold}))

const cl_panels cl_panels_f16_neon = {
    .rows = ROWS, .columns = COLUMNS, CL_PLAIN(cl_matmul_f16_neon)};
