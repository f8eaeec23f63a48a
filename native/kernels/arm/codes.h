// Turns the packed fields of the formats into signed bytes, for dot products, tiles and
// dequantizers alike.
#pragma once

#include "arm/vectors.h"
#include "tables.h"

// Each of these splits 16 bytes into the codes of their low nibbles and of their high nibbles.

ARM_INLINE int8x16x2_t nibble_codes(uint8x16_t bytes) {
    return (int8x16x2_t){
        {as_signed(vandq_u8(bytes, vdupq_n_u8(15))), as_signed(vshrq_n_u8(bytes, 4))}};
}

ARM_INLINE int8x16x2_t table_codes(int8x16_t table, uint8x16_t bytes) {
    return (int8x16x2_t){{vqtbl1q_s8(table, vandq_u8(bytes, vdupq_n_u8(15))),
                          vqtbl1q_s8(table, vshrq_n_u8(bytes, 4))}};
}

// The codes' upper bits are the low nibble of `over_low` and the high nibble of `over_high`.
ARM_INLINE int8x16x2_t extended_codes(uint8x16_t bytes, uint8x16_t over_low, uint8x16_t over_high) {
    const uint8x16_t high = vsriq_n_u8(over_high, bytes, 4);
    __asm__("" : "+w"(over_low) : "w"(high)); // in this order `bytes` needs no copy
    return (int8x16x2_t){{as_signed(vsliq_n_u8(bytes, over_low, 4)), as_signed(high)}};
}

// Hidden from the optimizer, which would repeat the complement in each test of a bit.
ARM_INLINE uint8x16_t complement(uint8x16_t bits) {
    bits = vmvnq_u8(bits);
    __asm__("" : "+w"(bits));
    return bits;
}

// A mask of the missing fifth bits is already the sign extension of u - 16, which saves masking.
// `missing` is the complement of qh, and `pair` selects groups 2 * pair and 2 * pair + 1.
enum { Q5_K_OFFSET = 16 }; // code + offset = weight
ARM_INLINE int8x16x2_t q5_K_codes(uint8x16_t qs, uint8x16_t missing, int pair) {
    return extended_codes(qs, vtstq_u8(missing, vdupq_n_u8((uint8_t)(1 << 2 * pair))),
                          vtstq_u8(missing, vdupq_n_u8((uint8_t)(2 << 2 * pair))));
}

// Of the four runs of 32 elements that share `qh`, gives runs `run` and `run + 2`.
enum { Q6_K_OFFSET = -32 };
ARM_INLINE int8x16x2_t q6_K_codes(uint8x16_t ql, uint8x16_t qh, int run) {
    const uint8x16_t bits = run ? vshrq_n_u8(qh, 2) : qh;
    return extended_codes(ql, vandq_u8(bits, vdupq_n_u8(0x03)), vandq_u8(bits, vdupq_n_u8(0x30)));
}

// The 8 scales and then the 8 minimums of a q4_K or q5_K block, from its first 16 bytes.
ARM_INLINE uint8x16_t q4_K_scales(uint8x16_t head) {
    const uint8x16_t low_bytes = {4, 5, 6, 7, 12, 13, 14, 15, 8, 9, 10, 11, 12, 13, 14, 15};
    const uint8x16_t high_bytes = {4, 5, 6, 7, 4, 5, 6, 7, 8, 9, 10, 11, 8, 9, 10, 11};
    const int8x16_t low_shifts = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -4, -4, -4, -4};
    const int8x16_t high_shifts = {0, 0, 0, 0, -2, -2, -2, -2, 0, 0, 0, 0, -2, -2, -2, -2};
    const uint8x16_t low = vshlq_u8(vqtbl1q_u8(head, low_bytes), low_shifts);
    const uint8x16_t high = vshlq_u8(vqtbl1q_u8(head, high_bytes), high_shifts);
    return vbslq_u8(vdupq_n_u8(15), low, vandq_u8(high, vdupq_n_u8(0x30)));
}

// The 8 signed scales of an iq4_xs block, from its first 8 bytes.
ARM_INLINE int16x8_t iq4_xs_scales(uint8x8_t head) {
    const int16x8_t low_shifts = {0, -4, -8, -12, 0, -4, -8, -12};
    const int16x8_t high_shifts = {4, 2, 0, -2, -4, -6, -8, -10};
    const uint16x4_t words = vreinterpret_u16_u8(head);
    const uint16x8_t low =
        vshlq_u16(vcombine_u16(vdup_lane_u16(words, 2), vdup_lane_u16(words, 3)), low_shifts);
    const uint16x8_t high = vshlq_u16(vdupq_lane_u16(words, 1), high_shifts);
    const uint16x8_t scales = vbslq_u16(vdupq_n_u16(15), low, vandq_u16(high, vdupq_n_u16(0x30)));
    return vsubq_s16(vreinterpretq_s16_u16(scales), vdupq_n_s16(32));
}

// 2^(e - 128). The first pattern is right for normal results and the second for the two subnormal
// ones, and the right one is always the larger.
ARM_INLINE float32x4_t mxfp4_scales(uint16x4_t exponents) {
    const int16x4_t e = vreinterpret_s16_u16(exponents), one = vdup_n_s16(1);
    return vreinterpretq_f32_s32(
        vmaxq_s32(vshlq_n_s32(vsubl_s16(e, one), 23), vshlq_n_s32(vaddl_s16(e, one), 21)));
}
