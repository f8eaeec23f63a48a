// Scalar float operations with one result on every CPU, and no call into libm.
#pragma once

#include <stdint.h>

#include "blocks.h"

static inline uint32_t cl_float_bits(float value) {
    uint32_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float cl_bits_float(uint32_t bits) {
    float value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

#if (defined(__x86_64__) && !defined(__FMA__)) || (defined(__arm__) && !defined(__ARM_FEATURE_FMA))
// The product is exact in double. Rounding the sum twice can go wrong only if the first rounding
// lands halfway between two floats, so such a sum is moved one step towards the exact value.
static inline float cl_fma(float a, float b, float c) {
    const double product = (double)a * b;
    double sum = product + c;
    uint64_t bits;
    __builtin_memcpy(&bits, &sum, sizeof bits);
    if ((bits & 0x0fffffff) == 0) {
        const double part = sum - product;
        const double lost = (product - (sum - part)) + (c - part);
        if (lost < 0 || lost > 0) {
            bits += (lost > 0) == (sum > 0) ? 1 : -1;
            __builtin_memcpy(&sum, &bits, sizeof sum);
        }
    }
    return (float)sum;
}
#else
static inline float cl_fma(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
}
#endif

// Ties to even, for magnitudes below 2^22: the sum has no room for a fraction.
static inline int32_t cl_round_to_int(float value) {
    return (int32_t)(cl_float_bits(value + 0x1.8p23f) & 0x7fffff) - 0x400000;
}

static inline float cl_half_to_float(cl_half half) {
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    const uint32_t magnitude = half & 0x7fff;
    if (magnitude - 0x400 < 0x7800) // normal
        return cl_bits_float(sign | ((magnitude << 13) + ((127 - 15) << 23)));
    if (magnitude < 0x400)
        return cl_bits_float(sign | cl_float_bits((float)magnitude * 0x1p-24f));
    return cl_bits_float(sign | 0x7f800000 | magnitude << 13);
}

// Ties to even; keeps subnormals and overflows to infinity.
static inline cl_half cl_float_to_half(float value) {
    const uint32_t sign = cl_float_bits(value) >> 16 & 0x8000;
    const uint32_t magnitude = cl_float_bits(value) & 0x7fffffff;
    if (magnitude >= (127 + 16) << 23)
        return (cl_half)(sign | (magnitude > 0x7f800000 ? 0x7e00 : 0x7c00));
    if (magnitude < (127 - 14) << 23)
        return (cl_half)(sign | (uint32_t)cl_round_to_int(cl_bits_float(magnitude) * 0x1p24f));
    const uint32_t rounded = magnitude + 0xfff + (magnitude >> 13 & 1);
    return (cl_half)(sign | ((rounded >> 13) - ((127 - 15) << 10)));
}

// 2^(e-128), which is subnormal for e < 2.
static inline float cl_mxfp4_scale(uint8_t e) {
    return cl_bits_float(e < 2 ? 0x00200000u << e : (uint32_t)(e - 1) << 23);
}
