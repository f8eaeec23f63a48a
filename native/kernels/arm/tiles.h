// Reads the 8x8 weight tiles, and lays out the activation tile that goes with them.
//
// A chunk is 8 consecutive codes of each of 8 rows or columns: 64 bytes, or four vectors with a
// pair of rows in each.
//
// The products P run on from one group of a block to the next without being cleared, because
// sum(scale[g] * (P[g] - P[g - 1])) = sum((scale[g] - scale[g + 1]) * P[g]).
#pragma once

#include "arm/codes.h"
#include "arm/products.h"
#include "generic/tiles.h"

enum { TILE_COLUMNS = 8, CHUNK_BYTES = 64 };

typedef struct {
    float d[TILE_COLUMNS];
    int16_t sums[TILE_COLUMNS][8]; // of each 32 codes
    uint8_t chunks[CL_SUPER_BLOCK / CL_TILE_CHUNK][CHUNK_BYTES];
} q8_K_tile_block;

typedef struct {
    float d[TILE_COLUMNS]; // already rounded to f16
    uint8_t chunks[CL_BLOCK / CL_TILE_CHUNK][CHUNK_BYTES];
} q8_0_tile_block;

ARM_INLINE size_t tile_block_bytes(cl_type type) {
    return type == CL_Q4_K   ? sizeof(cl_block_q4_K_8x8)
           : type == CL_Q5_K ? sizeof(cl_block_q5_K_8x8)
                             : sizeof(cl_block_q6_K_8x8);
}

// The chunks that share a scale.
ARM_INLINE int group_chunks(cl_type type) {
    return type == CL_Q6_K ? 2 : 4;
}

// The offset to add to the codes that tile_codes gives.
ARM_INLINE int tile_code_offset(cl_type type) {
    return type == CL_Q6_K ? Q6_K_OFFSET : type == CL_Q5_K ? Q5_K_OFFSET : 0;
}

// The nibbles of a block come in four spans of four chunks. This is the run of 32 elements that
// the low (0) or high (1) nibbles of a span belong to.
ARM_INLINE int tile_run(cl_type type, int span, int nibble) {
    return type == CL_Q6_K ? span / 2 * 4 + span % 2 + 2 * nibble : 2 * span + nibble;
}

ARM_INLINE uint8x16x4_t take_nibbles(cl_type type, cursor *at) {
    return type == CL_Q4_K ? take_64(at) : take_64_apart(at);
}

// Where the four chunks of upper bits that go with a span start. q4_K has none.
ARM_INLINE cursor tile_upper_bits(cl_type type, cursor block, int span) {
    return block + (type == CL_Q6_K ? offsetof(cl_block_q6_K_8x8, qh) + span / 2 * 4 * CHUNK_BYTES
                                    : offsetof(cl_block_q5_K_8x8, qh));
}

ARM_INLINE uint8x16x4_t take_upper_bits(cl_type type, cursor *at) {
    if (type == CL_Q4_K) {
        return (uint8x16x4_t){0};
    }
    const uint8x16x4_t qh = take_64(at);
    return type == CL_Q6_K ? qh
                           : (uint8x16x4_t){{complement(qh.val[0]), complement(qh.val[1]),
                                             complement(qh.val[2]), complement(qh.val[3])}};
}

// The codes of one pair of rows in a chunk of a span.
ARM_INLINE int8x16x2_t tile_codes(cl_type type, int span, uint8x16_t nibbles, uint8x16_t upper) {
    return type == CL_Q6_K   ? q6_K_codes(nibbles, upper, span % 2)
           : type == CL_Q5_K ? q5_K_codes(nibbles, upper, span)
                             : nibble_codes(nibbles);
}

ARM_INLINE cursor tile_nibbles(cl_type type, cursor block) {
    return block + (type == CL_Q4_K   ? offsetof(cl_block_q4_K_8x8, qs)
                    : type == CL_Q5_K ? offsetof(cl_block_q5_K_8x8, qs)
                                      : offsetof(cl_block_q6_K_8x8, ql));
}

// q4_K and q5_K's 6-bit fields by group and then by row, as q6_K stores its scales.
typedef struct {
    int8_t scales[8][CL_TILE_ROWS];
    int8_t minimums[8][CL_TILE_ROWS];
} tile_scales;

ARM_INLINE void store_row_fields(int8_t *fields, uint8x16_t first_rows, uint8x16_t last_rows) {
    const uint32x4_t first = vreinterpretq_u32_u8(first_rows);
    const uint32x4_t last = vreinterpretq_u32_u8(last_rows);
    vst1q_s8(fields, vreinterpretq_s8_u32(vzip1q_u32(first, last)));
    vst1q_s8(fields + 16, vreinterpretq_s8_u32(vzip2q_u32(first, last)));
}

ARM_INLINE void unpack_tile_scales(cursor block, tile_scales *unpacked) {
    const uint8x16_t six_bits = vdupq_n_u8(63);
    ARM_UNROLL
    for (int group = 0; group < 8; group += 4) {
        const uint32x4x3_t words =
            vld3q_u32((const uint32_t *)((const cl_block_q4_K_8x8 *)block)->scales[group]);
        const uint8x16_t scales = vreinterpretq_u8_u32(words.val[0]);
        const uint8x16_t minimums = vreinterpretq_u8_u32(words.val[1]);
        const uint8x16_t nibbles = vreinterpretq_u8_u32(words.val[2]);
        store_row_fields((int8_t *)unpacked->minimums + group * CL_TILE_ROWS,
                         vandq_u8(minimums, six_bits),
                         vshrq_n_u8(vsriq_n_u8(minimums, nibbles, 2), 2));
        store_row_fields((int8_t *)unpacked->scales + group * CL_TILE_ROWS,
                         vandq_u8(scales, six_bits), vsliq_n_u8(nibbles, vshrq_n_u8(scales, 6), 4));
    }
}

typedef struct {
    float32x4_t d, minus_dmin;
} row_scales;

ARM_INLINE float32x4_t load_four_halves(const cl_half *bits) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(bits)));
}

// Of rows 4 * half to 4 * half + 3.
ARM_INLINE row_scales load_row_scales(cl_type type, cursor block, int half) {
    const cl_half *d = (const cl_half *)block + 4 * half;
    return (row_scales){load_four_halves(d), type == CL_Q6_K
                                                 ? vdupq_n_f32(0)
                                                 : vnegq_f32(load_four_halves(d + CL_TILE_ROWS))};
}

// A block's share of four rows' results, before the activation scale.
ARM_INLINE float32x4_t scale_rows(cl_type type, row_scales scales, int32x4_t products,
                                  int32x4_t minimums) {
    if (type == CL_Q6_K) {
        return vmulq_f32(scales.d, vcvtq_f32_s32(products));
    }
    return vfmaq_f32(vmulq_f32(scales.minus_dmin, vcvtq_f32_s32(minimums)), scales.d,
                     vcvtq_f32_s32(products));
}

ARM_INLINE void store_rows(float *output, float32x4_t first, float32x4_t last) {
    vst1q_f32(output, vaddq_f32(first, vdupq_n_f32(0)));
    vst1q_f32(output + 4, vaddq_f32(last, vdupq_n_f32(0)));
}

// The registers hold one part of a product of tiles: four rows from 4 * (part % 2) on, with
// STEP_COLUMNS columns.
enum { TILE_PARTS = 2 * TILE_COLUMNS / STEP_COLUMNS };

ARM_INLINE size_t first_column(unsigned part) {
    return part % TILE_PARTS / 2 * STEP_COLUMNS;
}

// Multiplies a chunk of two pairs of rows by four activation vectors, and moves to the next chunk.
ARM_INLINE void multiply_chunk(const int8_t *rows, cursor *columns, int32x4_t products[2][4]) {
    const uint8x16x4_t q = load_columns(*columns);
    advance(columns, CHUNK_BYTES);
    ARM_UNROLL
    for (int pair = 0; pair < 2; pair++) {
        const int8x16_t codes = vld1q_s8(rows + 16 * pair);
        ARM_UNROLL
        for (int i = 0; i < 4; i++) {
            products[pair][i] = multiply_tile(products[pair][i], codes, q.val[i]);
        }
        ARM_SETTLE_4(products[pair]);
    }
}

// The two runs of 8 activations in a vector, each repeated for a pair of rows.
ARM_INLINE int8x16x2_t repeat_halves(uint8x16_t activations) {
    __asm__("" : "+w"(activations)); // or GCC loads each half on its own
    const int64x2_t runs = vreinterpretq_s64_u8(activations);
    return (int8x16x2_t){{vreinterpretq_s8_s64(vdupq_laneq_s64(runs, 0)),
                          vreinterpretq_s8_s64(vdupq_laneq_s64(runs, 1))}};
}

// scales[column], as a lane of a vector that four columns share.
ARM_INLINE float column_scale(const float *scales, int column) {
    return vld1q_f32(scales + column / 4 * 4)[column % 4];
}
