// Exact integer sums of products, gathered into vectors so that they are scaled eight at a time.
#pragma once

#include "vectors.h"

// products32() multiplies 32 weights by 32 activations into PRODUCT_LANES lanes. Two products fit
// in 16 bits, since no activation is -128.
#if VLEN == 128
enum { PRODUCT_LANES = 16 };

INLINE vint16m2_t products32(i8x32 w, i8x32 a) {
    const vint16m2_t first = __riscv_vwmul(__riscv_vget_i8m1(w, 0), __riscv_vget_i8m1(a, 0), 16);
    return __riscv_vwmacc(first, __riscv_vget_i8m1(w, 1), __riscv_vget_i8m1(a, 1), 16);
}

INLINE i32x8 join_halves(vint32m1_t low, vint32m1_t high) {
    return __riscv_vcreate_v_i32m1_i32m2(low, high);
}
#else
enum { PRODUCT_LANES = 32 };

INLINE vint16m2_t products32(i8x32 w, i8x32 a) {
    return __riscv_vwmul(w, a, 32);
}

INLINE i32x8 join_halves(vint32m1_t low, vint32m1_t high) {
    return __riscv_vslideup(low, high, 4, 8);
}
#endif

// The vectors below that hold one sum hold it in lane 0.
INLINE vint32m1_t zero_sum(void) {
    return __riscv_vmv_v_x_i32m1(0, 4);
}

INLINE vint32m1_t sum16(i16x16 products) {
    return __riscv_vwredsum(products, zero_sum(), 16);
}

INLINE vint32m1_t sum32(vint16m2_t products) {
    return __riscv_vwredsum(products, zero_sum(), PRODUCT_LANES);
}

INLINE vint32m1_t join4(vint32m1_t a, vint32m1_t b, vint32m1_t c, vint32m1_t d) {
    return __riscv_vslideup(__riscv_vslideup(__riscv_vslideup(a, b, 1, 4), c, 2, 4), d, 3, 4);
}

#define JOIN4(s) join4(s##0, s##1, s##2, s##3)
#define JOIN8(s) join_halves(JOIN4(s), join4(s##4, s##5, s##6, s##7))

// Vectors cannot form arrays, so these repeat a declaration with numbered names.
#define REPEAT4(STEP) STEP(0) STEP(1) STEP(2) STEP(3)
#define REPEAT8(STEP) REPEAT4(STEP) STEP(4) STEP(5) STEP(6) STEP(7)

INLINE float total(i32x8 sums) {
    return (float)__riscv_vmv_x(__riscv_vredsum(sums, zero_sum(), 8));
}

// The four sums of 32 products each in 128 weights and activations.
INLINE vint32m1_t sums_of_32(i8x32 w0, i8x32 w1, i8x32 w2, i8x32 w3, const int8_t *activations) {
    const i8x64 first = LOAD_I8(64, activations);
    const vint16m2_t p0 = products32(w0, PIECE_I8X32(first, 0));
    const vint16m2_t p1 = products32(w1, PIECE_I8X32(first, 1));
    const i8x64 second = LOAD_I8(64, activations + 64);
    const vint16m2_t p2 = products32(w2, PIECE_I8X32(second, 0));
    const vint16m2_t p3 = products32(w3, PIECE_I8X32(second, 1));
    return join4(sum32(p0), sum32(p1), sum32(p2), sum32(p3));
}

// The four sums of 16 products each in 64 weights and activations.
INLINE vint32m1_t sums_of_16(i8x32 w0, i8x32 w1, const int8_t *activations) {
    const i8x64 a = LOAD_I8(64, activations);
    const i16x32 p0 = __riscv_vwmul(w0, PIECE_I8X32(a, 0), 32);
    const i16x32 p1 = __riscv_vwmul(w1, PIECE_I8X32(a, 1), 32);
    return join4(sum16(PIECE_I16X16(p0, 0)), sum16(PIECE_I16X16(p0, 1)), sum16(PIECE_I16X16(p1, 0)),
                 sum16(PIECE_I16X16(p1, 1)));
}

// Products of 32 activations with the entries of `table` that 16 bytes of nibbles select.
INLINE i16x16 table_products(i8x16 table, const uint8_t *nibbles, const int8_t *activations) {
    const u8x16 packed = LOAD_U8(16, nibbles);
    const i8x16 low = __riscv_vrgather(table, __riscv_vand(packed, 15, 16), 16);
    const i8x16 high = __riscv_vrgather(table, __riscv_vsrl(packed, 4, 16), 16);
    const i16x16 first = __riscv_vwmul(low, LOAD_I8(16, activations), 16);
    return __riscv_vwmacc(first, high, LOAD_I8(16, activations + 16), 16);
}

// One step of the sum over 256-element blocks.
INLINE float add_block(float sum, const cl_half *d, i32x8 scaled, const cl_block_q8_K *a) {
    return __builtin_fmaf(load_half(d) * total(scaled), a->d, sum);
}
