// Loads and lane arithmetic that every Arm tier shares.
#pragma once

#include <arm_neon.h>
#include <string.h>

#include "kernels.h"

// The helpers pass tuples of registers around, which costs nothing only once inlined and unrolled.
#define ARM_INLINE static inline __attribute__((always_inline))
#define ARM_UNROLL _Pragma("GCC unroll 16")
#define ARM_UNROLL_TWICE _Pragma("GCC unroll 2")
#define ARM_NO_UNROLL _Pragma("GCC unroll 1")

// A cursor walks through the fields of consecutive blocks.
typedef const uint8_t *cursor;

// Hiding the new address from the optimizer makes it use a post-indexed load. It would otherwise
// spend an instruction on each address, since multi-register and lane loads take no offset.
ARM_INLINE void advance(cursor *at, ptrdiff_t bytes) {
    *at += bytes;
    __asm__("" : "+r"(*at));
}

// Makes the compiler finish a sum here. In long unrolled code it would otherwise do all the loads
// first, and spill them.
#define ARM_SETTLE(sum) __asm__ volatile("" : : "w"(sum))
#define ARM_SETTLE_4(sums)                                                                         \
    __asm__ volatile("" : : "w"((sums)[0]), "w"((sums)[1]), "w"((sums)[2]), "w"((sums)[3]))

// Keeps the compiler from carrying values from memory in registers, which it would have to spill.
#define ARM_FENCE() __asm__ volatile("" ::: "memory")

ARM_INLINE uint8x16_t take_16(cursor *at) {
    const uint8x16_t bytes = vld1q_u8(*at);
    advance(at, 16);
    return bytes;
}

ARM_INLINE uint8x16x2_t take_32(cursor *at) {
    const uint8x16x2_t bytes = vld1q_u8_x2(*at);
    advance(at, 32);
    return bytes;
}

ARM_INLINE uint8x16x4_t take_64(cursor *at) {
    const uint8x16x4_t bytes = vld1q_u8_x4(*at);
    advance(at, 64);
    return bytes;
}

// For bytes that will be overwritten in place, which GCC does not do to a multi-register load.
ARM_INLINE uint8x16x4_t take_64_apart(cursor *at) {
    const uint8x16x4_t bytes = {
        {vld1q_u8(*at), vld1q_u8(*at + 16), vld1q_u8(*at + 32), vld1q_u8(*at + 48)}};
    advance(at, 64);
    return bytes;
}

ARM_INLINE float32x4x4_t take_floats(cursor *at) {
    const float32x4x4_t values = vld1q_f32_x4((const float *)*at);
    advance(at, 64);
    return values;
}

ARM_INLINE float take_float(cursor *at) {
    float value;
    memcpy(&value, *at, sizeof value);
    advance(at, sizeof value);
    return value;
}

ARM_INLINE float load_half(const void *bits) {
    __fp16 value;
    memcpy(&value, bits, sizeof value);
    return value;
}

ARM_INLINE float take_half(cursor *at) {
    const float value = load_half(*at);
    advance(at, sizeof(cl_half));
    return value;
}

ARM_INLINE int8x16_t as_signed(uint8x16_t bytes) {
    return vreinterpretq_s8_u8(bytes);
}

ARM_INLINE float32x4x2_t widen_halves(uint8x16_t bits) {
    const float16x8_t halves = vreinterpretq_f16_u8(bits);
    return (float32x4x2_t){{vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)}};
}

ARM_INLINE int32x4x2_t widen_shorts(int16x8_t shorts) {
    return (int32x4x2_t){{vmovl_s16(vget_low_s16(shorts)), vmovl_high_s16(shorts)}};
}

// Lane numbers must be constants before inlining, so these pick the lane by subscript.
ARM_INLINE int32x4_t add_scaled(int32x4_t sum, int32x4_t terms, int32x4_t scales, int lane) {
    return vmlaq_n_s32(sum, terms, scales[lane]);
}

// Lane i is the sum of the lanes of parts[i].
ARM_INLINE int32x4_t sum_each(const int32x4_t parts[4]) {
    return vpaddq_s32(vpaddq_s32(parts[0], parts[1]), vpaddq_s32(parts[2], parts[3]));
}

// Adds the upper half of `count` vectors to the lower half until one vector is left.
ARM_INLINE float32x4_t fold_vectors(float32x4_t *sums, int count) {
    ARM_UNROLL
    for (int i = count - 1, width = count / 2; i > 0; i--) {
        sums[i - width] = vaddq_f32(sums[i - width], sums[i]);
        width = i == width ? width / 2 : width;
    }
    return sums[0];
}

// The fixed summation tree over the lanes of `count` vectors. Never -0.
ARM_INLINE float fold_lanes(float32x4_t *sums, int count) {
    const float32x4_t four = fold_vectors(sums, count);
    return vpadds_f32(vadd_f32(vget_low_f32(four), vget_high_f32(four))) + 0.0f;
}
