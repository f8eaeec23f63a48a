// Quantizers of activations.
#pragma once

#include "sums.h"

INLINE f32x32 load_floats(const float *x) {
    return SIZED(vle32_v_f32, 128)(x, 32);
}

INLINE i8x32 rounded_products(f32x32 x, float factor) {
    return __riscv_vncvt_x(__riscv_vfncvt_x(__riscv_vfmul(x, factor, 32), 32), 32);
}

void KERNEL(quantize_q8_0)(const float *source, void *blocks, int64_t n) {
    cl_block_q8_0 *block = blocks;
    const vfloat32m1_t zero = __riscv_vfmv_v_f_f32m1(0.0f, 1);
    for (const float *end = source + n; source != end; source += CL_BLOCK, block++) {
        const f32x32 x = load_floats(source);
        const float d = __riscv_vfmv_f(__riscv_vfredmax(__riscv_vfabs(x, 32), zero, 32)) / 127.0f;
        *(stored_half *)&block->d = (_Float16)d;
        __riscv_vse8(block->qs, rounded_products(x, d != 0.0f ? 1.0f / d : 0.0f), 32);
    }
}

// The first element of a 256-element block that has the largest magnitude.
INLINE float first_extreme(const float *x) {
    const f32x32 first = load_floats(x), second = load_floats(x + 32);
    f32x32 highs = __riscv_vfmax(first, second, 32), lows = __riscv_vfmin(first, second, 32);
#pragma GCC unroll 6
    for (int i = 64; i < CL_SUPER_BLOCK; i += 32) {
        const f32x32 next = load_floats(x + i);
        highs = __riscv_vfmax(highs, next, 32);
        lows = __riscv_vfmin(lows, next, 32);
    }
    const vfloat32m1_t zero = __riscv_vfmv_v_f_f32m1(0.0f, 1);
    const float high = __riscv_vfmv_f(__riscv_vfredmax(highs, zero, 32));
    const float low = __riscv_vfmv_f(__riscv_vfredmin(lows, zero, 32));
    if (high != -low) {
        return high > -low ? high : low;
    }
    for (int i = 0; i < CL_SUPER_BLOCK; i += 32) { // both signs occur, so position decides
        const f32x32 magnitudes = __riscv_vfabs(load_floats(x + i), 32);
        const long lane = __riscv_vfirst(__riscv_vmfeq(magnitudes, high, 32), 32);
        if (lane >= 0) {
            return x[i + lane];
        }
    }
    return 0.0f;
}

void KERNEL(quantize_q8_K)(const float *source, void *blocks, int64_t n) {
    cl_block_q8_K *block = blocks;
    for (const float *end = source + n; source != end; source += CL_SUPER_BLOCK, block++) {
        const float extreme = first_extreme(source);
        const float factor = extreme != 0.0f ? -127.0f / extreme : 0.0f;
        block->d = extreme != 0.0f ? 1.0f / factor : 0.0f;
#pragma GCC unroll 8
        for (int i = 0; i < CL_SUPER_BLOCK; i += 32) {
            __riscv_vse8(block->qs + i, rounded_products(load_floats(source + i), factor), 32);
        }
        // Lane g of field j is element 16g + j.
        const vint16m1_t zero = __riscv_vmv_v_x_i16m1(0, 1);
#pragma GCC unroll 16
        for (int g = 0; g < 16; g++) {
            block->bsums[g] =
                __riscv_vmv_x(__riscv_vwredsum(LOAD_I8(16, block->qs + 16 * g), zero, 16));
        }
    }
}
