// Dot products of the 32-element formats. Block b goes to lane b % 8.
#pragma once

#include "sums.h"
#include "tables.h"

INLINE size_t block_bytes(cl_type type) {
    return type == CL_Q8_0    ? sizeof(cl_block_q8_0)
           : type == CL_MXFP4 ? sizeof(cl_block_mxfp4)
                              : sizeof(cl_block_q4_0);
}

INLINE f16x8 half_scales(const void *blocks, size_t stride, size_t count) {
    return SIZED(vlse16_v_f16, 16)(blocks, stride, count);
}

// 2^(e - 128). The second term is the larger one only for the subnormals, e = 0 and e = 1.
INLINE f32x8 power_scales(const uint8_t *blocks, size_t count) {
    const u8x8 e = SIZED(vlse8_v_u8, 8)(blocks, sizeof(cl_block_mxfp4), count);
    const i32x8 wide = AS(i32, 32, __riscv_vzext_vf4(e, count));
    const i32x8 normal = __riscv_vsll(__riscv_vsub(wide, 1, count), 23, count);
    const i32x8 subnormal = __riscv_vsll(__riscv_vadd(wide, 1, count), 21, count);
    return AS(f32, 32, __riscv_vmax(normal, subnormal, count));
}

INLINE f32x8 block_scales(cl_type type, const uint8_t *w, const cl_block_q8_0 *a, size_t count) {
    const f16x8 da = half_scales(a, sizeof *a, count);
    if (type == CL_MXFP4) {
        return __riscv_vfmul(power_scales(w, count), __riscv_vfwcvt_f(da, count), count);
    }
    return __riscv_vfwmul(half_scales(w, block_bytes(type), count), da, count);
}

INLINE i16x16 q4_0_products(const uint8_t *nibbles, const int8_t *activations) {
    const u8x16 packed = LOAD_U8(16, nibbles);
    const i8x16 low = __riscv_vsub(AS(i8, 16, __riscv_vand(packed, 15, 16)), 8, 16);
    const i8x16 high = __riscv_vsub(AS(i8, 16, __riscv_vsrl(packed, 4, 16)), 8, 16);
    const i16x16 first = __riscv_vwmul(low, LOAD_I8(16, activations), 16);
    return __riscv_vwmacc(first, high, LOAD_I8(16, activations + 16), 16);
}

INLINE vint32m1_t block_sum(cl_type type, i8x16 table, const uint8_t *w, const cl_block_q8_0 *a) {
    if (type == CL_Q8_0) {
        return sum32(products32(LOAD_I8(32, w + 2), LOAD_I8(32, a->qs)));
    }
    if (type == CL_Q4_0) {
        return sum16(q4_0_products(w + 2, a->qs));
    }
    return sum16(table_products(table, w + block_bytes(type) - 16, a->qs));
}

INLINE float dot_block32(cl_type type, const uint8_t *w, const cl_block_q8_0 *a, int64_t n) {
    const size_t bytes = block_bytes(type);
    const i8x16 table = LOAD_I8(16, type == CL_MXFP4 ? cl_mxfp4_values : cl_iq4_values);
    f32x8 lanes = SIZED(vfmv_v_f_f32, 32)(0.0f, 8);
    size_t left = (size_t)n / CL_BLOCK;
    for (; left >= 8; left -= 8, w += 8 * bytes, a += 8) {
#define SUM(i) const vint32m1_t s##i = block_sum(type, table, w + i * bytes, a + i);
        REPEAT8(SUM)
#undef SUM
        const f32x8 sums = __riscv_vfcvt_f(JOIN8(s), 8);
        lanes = __riscv_vfmacc(lanes, block_scales(type, w, a, 8), sums, 8);
    }
    if (left > 0) {
        int32_t rest[8];
        for (size_t b = 0; b < left; b++) {
            rest[b] = __riscv_vmv_x(block_sum(type, table, w + b * bytes, a + b));
        }
        const f32x8 sums = __riscv_vfcvt_f(SIZED(vle32_v_i32, 32)(rest, left), left);
        lanes = __riscv_vfmacc_tu(lanes, block_scales(type, w, a, left), sums, left);
    }
    return fold_f32x8(lanes);
}

float KERNEL(dot_q8_0)(const void *weights, const void *activations, int64_t n) {
    return dot_block32(CL_Q8_0, weights, activations, n);
}

float KERNEL(dot_q4_0)(const void *weights, const void *activations, int64_t n) {
    return dot_block32(CL_Q4_0, weights, activations, n);
}

float KERNEL(dot_iq4_nl)(const void *weights, const void *activations, int64_t n) {
    return dot_block32(CL_IQ4_NL, weights, activations, n);
}

float KERNEL(dot_mxfp4)(const void *weights, const void *activations, int64_t n) {
    return dot_block32(CL_MXFP4, weights, activations, n);
}
