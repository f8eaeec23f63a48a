// The byte products that tell the tiers apart. Kernels are written once over these, and each
// tier's folder compiles them for its own instruction set.
#pragma once

#include "arm/vectors.h"

#if defined(__ARM_FEATURE_DOTPROD)

// Lane i gains the products of bytes 4i to 4i + 3.
ARM_INLINE int32x4_t dot_quads(int32x4_t sums, int8x16_t a, int8x16_t b) {
    return vdotq_s32(sums, a, b);
}

// All 16 products are added, in whichever lanes are cheapest.
ARM_INLINE int32x4_t dot_any(int32x4_t sums, int8x16_t a, int8x16_t b) {
    return vdotq_s32(sums, a, b);
}

#else

// Two products fit in 16 bits because activations are never -128.
ARM_INLINE int32x4_t dot_quads(int32x4_t sums, int8x16_t a, int8x16_t b) {
    const int16x8_t low = vmull_s8(vget_low_s8(a), vget_low_s8(b));
    return vpadalq_s16(sums, vpaddq_s16(low, vmull_high_s8(a, b)));
}

ARM_INLINE int32x4_t dot_any(int32x4_t sums, int8x16_t a, int8x16_t b) {
    return vpadalq_s16(sums, vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b));
}

#endif

ARM_INLINE int32x4_t dot_16(int8x16_t codes, uint8x16_t activations) {
    return dot_any(vdupq_n_s32(0), codes, as_signed(activations));
}

ARM_INLINE int32x4_t dot_32(int8x16x2_t codes, uint8x16_t first, uint8x16_t second) {
    return dot_any(dot_16(codes.val[0], first), codes.val[1], as_signed(second));
}

// In a tile, a vector holds 8 codes of each of two rows or two columns. A step of gemm multiplies
// two vectors of rows by four vectors that hold STEP_COLUMNS columns, and each of those eight
// products has two lanes for each of its rows.
#if defined(__ARM_FEATURE_MATMUL_INT8)

enum { STEP_COLUMNS = 8 };

ARM_INLINE uint8x16x4_t load_columns(const uint8_t *codes) {
    return vld1q_u8_x4(codes);
}

ARM_INLINE int32x4_t multiply_tile(int32x4_t sums, int8x16_t rows, uint8x16_t columns) {
    return vmmlaq_s32(sums, rows, as_signed(columns));
}

// The sums of the four rows with one column.
ARM_INLINE int32x4_t pick_column(int32x4_t products[2][4], int column) {
    const int32x4_t first = products[0][column / 2], second = products[1][column / 2];
    return column % 2 ? vuzp2q_s32(first, second) : vuzp1q_s32(first, second);
}

#else

enum { STEP_COLUMNS = 4 };

// Each pair of columns comes in both orders, so that each row meets each column.
ARM_INLINE uint8x16x4_t load_columns(const uint8_t *codes) {
    const uint8x16_t first = vld1q_u8(codes), second = vld1q_u8(codes + 16);
    return (uint8x16x4_t){{first, vextq_u8(first, first, 8), second, vextq_u8(second, second, 8)}};
}

ARM_INLINE int32x4_t multiply_tile(int32x4_t sums, int8x16_t rows, uint8x16_t columns) {
    return dot_quads(sums, rows, as_signed(columns));
}

ARM_INLINE int32x4_t pick_column(int32x4_t products[2][4], int column) {
    const uint32x4_t even_rows = {~0u, 0, ~0u, 0};
    return vbslq_s32(even_rows, vpaddq_s32(products[0][column], products[1][column]),
                     vpaddq_s32(products[0][column ^ 1], products[1][column ^ 1]));
}

#endif
