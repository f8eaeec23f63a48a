// Dequantizers. They work on 16 values at a time, which fit their registers at any VLEN.
#include <riscv_vector.h>

#include "rvv.h"

#include "generic/k_blocks.h"
#include "scalar.h"
#include "tables.h"

INLINE vuint8m1_t load16(const uint8_t *bytes) {
    return __riscv_vle8_v_u8m1(bytes, 16);
}

INLINE vuint8m1_t bit_field(const uint8_t *bytes, int shift, int width) {
    return __riscv_vand(__riscv_vsrl(load16(bytes), shift, 16), (1 << width) - 1, 16);
}

INLINE vfloat32m4_t scaled(vint8m1_t codes, float scale) {
    return __riscv_vfmul(__riscv_vfwcvt_f(__riscv_vsext_vf2(codes, 16), 16), scale, 16);
}

INLINE void store_scaled(float *y, vint8m1_t codes, float scale) {
    __riscv_vse32(y, scaled(codes, scale), 16);
}

// 32 values from 16 bytes of nibbles.
INLINE void store_nibbles(float *y, vint8m1_t table, const uint8_t *nibbles, float scale) {
    const vuint8m1_t packed = load16(nibbles);
    store_scaled(y, __riscv_vrgather(table, __riscv_vand(packed, 15, 16), 16), scale);
    store_scaled(y + 16, __riscv_vrgather(table, __riscv_vsrl(packed, 4, 16), 16), scale);
}

void cl_dequantize_f16_rvv(const void *blocks, float *y, int64_t n) {
    const _Float16 *w = blocks;
    for (size_t vl; n > 0; n -= vl, w += vl, y += vl) {
        vl = __riscv_vsetvl_e16m4(n);
        __riscv_vse32(y, __riscv_vfwcvt_f(__riscv_vle16_v_f16m4(w, vl), vl), vl);
    }
}

void cl_dequantize_q8_0_rvv(const void *blocks, float *y, int64_t n) {
    for (const cl_block_q8_0 *w = blocks; n > 0; n -= CL_BLOCK, y += CL_BLOCK, w++) {
        const float d = load_half(&w->d);
        store_scaled(y, __riscv_vle8_v_i8m1(w->qs, 16), d);
        store_scaled(y + 16, __riscv_vle8_v_i8m1(w->qs + 16, 16), d);
    }
}

INLINE void dequantize_nibbles(vint8m1_t table, const cl_block_q4_0 *w, float *y, int64_t n) {
    for (; n > 0; n -= CL_BLOCK, y += CL_BLOCK, w++) {
        store_nibbles(y, table, w->qs, load_half(&w->d));
    }
}

void cl_dequantize_q4_0_rvv(const void *blocks, float *y, int64_t n) {
    const vint8m1_t table = __riscv_vsub(__riscv_vreinterpret_i8m1(__riscv_vid_v_u8m1(16)), 8, 16);
    dequantize_nibbles(table, blocks, y, n);
}

void cl_dequantize_iq4_nl_rvv(const void *blocks, float *y, int64_t n) {
    dequantize_nibbles(__riscv_vle8_v_i8m1(cl_iq4_values, 16), blocks, y, n);
}

void cl_dequantize_mxfp4_rvv(const void *blocks, float *y, int64_t n) {
    const vint8m1_t table = __riscv_vle8_v_i8m1(cl_mxfp4_values, 16);
    for (const cl_block_mxfp4 *w = blocks; n > 0; n -= CL_BLOCK, y += CL_BLOCK, w++) {
        store_nibbles(y, table, w->qs, cl_mxfp4_scale(w->e));
    }
}

void cl_dequantize_iq4_xs_rvv(const void *blocks, float *y, int64_t n) {
    const vint8m1_t table = __riscv_vle8_v_i8m1(cl_iq4_values, 16);
    for (const cl_block_iq4_xs *w = blocks; n > 0; n -= CL_SUPER_BLOCK, w++) {
        const float d = load_half(&w->d);
        for (int g = 0; g < 8; g++, y += 32) {
            const int low = w->scales_low[g / 2] >> (g % 2 * 4) & 15;
            const int high = w->scales_high >> (2 * g) & 3;
            store_nibbles(y, table, w->qs + 16 * g, d * (float)(low + 16 * high - 32));
        }
    }
}

// One q4_K or q5_K block. They start alike; q4_K has no `fifth_bits`.
INLINE void dequantize_with_minimums(const cl_block_q4_K *w, const uint8_t *nibbles,
                                     const uint8_t *fifth_bits, float *y) {
    const float d = load_half(&w->d), dmin = load_half(&w->dmin);
    for (int g = 0; g < 8; g++) {
        const float scale = d * (float)cl_packed_scale(w->scales, g);
        const float minimum = dmin * (float)cl_packed_minimum(w->scales, g);
        for (int i = 0; i < 32; i += 16, y += 16) {
            vuint8m1_t u = bit_field(nibbles + g / 2 * 32 + i, g % 2 * 4, 4);
            if (fifth_bits) {
                u = __riscv_vmacc(u, 16, bit_field(fifth_bits + i, g, 1), 16);
            }
            __riscv_vse32(
                y, __riscv_vfsub(scaled(__riscv_vreinterpret_i8m1(u), scale), minimum, 16), 16);
        }
    }
}

void cl_dequantize_q4_K_rvv(const void *blocks, float *y, int64_t n) {
    for (const cl_block_q4_K *w = blocks; n > 0; n -= CL_SUPER_BLOCK, y += CL_SUPER_BLOCK, w++) {
        dequantize_with_minimums(w, w->qs, NULL, y);
    }
}

void cl_dequantize_q5_K_rvv(const void *blocks, float *y, int64_t n) {
    for (const cl_block_q5_K *w = blocks; n > 0; n -= CL_SUPER_BLOCK, y += CL_SUPER_BLOCK, w++) {
        dequantize_with_minimums((const cl_block_q4_K *)w, w->qs, w->qh, y);
    }
}

void cl_dequantize_q6_K_rvv(const void *blocks, float *y, int64_t n) {
    for (const cl_block_q6_K *w = blocks; n > 0; n -= CL_SUPER_BLOCK, w++) {
        const float d = load_half(&w->d);
        for (unsigned i = 0; i < CL_SUPER_BLOCK; i += 16, y += 16) {
            const unsigned half = i / 128, quarter = i % 128 / 32;
            const vuint8m1_t low = bit_field(w->ql + 64 * half + i % 64, quarter / 2 * 4, 4);
            const vuint8m1_t top = bit_field(w->qh + 32 * half + i % 32, 2 * quarter, 2);
            const vint8m1_t u = __riscv_vreinterpret_i8m1(__riscv_vmacc(low, 16, top, 16));
            store_scaled(y, __riscv_vsub(u, 32, 16), d * (float)w->scales[i / 16]);
        }
    }
}

INLINE vint8m1_t two_words(uint64_t first, uint64_t second) {
    const vint64m1_t words = __riscv_vmv_v_x_i64m1((int64_t)first, 2);
    return __riscv_vreinterpret_i8m1(__riscv_vslide1down(words, (int64_t)second, 2));
}

// 16 values of a grid format. `signs` has their two 7-bit codes in its low bits.
INLINE void store_grid(float *y, uint64_t first, uint64_t second, uint32_t signs, float scale) {
    const vint8m1_t factors =
        two_words(cl_sign_bytes[signs & 127], cl_sign_bytes[signs >> 7 & 127]);
    store_scaled(y, __riscv_vmul(two_words(first, second), factors, 16), scale);
}

INLINE uint32_t join_word(const uint16_t halves[2]) {
    return halves[0] | (uint32_t)halves[1] << 16;
}

INLINE float grid_scale(const cl_half *d, uint32_t code, float unit) {
    return load_half(d) * (0.5f + (float)code) * unit;
}

void cl_dequantize_iq2_xxs_rvv(const void *blocks, float *y, int64_t n) {
    const uint64_t *grid = cl_iq2_xxs_grid;
    for (const cl_block_iq2_xxs *w = blocks; n > 0; n -= CL_SUPER_BLOCK, w++) {
        for (int g = 0; g < 8; g++, y += 32) {
            const uint8_t *index = w->groups[g].grid;
            const uint32_t word = join_word(w->groups[g].signs_and_scale);
            const float scale = grid_scale(&w->d, word >> 28, 0.25f);
            store_grid(y, grid[index[0]], grid[index[1]], word, scale);
            store_grid(y + 16, grid[index[2]], grid[index[3]], word >> 14, scale);
        }
    }
}

void cl_dequantize_iq2_xs_rvv(const void *blocks, float *y, int64_t n) {
    const uint64_t *grid = cl_iq2_xs_grid;
    for (const cl_block_iq2_xs *w = blocks; n > 0; n -= CL_SUPER_BLOCK, w++) {
        for (int g = 0; g < 16; g++, y += 16) {
            const uint32_t first = w->qs[2 * g], second = w->qs[2 * g + 1];
            const float scale = grid_scale(&w->d, w->scales[g / 2] >> (g % 2 * 4) & 15, 0.25f);
            store_grid(y, grid[first & 511], grid[second & 511], first >> 9 | second >> 9 << 7,
                       scale);
        }
    }
}

INLINE uint64_t iq3_pair(const uint8_t *index) {
    return cl_iq3_xxs_grid[index[0]] | (uint64_t)cl_iq3_xxs_grid[index[1]] << 32;
}

void cl_dequantize_iq3_xxs_rvv(const void *blocks, float *y, int64_t n) {
    for (const cl_block_iq3_xxs *w = blocks; n > 0; n -= CL_SUPER_BLOCK, w++) {
        for (int g = 0; g < 8; g++, y += 32) {
            const uint8_t *index = w->grid + 8 * g;
            const uint32_t word = join_word(w->signs_and_scale[g]);
            const float scale = grid_scale(&w->d, word >> 28, 0.5f);
            store_grid(y, iq3_pair(index), iq3_pair(index + 2), word, scale);
            store_grid(y + 16, iq3_pair(index + 4), iq3_pair(index + 6), word >> 14, scale);
        }
    }
}
