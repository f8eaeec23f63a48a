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

INLINE vint32m1_t sum16(i16x16 products) {
    return __riscv_vwredsum(products, zero_sum(), 16);
}

INLINE vint32m1_t sum32(vint16m2_t products) {
    return __riscv_vwredsum(products, zero_sum(), 2 * TOTAL_LANES);
}

// The sum is in lane 0.
INLINE vint32m1_t block_sum(cl_type type, i8x16 table, const uint8_t *w, const cl_block_q8_0 *a) {
    if (type == CL_Q8_0) {
        return sum32(products32(LOAD_I8(32, w + 2), LOAD_I8(32, a->qs)));
    }
    return sum16(nibble_products(type, table, w + block_bytes(type) - 16, a->qs));
}

INLINE vint32m1_t join4(vint32m1_t a, vint32m1_t b, vint32m1_t c, vint32m1_t d) {
    return __riscv_vslideup(__riscv_vslideup(__riscv_vslideup(a, b, 1, 4), c, 2, 4), d, 3, 4);
}

// The sums of four blocks, one step at a time so that vtype seldom changes.
INLINE vint32m1_t four_sums(cl_type type, i8x16 table, const uint8_t *w, const cl_block_q8_0 *a) {
    const size_t bytes = block_bytes(type);
    if (type == CL_Q8_0) {
#define LOAD(b) const i8x32 w##b = LOAD_I8(32, w + b * bytes + 2), a##b = LOAD_I8(32, a[b].qs);
#define MULTIPLY(b) const vint16m2_t p##b = products32(w##b, a##b);
        REPEAT4(LOAD)
        REPEAT4(MULTIPLY)
#undef LOAD
#undef MULTIPLY
        return join4(sum32(p0), sum32(p1), sum32(p2), sum32(p3));
    }
#define UNPACK(b)                                                                                  \
    const u8x16 packed##b = LOAD_U8(16, w + (b + 1) * bytes - 16);                                 \
    const u8x16 low##b = __riscv_vand(packed##b, 15, 16), high##b = __riscv_vsrl(packed##b, 4, 16);
#define LOW(b)                                                                                     \
    i16x16 p##b = __riscv_vwmul(nibble_values(type, table, low##b), LOAD_I8(16, a[b].qs), 16);
#define HIGH(b)                                                                                    \
    p##b = __riscv_vwmacc(p##b, nibble_values(type, table, high##b), LOAD_I8(16, a[b].qs + 16), 16);
    REPEAT4(UNPACK)
    REPEAT4(LOW)
    REPEAT4(HIGH)
#undef UNPACK
#undef LOW
#undef HIGH
    return join4(sum16(p0), sum16(p1), sum16(p2), sum16(p3));
}

#if VLEN == 128
INLINE i32x8 join_halves(vint32m1_t low, vint32m1_t high) {
    return __riscv_vslideup(__riscv_vlmul_ext_i32m2(low), __riscv_vlmul_ext_i32m2(high), 4, 8);
}
#else
INLINE i32x8 join_halves(vint32m1_t low, vint32m1_t high) {
    return __riscv_vslideup(low, high, 4, 8);
}
#endif

INLINE float dot_block32(cl_type type, const uint8_t *w, const cl_block_q8_0 *a, int64_t n) {
    const size_t bytes = block_bytes(type);
    const i8x16 table = LOAD_I8(16, type == CL_MXFP4 ? cl_mxfp4_values : cl_iq4_values);
    f32x8 lanes = SIZED(vfmv_v_f_f32, 32)(0.0f, 8);
    size_t left = (size_t)n / CL_BLOCK;
    for (; left >= 8; left -= 8, w += 8 * bytes, a += 8) {
        const vint32m1_t low = four_sums(type, table, w, a);
        const vint32m1_t high = four_sums(type, table, w + 4 * bytes, a + 4);
        const f32x8 sums = __riscv_vfcvt_f(join_halves(low, high), 8);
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
