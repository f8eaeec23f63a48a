// Each quantized type as panels. A strided load puts the same byte of each row in its lane.
#include "forms.h"

#include "tables.h"

// One block of each row, and where it goes.
typedef struct {
    const uint8_t *block;
    size_t stride, rows;
    int8_t *panel;
} move;

INLINE vuint8m1_t get(move m, size_t at) {
    return __riscv_vlse8_v_u8m1(m.block + at, (ptrdiff_t)m.stride, m.rows);
}

INLINE vuint8m1_t field(move m, vuint8m1_t bytes, int shift, int width) {
    bytes = shift ? __riscv_vsrl(bytes, shift, m.rows) : bytes;
    return shift + width == 8 ? bytes : __riscv_vand(bytes, (1 << width) - 1, m.rows);
}

// `low` with `high` above its four bits, less `bias`.
INLINE vuint8m1_t join(move m, vuint8m1_t low, vuint8m1_t high, int bias) {
    const vuint8m1_t both = __riscv_vmacc(low, 16, high, m.rows);
    return bias ? __riscv_vsub(both, bias, m.rows) : both;
}

INLINE void put(move m, size_t at, vuint8m1_t bytes) {
    __riscv_vse8((uint8_t *)m.panel + at * m.rows, bytes, m.rows);
}

INLINE void put_scale_of_32(move m, size_t group, vuint8m1_t scale) {
    put(m, SUPER_SCALES + 2 * group, scale);
    put(m, SUPER_SCALES + 2 * group + 1, scale);
}

INLINE void put_floats(move m, size_t at, vfloat32m4_t values) {
    __riscv_vse32((float *)(m.panel + at * m.rows), values, m.rows);
}

INLINE void move_half(move m, size_t from, size_t to) {
    const _Float16 *first = (const _Float16 *)(m.block + from);
    put_floats(
        m, to,
        __riscv_vfwcvt_f(__riscv_vlse16_v_f16m2(first, (ptrdiff_t)m.stride, m.rows), m.rows));
}

INLINE vuint8m1_t load_table(const int8_t values[16]) {
    return __riscv_vle8_v_u8m1((const uint8_t *)values, 16);
}

// 32 codes from 16 bytes.
INLINE void move_nibbles(move m, vuint8m1_t table, size_t from, size_t to) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 16; i++) {
        const vuint8m1_t bytes = get(m, from + i);
        put(m, to + i, __riscv_vrgather(table, field(m, bytes, 0, 4), m.rows));
        put(m, to + i + 16, __riscv_vrgather(table, field(m, bytes, 4, 4), m.rows));
    }
}

INLINE void move_q8_0(move m) {
    move_half(m, 0, SMALL_D);
#pragma GCC unroll 8
    for (size_t i = 0; i < CL_BLOCK; i++) {
        put(m, i, get(m, offsetof(cl_block_q8_0, qs) + i));
    }
}

INLINE void move_q4_0(move m) {
    move_half(m, 0, SMALL_D);
    const vuint8m1_t table = __riscv_vsub(__riscv_vid_v_u8m1(16), 8, 16);
    move_nibbles(m, table, offsetof(cl_block_q4_0, qs), 0);
}

INLINE void move_iq4_nl(move m) {
    move_half(m, 0, SMALL_D);
    move_nibbles(m, load_table(cl_iq4_values), offsetof(cl_block_iq4_nl, qs), 0);
}

// The scale is 2^(e - 128). Of the normal and the subnormal pattern, the right one is the larger.
INLINE void move_mxfp4(move m) {
    const vint32m4_t e = __riscv_vreinterpret_i32m4(__riscv_vzext_vf4(get(m, 0), m.rows));
    const vint32m4_t normal = __riscv_vsll(__riscv_vsub(e, 1, m.rows), 23, m.rows);
    const vint32m4_t subnormal = __riscv_vsll(__riscv_vadd(e, 1, m.rows), 21, m.rows);
    put_floats(m, SMALL_D, __riscv_vreinterpret_f32m4(__riscv_vmax(normal, subnormal, m.rows)));
    move_nibbles(m, load_table(cl_mxfp4_values), offsetof(cl_block_mxfp4, qs), 0);
}

// q4_K and q5_K start alike.
INLINE void move_minimums_head(move m) {
    const size_t packed = offsetof(cl_block_q4_K, scales);
    move_half(m, offsetof(cl_block_q4_K, d), SUPER_D);
    move_half(m, offsetof(cl_block_q4_K, dmin), SUPER_DMIN);
    for (size_t g = 0; g < 4; g++) {
        const vuint8m1_t scale = get(m, packed + g), minimum = get(m, packed + 4 + g);
        const vuint8m1_t rest = get(m, packed + 8 + g);
        put_scale_of_32(m, g, field(m, scale, 0, 6));
        put_scale_of_32(m, g + 4, join(m, field(m, rest, 0, 4), field(m, scale, 6, 2), 0));
        put(m, SUPER_MINIMUMS + g, field(m, minimum, 0, 6));
        put(m, SUPER_MINIMUMS + g + 4, join(m, field(m, rest, 4, 4), field(m, minimum, 6, 2), 0));
    }
}

INLINE void move_with_minimums(move m, size_t qs, bool fifth_bit) {
    move_minimums_head(m);
    for (size_t i = 0; i < 32; i++) {
        const vuint8m1_t qh =
            fifth_bit ? get(m, offsetof(cl_block_q5_K, qh) + i) : __riscv_vundefined_u8m1();
#pragma GCC unroll 4
        for (int pair = 0; pair < 4; pair++) {
            const vuint8m1_t bytes = get(m, qs + 32 * pair + i);
#pragma GCC unroll 2
            for (int g = 2 * pair; g < 2 * pair + 2; g++) {
                const vuint8m1_t low = field(m, bytes, g % 2 * 4, 4);
                put(m, 32 * g + i, fifth_bit ? join(m, low, field(m, qh, g, 1), 0) : low);
            }
        }
    }
}

INLINE void move_q4_K(move m) {
    move_with_minimums(m, offsetof(cl_block_q4_K, qs), false);
}

INLINE void move_q5_K(move m) {
    move_with_minimums(m, offsetof(cl_block_q5_K, qs), true);
}

INLINE void move_q6_K(move m) {
    move_half(m, offsetof(cl_block_q6_K, d), SUPER_D);
    for (size_t s = 0; s < 16; s++) {
        put(m, SUPER_SCALES + s, get(m, offsetof(cl_block_q6_K, scales) + s));
    }
    for (size_t half = 0; half < 2; half++) {
        for (size_t i = 0; i < 32; i++) {
            const vuint8m1_t qh = get(m, offsetof(cl_block_q6_K, qh) + 32 * half + i);
            const vuint8m1_t first = get(m, 64 * half + i), second = get(m, 64 * half + 32 + i);
#pragma GCC unroll 4
            for (int q = 0; q < 4; q++) {
                const vuint8m1_t low = field(m, q % 2 ? second : first, q / 2 * 4, 4);
                put(m, 128 * half + 32 * q + i, join(m, low, field(m, qh, 2 * q, 2), 32));
            }
        }
    }
}

INLINE void move_iq4_xs(move m) {
    const vuint8m1_t table = load_table(cl_iq4_values);
    move_half(m, 0, SUPER_D);
    for (int g = 0; g < 8; g++) {
        const vuint8m1_t low = get(m, offsetof(cl_block_iq4_xs, scales_low) + g / 2);
        const vuint8m1_t high = get(m, offsetof(cl_block_iq4_xs, scales_high) + g / 4);
        put_scale_of_32(m, g,
                        join(m, field(m, low, g % 2 * 4, 4), field(m, high, g % 4 * 2, 2), 32));
        move_nibbles(m, table, offsetof(cl_block_iq4_xs, qs) + 16 * g, 32 * g);
    }
}

// Completes a 7-bit code with the bit that makes its parity even.
INLINE vuint8m1_t with_parity(move m, vuint8m1_t code) {
    vuint8m1_t folded = code;
#pragma GCC unroll 3
    for (int shift = 4; shift > 0; shift /= 2) {
        folded = __riscv_vxor(folded, __riscv_vsrl(folded, shift, m.rows), m.rows);
    }
    return __riscv_vmacc(code, 128, folded, m.rows);
}

// Four magnitudes from the grid at each lane's offset, negated by bits `first` on of `signs`.
INLINE void move_quad(move m, const void *grid, vuint16m2_t offsets, vuint8m1_t signs, int first,
                      size_t to) {
    const vuint8m1x4_t four = __riscv_vluxseg4ei16_v_u8m1x4(grid, offsets, m.rows);
#define PUT_SIGNED(j)                                                                              \
    {                                                                                              \
        const vuint8m1_t value = __riscv_vget_u8m1(four, j);                                       \
        const vbool8_t is_negative =                                                               \
            __riscv_vmsne(__riscv_vand(signs, 1 << (first + j), m.rows), 0, m.rows);               \
        put(m, to + j, __riscv_vrsub_mu(is_negative, value, value, 0, m.rows));                    \
    }
    REPEAT4(PUT_SIGNED)
}

INLINE void move_octet(move m, const uint64_t *grid, vuint16m2_t offsets, vuint8m1_t sign_code,
                       size_t to) {
    const vuint8m1_t signs = with_parity(m, sign_code);
    move_quad(m, grid, offsets, signs, 0, to);
    move_quad(m, (const uint8_t *)grid + 4, offsets, signs, 4, to + 4);
}

INLINE vuint8m1_t odd_scale(move m, vuint8m1_t nibble) {
    return __riscv_vadd(__riscv_vadd(nibble, nibble, m.rows), 1, m.rows);
}

// Of a 32-bit word with four sign codes and a scale.
INLINE vuint8m1_t sign_code(move m, size_t word, int part) {
    vuint8m1_t bits = get(m, word + part);
    if (part) {
        bits = __riscv_vmacc(field(m, get(m, word + part - 1), 8 - part, part), 1 << part, bits,
                             m.rows);
    }
    return field(m, bits, 0, 7);
}

INLINE void move_iq2_xxs(move m) {
    move_half(m, 0, SUPER_D);
    for (size_t g = 0; g < 8; g++) {
        const size_t indexes = offsetof(cl_block_iq2_xxs, groups) + 8 * g, word = indexes + 4;
        put_scale_of_32(m, g, odd_scale(m, field(m, get(m, word + 3), 4, 4)));
#pragma GCC unroll 4
        for (int part = 0; part < 4; part++) {
            move_octet(m, cl_iq2_xxs_grid, __riscv_vwmulu(get(m, indexes + part), 8, m.rows),
                       sign_code(m, word, part), 32 * g + 8 * part);
        }
    }
}

INLINE void move_iq2_xs(move m) {
    move_half(m, 0, SUPER_D);
    for (size_t s = 0; s < 16; s++) {
        const vuint8m1_t scales = get(m, offsetof(cl_block_iq2_xs, scales) + s / 2);
        put(m, SUPER_SCALES + s, odd_scale(m, field(m, scales, s % 2 * 4, 4)));
    }
    for (size_t i = 0; i < 32; i++) {
        const size_t word = offsetof(cl_block_iq2_xs, qs) + 2 * i;
        const vuint8m1_t high = get(m, word + 1);
        const vuint16m2_t ninth = __riscv_vwmulu(__riscv_vsll(high, 7, m.rows), 16, m.rows);
        move_octet(m, cl_iq2_xs_grid, __riscv_vwmaccu(ninth, 8, get(m, word), m.rows),
                   field(m, high, 1, 7), 8 * i);
    }
}

INLINE void move_iq3_xxs(move m) {
    move_half(m, 0, SUPER_D);
    for (size_t g = 0; g < 8; g++) {
        const size_t word = offsetof(cl_block_iq3_xxs, signs_and_scale) + 4 * g;
        put_scale_of_32(m, g, odd_scale(m, field(m, get(m, word + 3), 4, 4)));
#pragma GCC unroll 4
        for (int part = 0; part < 4; part++) {
            const vuint8m1_t signs = with_parity(m, sign_code(m, word, part));
#pragma GCC unroll 2
            for (int quad = 0; quad < 2; quad++) {
                const size_t i = 8 * g + 2 * part + quad;
                const vuint8m1_t index = get(m, offsetof(cl_block_iq3_xxs, grid) + i);
                move_quad(m, cl_iq3_xxs_grid, __riscv_vwmulu(index, 4, m.rows), signs, 4 * quad,
                          4 * i);
            }
        }
    }
}

#define MATMUL(name, bytes, form, unit)                                                            \
    static void unpack_##name(const char *rows, size_t stride, int64_t first, int64_t blocks,      \
                              void *panel) {                                                       \
        move m = {(const uint8_t *)rows + first * sizeof(cl_block_##name), stride, tile_rows(),    \
                  panel};                                                                          \
        for (; blocks > 0;                                                                         \
             blocks--, m.block += sizeof(cl_block_##name), m.panel += bytes * m.rows)              \
            move_##name(m);                                                                        \
    }                                                                                              \
    void cl_matmul_##name##_rvv(const cl_patch *patch) {                                           \
        cl_multiply_##form##_rvv(unpack_##name, unit, patch);                                      \
    }

MATMUL(q8_0, SMALL_BYTES, small_run2, 1)
MATMUL(q4_0, SMALL_BYTES, small_run16, 1)
MATMUL(iq4_nl, SMALL_BYTES, small_run2, 1)
MATMUL(mxfp4, SMALL_BYTES, small_run16, 1)
MATMUL(q4_K, SUPER_BYTES, minimums_run16, 1)
MATMUL(q5_K, SUPER_BYTES, minimums_run8, 1)
MATMUL(q6_K, SUPER_BYTES, run8, 1)
MATMUL(iq4_xs, SUPER_BYTES, run2, 1)
MATMUL(iq2_xxs, SUPER_BYTES, run4, 0.125f)
MATMUL(iq2_xs, SUPER_BYTES, run4, 0.125f)
MATMUL(iq3_xxs, SUPER_BYTES, run4, 0.25f)
