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

// The products of a group of 16 or of 32, in TOTAL_LANES lanes.
INLINE vint16m1_t group16(i16x16 products) {
    return __riscv_vadd(HALF(products, 0), HALF(products, 1), 8);
}

#define group32 group16

INLINE totals totals_of_products(i16x16 a, i16x16 b) {
    return __riscv_vwmacc(__riscv_vwmul(HALF(a, 0), HALF(b, 0), 8), HALF(a, 1), HALF(b, 1), 8);
}
#else
enum { TOTAL_LANES = 16 };

INLINE vint16m2_t products32(i8x32 w, i8x32 a) {
    return __riscv_vwmul(w, a, 32);
}

INLINE vint16m1_t group16(i16x16 products) {
    return products;
}

INLINE vint16m1_t group32(i16x32 products) {
    return __riscv_vadd(PIECE_I16X16(products, 0), PIECE_I16X16(products, 1), 16);
}

INLINE totals totals_of_products(i16x16 a, i16x16 b) {
    return __riscv_vwmul(a, b, 16);
}
#endif

INLINE vint32m1_t zero_sum(void) {
    return __riscv_vmv_v_x_i32m1(0, 4);
}

#define TOTAL(v, lanes) ((float)__riscv_vmv_x(__riscv_vredsum(v, zero_sum(), lanes)))

// Groups go to two vectors of totals in turn, which halves the chain of dependent products.
// `first` starts them afresh.
INLINE void add_group(totals *sum, bool first, int16_t scale, vint16m1_t group) {
    *sum = first ? __riscv_vwmul(group, scale, TOTAL_LANES)
                 : __riscv_vwmacc(*sum, scale, group, TOTAL_LANES);
}

INLINE float total_of(totals even, totals odd) {
    return TOTAL(__riscv_vadd(even, odd, TOTAL_LANES), TOTAL_LANES);
}

// Adds groups g to g + 3 of 32 weights, none above 64 in magnitude. Scales lie `step` bytes apart.
INLINE void add_groups_of_32(totals *even, totals *odd, int g, i8x32 w0, i8x32 w1, i8x32 w2,
                             i8x32 w3, const int8_t *q, const int8_t *scales, int step) {
#define LOAD(i) const i8x32 a##i = LOAD_I8(32, q + 32 * (g + i));
#define MULTIPLY(i) const vint16m2_t p##i = products32(w##i, a##i);
#define NARROW(i) const vint16m1_t group##i = group32(p##i);
#define ADD(i) add_group(i % 2 ? odd : even, g + i < 2, scales[(g + i) * step], group##i);
    REPEAT4(LOAD)
    REPEAT4(MULTIPLY)
    REPEAT4(NARROW)
    REPEAT4(ADD)
#undef LOAD
#undef MULTIPLY
#undef NARROW
#undef ADD
}

// Adds groups g to g + 3 of 16 weights.
INLINE void add_groups_of_16(totals *even, totals *odd, int g, i8x32 w0, i8x32 w1, const int8_t *q,
                             const int8_t *scales) {
    const i8x32 a0 = LOAD_I8(32, q + 16 * g), a1 = LOAD_I8(32, q + 16 * g + 32);
    const i16x32 p0 = __riscv_vwmul(w0, a0, 32), p1 = __riscv_vwmul(w1, a1, 32);
#define NARROW(i) const vint16m1_t group##i = group16(PIECE_I16X16(i < 2 ? p0 : p1, i % 2));
#define ADD(i) add_group(i % 2 ? odd : even, g + i < 2, scales[g + i], group##i);
    REPEAT4(NARROW)
    REPEAT4(ADD)
#undef NARROW
#undef ADD
}

// q4_0 needs no table.
INLINE i8x16 nibble_values(cl_type type, i8x16 table, u8x16 nibbles) {
    return type == CL_Q4_0 ? __riscv_vsub(AS(i8, 16, nibbles), 8, 16)
                           : __riscv_vrgather(table, nibbles, 16);
}

// Products of 32 activations with the weights in 16 bytes of nibbles.
INLINE i16x16 nibble_products(cl_type type, i8x16 table, const uint8_t *nibbles, const int8_t *q) {
    const u8x16 packed = LOAD_U8(16, nibbles);
    const i8x16 low = nibble_values(type, table, __riscv_vand(packed, 15, 16));
    const i8x16 high = nibble_values(type, table, __riscv_vsrl(packed, 4, 16));
    const i16x16 first = __riscv_vwmul(low, LOAD_I8(16, q), 16);
    return __riscv_vwmacc(first, high, LOAD_I8(16, q + 16), 16);
}

// One step of the float sum over 256-element blocks.
INLINE float add_block(float sum, const cl_half *d, float total, const cl_block_q8_K *a) {
    return __builtin_fmaf(load_half(d) * total, a->d, sum);
}
