// The formats that look magnitudes up in a grid: iq2_xxs, iq2_xs and iq3_xxs.
#pragma once

#include "arm/super_blocks.h"

// What 128 elements need besides their grid indices.
typedef struct {
    uint8x16_t signs;   // one bit for each element
    int32x4x2_t scales; // odd integers: four for runs of 32 elements, or in iq2_xs eight for 16
} grid_half;

ARM_INLINE size_t grid_block_bytes(cl_type type) {
    return type == CL_IQ2_XXS  ? sizeof(cl_block_iq2_xxs)
           : type == CL_IQ2_XS ? sizeof(cl_block_iq2_xs)
                               : sizeof(cl_block_iq3_xxs);
}

// What one step of the odd integer scales is worth.
ARM_INLINE float grid_unit(cl_type type) {
    return type == CL_IQ3_XXS ? 0.25f : 0.125f;
}

// Replaces bit 7 of each byte, which must be clear, with the parity of the other bits.
ARM_INLINE uint8x16_t add_parity(uint8x16_t codes) {
    return vsliq_n_u8(codes, vcntq_u8(codes), 7);
}

// From four words, each with four 7-bit sign codes and a 4-bit scale.
ARM_INLINE grid_half unpack_sign_words(uint32x4_t words) {
    // Spread 2 x 14 bits over the halves of a word, then 2 x 7 bits over the bytes of each half.
    const uint16x8_t halves =
        vreinterpretq_u16_u32(vbslq_u32(vdupq_n_u32(0xffff), words, vshlq_n_u32(words, 2)));
    const uint8x16_t bytes =
        vreinterpretq_u8_u16(vbslq_u16(vdupq_n_u16(0xff), halves, vshlq_n_u16(halves, 1)));
    const int32x4_t scales =
        vreinterpretq_s32_u32(vorrq_u32(vshrq_n_u32(words, 27), vdupq_n_u32(1)));
    return (grid_half){add_parity(vandq_u8(bytes, vdupq_n_u8(0x7f))), {{scales, scales}}};
}

ARM_INLINE grid_half unpack_iq2_xs_half(const cl_block_iq2_xs *block, int half) {
    const uint8_t *words = (const uint8_t *)(block->qs + 16 * half);
    const uint8x16_t high_bytes = vuzp2q_u8(vld1q_u8(words), vld1q_u8(words + 16));
    uint32_t nibbles;
    memcpy(&nibbles, block->scales + 4 * half, sizeof nibbles);
    const int32x4_t shifts[2] = {{1, -3, -7, -11}, {-15, -19, -23, -27}};
    grid_half unpacked = {.signs = add_parity(vshrq_n_u8(high_bytes, 1))};
    ARM_UNROLL
    for (int i = 0; i < 2; i++) {
        const uint32x4_t doubled = vshlq_u32(vdupq_n_u32(nibbles), shifts[i]);
        unpacked.scales.val[i] =
            vreinterpretq_s32_u32(vbslq_u32(vdupq_n_u32(30), doubled, vdupq_n_u32(1)));
    }
    return unpacked;
}

ARM_INLINE grid_half unpack_grid_half(cl_type type, cursor block, int half) {
    if (type == CL_IQ2_XS) {
        return unpack_iq2_xs_half((const cl_block_iq2_xs *)block, half);
    }
    if (type == CL_IQ3_XXS) {
        const uint8_t *words = block + offsetof(cl_block_iq3_xxs, signs_and_scale) + 16 * half;
        return unpack_sign_words(vreinterpretq_u32_u8(vld1q_u8(words)));
    }
    const uint8_t *groups = block + offsetof(cl_block_iq2_xxs, groups) + 32 * half;
    return unpack_sign_words(vuzp2q_u32(vreinterpretq_u32_u8(vld1q_u8(groups)),
                                        vreinterpretq_u32_u8(vld1q_u8(groups + 16))));
}

ARM_INLINE int8x16_t load_two_entries(const uint64_t *grid, uint64_t first, uint64_t second) {
    const uint64x2_t low = vcombine_u64(vld1_u64(grid + first), vdup_n_u64(0));
    return vreinterpretq_s8_u64(vld1q_lane_u64(grid + second, low, 1));
}

// The magnitudes of elements 16 * run to 16 * run + 15.
ARM_INLINE int8x16_t grid_magnitudes(cl_type type, cursor block, int run) {
    if (type == CL_IQ2_XXS) {
        const uint8_t *at = ((const cl_block_iq2_xxs *)block)->groups[run / 2].grid + run % 2 * 2;
        return load_two_entries(cl_iq2_xxs_grid, at[0], at[1]);
    }
    if (type == CL_IQ2_XS) {
        uint64_t words;
        memcpy(&words, ((const cl_block_iq2_xs *)block)->qs + run / 2 * 4, sizeof words);
        words >>= run % 2 * 32;
        return load_two_entries(cl_iq2_xs_grid, words & 511, words >> 16 & 511);
    }
    const uint8_t *at = ((const cl_block_iq3_xxs *)block)->grid + 4 * run;
    const uint32_t *grid = cl_iq3_xxs_grid;
    return vreinterpretq_s8_u32((uint32x4_t){grid[at[0]], grid[at[1]], grid[at[2]], grid[at[3]]});
}

// The signed values of elements 16 * run to 16 * run + 15. Expanding the sign bits in registers
// takes fewer instructions than a table would, and leaves the load ports to the grid.
ARM_INLINE int8x16_t grid_codes(cl_type type, cursor block, uint8x16_t signs, int run) {
    const uint8x16_t bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const uint8x16_t first_two = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    const uint8x16_t sources = vaddq_u8(first_two, vdupq_n_u8((uint8_t)(run % 8 * 2)));
    const int8x16_t negative = as_signed(vtstq_u8(vqtbl1q_u8(signs, sources), bits));
    return vsubq_s8(veorq_s8(grid_magnitudes(type, block, run), negative), negative);
}

ARM_INLINE float dot_grid(cl_type type, cursor w, cursor x, int64_t n) {
    float result = 0;
    for (uint64_t left = (uint64_t)n / CL_SUPER_BLOCK; left > 0; left--) {
        const float activation_scale = take_float(&x);
        int32x4_t sum = vdupq_n_s32(0);
        ARM_UNROLL
        for (int half = 0; half < 2; half++) {
            const grid_half unpacked = unpack_grid_half(type, w, half);
            ARM_UNROLL
            for (int quarter = 0; quarter < 2; quarter++) {
                const uint8x16x4_t q = take_64(&x);
                ARM_UNROLL
                for (int i = 0; i < 4; i += 2) {
                    const int run = 8 * half + 4 * quarter + i;
                    const int8x16x2_t codes = {{grid_codes(type, w, unpacked.signs, run),
                                                grid_codes(type, w, unpacked.signs, run + 1)}};
                    if (type == CL_IQ2_XS) {
                        const int32x4_t scales = unpacked.scales.val[quarter];
                        sum = add_scaled(sum, dot_16(codes.val[0], q.val[i]), scales, i);
                        sum = add_scaled(sum, dot_16(codes.val[1], q.val[i + 1]), scales, i + 1);
                    } else {
                        sum = add_scaled(sum, dot_32(codes, q.val[i], q.val[i + 1]),
                                         unpacked.scales.val[0], run % 8 / 2);
                    }
                }
            }
        }
        result = add_super_block(result, sum, load_half(w), activation_scale);
        advance(&x, sizeof(int16_t[16]));
        advance(&w, (ptrdiff_t)grid_block_bytes(type));
    }
    return result * grid_unit(type) + 0.0f;
}
