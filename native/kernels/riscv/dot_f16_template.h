// Dot products of f16 weights. Element i goes to lane i % 32.
#pragma once

#include "vectors.h"

INLINE f32x32 add_mixed(f32x32 lanes, const _Float16 *w, const float *x, size_t count) {
    const f32x32 wide = __riscv_vfwcvt_f(SIZED(vle16_v_f16, 64)(w, count), count);
    return __riscv_vfmacc_tu(lanes, wide, SIZED(vle32_v_f32, 128)(x, count), count);
}

float KERNEL(dot_f16)(const void *weights, const void *activations, int64_t n) {
    const _Float16 *w = weights;
    const float *x = activations;
    f32x32 lanes = SIZED(vfmv_v_f_f32, 128)(0.0f, 32);
    for (const float *end = x + (n & -128); x != end; w += 128, x += 128) {
#pragma GCC unroll 4
        for (int i = 0; i < 128; i += 32) {
            lanes = add_mixed(lanes, w + i, x + i, 32);
        }
    }
    for (n &= 127; n > 0; n -= 32, w += 32, x += 32) {
        lanes = add_mixed(lanes, w, x, at_most(32, n));
    }
    return fold_f32x32(lanes);
}

float KERNEL(dot_f16_f16)(const void *weights, const void *activations, int64_t n) {
    const _Float16 *w = weights, *x = activations;
    f32x32 lanes = SIZED(vfmv_v_f_f32, 128)(0.0f, 32);
    for (const _Float16 *end = x + (n & -256); x != end; w += 256, x += 256) {
#pragma GCC unroll 8
        for (int i = 0; i < 256; i += 32) {
            lanes = __riscv_vfwmacc(lanes, SIZED(vle16_v_f16, 64)(w + i, 32),
                                    SIZED(vle16_v_f16, 64)(x + i, 32), 32);
        }
    }
    for (n &= 255; n > 0; n -= 32, w += 32, x += 32) {
        const size_t count = at_most(32, n);
        lanes = __riscv_vfwmacc_tu(lanes, SIZED(vle16_v_f16, 64)(w, count),
                                   SIZED(vle16_v_f16, 64)(x, count), count);
    }
    return fold_f32x32(lanes);
}
