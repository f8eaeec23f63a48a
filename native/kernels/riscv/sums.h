// Exact integer sums of products.
//
// Reductions are slow, so a 256-element block has one: each group's 16-bit products are multiplied
// by its scale into one vector of `totals`.
#pragma once

#include "vectors.h"

typedef vint32m2_t totals;

// products32() multiplies 32 weights by 32 activations into 2 * TOTAL_LANES lanes. Two products
// always fit in 16 bits, since no activation is -128.
#if VLEN == 128
enum { TOTAL_LANES = 8 };

#define HALF(v, index) __riscv_vget_i16m1(v, index)

INLINE vint16m2_t products32(i8x32 w, i8x32 a) {
    const vint16m2_t first = __riscv_vwmul(__riscv_vget_i8m1(w, 0), __riscv_vget_i8m1(a, 0), 16);
    return __riscv_vwmacc(first, __riscv_vget_i8m1(w, 1), __riscv_vget_i8m1(a, 1), 16);
}

INLINE totals add_group16(totals sum, int16_t scale, i16x16 products) {
    return __riscv_vwmacc(sum, scale, __riscv_vadd(HALF(products, 0), HALF(products, 1), 8), 8);
}

INLINE totals totals_of_products(i16x16 a, i16x16 b) {
    return __riscv_vwmacc(__riscv_vwmul(HALF(a, 0), HALF(b, 0), 8), HALF(a, 1), HALF(b, 1), 8);
}

#define add_group32 add_group16
#else
enum { TOTAL_LANES = 16 };

INLINE vint16m2_t products32(i8x32 w, i8x32 a) {
    return __riscv_vwmul(w, a, 32);
}

INLINE totals add_group16(totals sum, int16_t scale, i16x16 products) {
    return __riscv_vwmacc(sum, scale, products, 16);
}

INLINE totals totals_of_products(i16x16 a, i16x16 b) {
    return __riscv_vwmul(a, b, 16);
}

INLINE totals add_group32(totals sum, int16_t scale, i16x32 products) {
    const i16x16 pairs = __riscv_vadd(PIECE_I16X16(products, 0), PIECE_I16X16(products, 1), 16);
    return add_group16(sum, scale, pairs);
}
#endif

INLINE totals no_totals(void) {
    return __riscv_vmv_v_x_i32m2(0, TOTAL_LANES);
}

INLINE vint32m1_t zero_sum(void) {
    return __riscv_vmv_v_x_i32m1(0, 4);
}

#define TOTAL(v, lanes) ((float)__riscv_vmv_x(__riscv_vredsum(v, zero_sum(), lanes)))

// Adds four groups of 32 weights, none above 64 in magnitude. Scales lie `step` bytes apart.
INLINE totals add_groups_of_32(totals sum, i8x32 w0, i8x32 w1, i8x32 w2, i8x32 w3, const int8_t *q,
                               const int8_t *scales, int step) {
#define LOAD(g) const i8x32 a##g = LOAD_I8(32, q + 32 * g);
#define MULTIPLY(g) const vint16m2_t p##g = products32(w##g, a##g);
#define ADD(g) sum = add_group32(sum, scales[g * step], p##g);
    REPEAT4(LOAD)
    REPEAT4(MULTIPLY)
    REPEAT4(ADD)
#undef LOAD
#undef MULTIPLY
#undef ADD
    return sum;
}

// Adds four groups of 16 weights.
INLINE totals add_groups_of_16(totals sum, i8x32 w0, i8x32 w1, const int8_t *q,
                               const int8_t *scales) {
    const i16x32 p0 = __riscv_vwmul(w0, LOAD_I8(32, q), 32);
    const i16x32 p1 = __riscv_vwmul(w1, LOAD_I8(32, q + 32), 32);
    sum = add_group16(sum, scales[0], PIECE_I16X16(p0, 0));
    sum = add_group16(sum, scales[1], PIECE_I16X16(p0, 1));
    sum = add_group16(sum, scales[2], PIECE_I16X16(p1, 0));
    return add_group16(sum, scales[3], PIECE_I16X16(p1, 1));
}

// Products of 32 activations with the entries of `table` that 16 bytes of nibbles select.
INLINE i16x16 table_products(i8x16 table, const uint8_t *nibbles, const int8_t *q) {
    const u8x16 packed = LOAD_U8(16, nibbles);
    const i8x16 low = __riscv_vrgather(table, __riscv_vand(packed, 15, 16), 16);
    const i8x16 high = __riscv_vrgather(table, __riscv_vsrl(packed, 4, 16), 16);
    const i16x16 first = __riscv_vwmul(low, LOAD_I8(16, q), 16);
    return __riscv_vwmacc(first, high, LOAD_I8(16, q + 16), 16);
}

// One step of the float sum over 256-element blocks.
INLINE float add_block(float sum, const cl_half *d, float total, const cl_block_q8_K *a) {
    return __builtin_fmaf(load_half(d) * total, a->d, sum);
}
