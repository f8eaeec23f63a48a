// Rows of floats, taken 32 at a time: one for each of the partial sums.
#pragma once

#include "arm/vectors.h"

enum { STRIP = 32, STRIP_VECTORS = STRIP / 4 };

typedef struct {
    float32x4_t val[STRIP_VECTORS];
} strip;

// `type` is CL_F32 or CL_F16.
ARM_INLINE strip take_strip(cl_type type, cursor *at) {
    strip values;
    if (type == CL_F16) {
        const uint8x16x4_t bits = take_64(at);
        ARM_UNROLL
        for (int i = 0; i < STRIP_VECTORS; i++) {
            values.val[i] = widen_halves(bits.val[i / 2]).val[i % 2];
        }
        return values;
    }
    const float32x4x4_t first = take_floats(at), last = take_floats(at);
    ARM_UNROLL
    for (int i = 0; i < 4; i++) {
        values.val[i] = first.val[i];
        values.val[4 + i] = last.val[i];
    }
    return values;
}

// The last `count` values of a row, followed by zeros.
ARM_INLINE strip load_last_strip(cl_type type, cursor at, size_t count) {
    float padded[STRIP] = {0};
    memcpy(padded, at, count * (type == CL_F16 ? sizeof(cl_half) : sizeof(float)));
    at = (cursor)padded;
    return take_strip(type, &at);
}

ARM_INLINE void store_strip(float *y, strip values) {
    ARM_UNROLL
    for (int i = 0; i < STRIP_VECTORS; i++) {
        vst1q_f32(y + 4 * i, values.val[i]);
    }
}

ARM_INLINE void store_last_strip(float *y, strip values, size_t count) {
    float padded[STRIP];
    store_strip(padded, values);
    memcpy(y, padded, count * sizeof *y);
}

ARM_INLINE void add_products(strip *sums, strip a, strip b) {
    ARM_UNROLL
    for (int i = 0; i < STRIP_VECTORS; i++) {
        sums->val[i] = vfmaq_f32(sums->val[i], a.val[i], b.val[i]);
    }
}

ARM_INLINE float fold_strip(strip sums) {
    return fold_lanes(sums.val, STRIP_VECTORS);
}

// Each row has its own type, CL_F32 or CL_F16.
ARM_INLINE float dot_floats(cl_type a_type, cursor a, cl_type b_type, cursor b, size_t n) {
    strip sums = {0};
    ARM_UNROLL_TWICE
    for (size_t left = n / STRIP; left > 0; left--) {
        const strip first = take_strip(a_type, &a);
        add_products(&sums, first, take_strip(b_type, &b));
    }
    if (n % STRIP) {
        const strip first = load_last_strip(a_type, a, n % STRIP);
        add_products(&sums, first, load_last_strip(b_type, b, n % STRIP));
    }
    return fold_strip(sums);
}
