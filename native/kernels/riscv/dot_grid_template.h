// Dot products of the grid formats: iq2_xxs, iq2_xs and iq3_xxs.
//
// Only magnitudes are fetched from a table. A block's sign codes are completed to 32 bytes, one bit
// for each weight, and those bytes are used as a mask.
#pragma once

#include "sums.h"
#include "tables.h"

// SIGNED_HALF negates the weights of one half of a block whose sign bits are set.
#if VLEN == 128
#define SIGN_MASK(signs, half) __riscv_vreinterpret_b1(__riscv_vget_u8m1(signs, half))
#else
#define SIGN_MASK(signs, half)                                                                     \
    __riscv_vreinterpret_b2((half) ? __riscv_vslidedown(signs, 16, 32) : (signs))
#endif
#define SIGNED_HALF(magnitudes, signs, half)                                                       \
    __riscv_vrsub_mu(SIGN_MASK(signs, half), magnitudes, magnitudes, 0, 128)

// Sets bit 7 of each 7-bit code so that its parity is even. The product adds the parities of the
// four bit pairs in bit 7, and no carry from below reaches it.
INLINE u8x32 with_parity(u8x32 codes) {
    const u8x32 pairs =
        __riscv_vand(__riscv_vxor(codes, __riscv_vadd(codes, codes, 32), 32), 0xAA, 32);
    return __riscv_vor(codes, __riscv_vand(__riscv_vmul(pairs, 0x55, 32), 0x80, 32), 32);
}

// Moves the four 7-bit codes of each word into bytes: adding a field to itself shifts it left.
INLINE u8x32 signs_of_words(u32x8 words) {
    const u32x8 upper = __riscv_vand(words, 0x0FFFC000, 8);
    const u32x8 halves = __riscv_vmacc(__riscv_vand(words, 0x3FFF, 8), 4, upper, 8);
    return with_parity(AS(u8, 32, __riscv_vadd(halves, __riscv_vand(halves, 0x3F803F80, 8), 8)));
}

// 2s + 1, for the scale s in the top four bits of each word. Scales end up 4 bytes apart.
INLINE void store_word_scales(int8_t scales[32], u32x8 words) {
    __riscv_vse8((uint8_t *)scales, AS(u8, 32, __riscv_vor(__riscv_vsrl(words, 27, 8), 1, 8)), 32);
}

INLINE i8x128 fetch_iq2(const uint64_t *grid, u16x16 offsets) {
    return AS(i8, 128, __riscv_vluxei16((const int64_t *)grid, offsets, 16));
}

INLINE i8x128 fetch_iq3(const uint8_t *indices) {
    const u16x32 offsets = __riscv_vwmulu(LOAD_U8(32, indices), sizeof(uint32_t), 32);
    return AS(i8, 128, __riscv_vluxei16((const int32_t *)cl_iq3_xxs_grid, offsets, 32));
}

INLINE void add_xxs_half(totals *even, totals *odd, int half, i8x128 w, const int8_t *q,
                         const int8_t *scales) {
    add_groups_of_32(even, odd, 4 * half, PIECE_I8X32(w, 0), PIECE_I8X32(w, 1), PIECE_I8X32(w, 2),
                     PIECE_I8X32(w, 3), q, scales, 4);
}

float KERNEL(dot_iq2_xxs)(const void *weights, const void *activations, int64_t n) {
    const cl_block_iq2_xxs *w = weights;
    const cl_block_q8_K *a = activations;
    float sum = 0.0f;
    for (const cl_block_q8_K *end = a + (size_t)n / CL_SUPER_BLOCK; a != end; w++, a++) {
        const VECTOR(vuint64, 64) groups = AS(u64, 64, LOAD_U8(64, w->groups));
        const u32x8 words = __riscv_vnsrl(groups, 32, 8);
        const u8x32 indices = AS(u8, 32, __riscv_vnsrl(groups, 0, 8));
        int8_t scales[32];
        store_word_scales(scales, words);
        const u8x32 signs = signs_of_words(words);
        const u16x32 offsets = __riscv_vwmulu(indices, sizeof(uint64_t), 32);

        const i8x128 low = fetch_iq2(cl_iq2_xxs_grid, PIECE(u16, 16, 32, offsets, 0));
        totals even, odd;
        add_xxs_half(&even, &odd, 0, SIGNED_HALF(low, signs, 0), a->qs, scales);
        const i8x128 high = fetch_iq2(cl_iq2_xxs_grid, PIECE(u16, 16, 32, offsets, 1));
        add_xxs_half(&even, &odd, 1, SIGNED_HALF(high, signs, 1), a->qs, scales);
        sum = add_block(sum, &w->d, total_of(even, odd), a);
    }
    return sum * 0.125f + 0.0f;
}

float KERNEL(dot_iq3_xxs)(const void *weights, const void *activations, int64_t n) {
    const cl_block_iq3_xxs *w = weights;
    const cl_block_q8_K *a = activations;
    float sum = 0.0f;
    for (const cl_block_q8_K *end = a + (size_t)n / CL_SUPER_BLOCK; a != end; w++, a++) {
        const u32x8 words = AS(u32, 32, LOAD_U8(32, w->signs_and_scale));
        int8_t scales[32];
        store_word_scales(scales, words);
        const u8x32 signs = signs_of_words(words);

        const i8x128 low = fetch_iq3(w->grid);
        totals even, odd;
        add_xxs_half(&even, &odd, 0, SIGNED_HALF(low, signs, 0), a->qs, scales);
        const i8x128 high = fetch_iq3(w->grid + 32);
        add_xxs_half(&even, &odd, 1, SIGNED_HALF(high, signs, 1), a->qs, scales);
        sum = add_block(sum, &w->d, total_of(even, odd), a);
    }
    return sum * 0.25f + 0.0f;
}

INLINE void add_xs_half(totals *even, totals *odd, int half, i8x128 w, const int8_t *q,
                        const int8_t *scales) {
    add_groups_of_16(even, odd, 8 * half, PIECE_I8X32(w, 0), PIECE_I8X32(w, 1), q, scales);
    add_groups_of_16(even, odd, 8 * half + 4, PIECE_I8X32(w, 2), PIECE_I8X32(w, 3), q, scales);
}

// 2s + 1 for each nibble s. The products put 2s of the two nibbles into the two bytes of a lane.
INLINE void store_nibble_scales(int8_t scales[16], const uint8_t *nibbles) {
    const u8x8 packed = LOAD_U8(8, nibbles);
    const u16x8 spread = __riscv_vwmaccu(__riscv_vwmulu(__riscv_vand(packed, 15, 8), 2, 8), 32,
                                         __riscv_vand(packed, 0xF0, 8), 8);
    __riscv_vse8((uint8_t *)scales, __riscv_vor(AS(u8, 16, spread), 1, 16), 16);
}

float KERNEL(dot_iq2_xs)(const void *weights, const void *activations, int64_t n) {
    const cl_block_iq2_xs *w = weights;
    const cl_block_q8_K *a = activations;
    float sum = 0.0f;
    for (const cl_block_q8_K *end = a + (size_t)n / CL_SUPER_BLOCK; a != end; w++, a++) {
        int8_t scales[16];
        store_nibble_scales(scales, w->scales);
        const u16x32 codes = SIZED(vle16_v_u16, 64)(w->qs, 32);
        const u16x32 offsets = __riscv_vsll(__riscv_vand(codes, 511, 32), 3, 32);
        const u8x32 signs = with_parity(__riscv_vnsrl(codes, 9, 32));

        const i8x128 low = fetch_iq2(cl_iq2_xs_grid, PIECE(u16, 16, 32, offsets, 0));
        totals even, odd;
        add_xs_half(&even, &odd, 0, SIGNED_HALF(low, signs, 0), a->qs, scales);
        const i8x128 high = fetch_iq2(cl_iq2_xs_grid, PIECE(u16, 16, 32, offsets, 1));
        add_xs_half(&even, &odd, 1, SIGNED_HALF(high, signs, 1), a->qs, scales);
        sum = add_block(sum, &w->d, total_of(even, odd), a);
    }
    return sum * 0.125f + 0.0f;
}
