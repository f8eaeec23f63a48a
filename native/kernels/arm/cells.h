// Four weight rows times eight columns, as eight vectors of sums. These "cells" hold whatever the
// tier's instruction gives: with smmla two rows by two columns, and with sdot four rows by one.
// A step is 16 elements.
#pragma once

#include "arm/vectors.h"

enum { CELLS = 8, CELL_ROWS = 4, CELL_COLUMNS = 8, STEP = 16 };

typedef int8_t row_step[CELL_ROWS * STEP], column_step[CELL_COLUMNS * STEP];

#define EACH_CELL(cell)                                                                            \
    ARM_UNROLL                                                                                     \
    for (int cell = 0; cell < CELLS; cell++)

#if defined(__ARM_FEATURE_MATMUL_INT8)

// Cell i has rows 2 * (i % 2) on and columns 2 * (i / 2) on.
typedef float column_scales[2 * CELL_COLUMNS];

ARM_INLINE void store_pair(int8_t *target, int8x16_t first, int8x16_t second) {
    const int64x2_t a = vreinterpretq_s64_s8(first), b = vreinterpretq_s64_s8(second);
    vst1q_s8(target, vreinterpretq_s8_s64(vzip1q_s64(a, b)));
    vst1q_s8(target + 16, vreinterpretq_s8_s64(vzip2q_s64(a, b)));
}

ARM_INLINE void store_row_step(row_step target, const int8x16_t rows[CELL_ROWS]) {
    store_pair(target, rows[0], rows[1]);
    store_pair(target + 32, rows[2], rows[3]);
}

ARM_INLINE void set_column_scale(column_scales scales, int column, float d) {
    scales[column / 2 * 4 + column % 2] = scales[column / 2 * 4 + column % 2 + 2] = d;
}

ARM_INLINE float32x4_t of_columns(const column_scales scales, int cell) {
    return vld1q_f32(scales + cell / 2 * 4);
}

ARM_INLINE int32x4_t of_rows(int32x4_t by_row, int cell) {
    return cell % 2 ? vzip2q_s32(by_row, by_row) : vzip1q_s32(by_row, by_row);
}

// Four vectors of columns are four cells' worth.
ARM_INLINE int32x4_t add_to_cell(int32x4_t sums, uint8x16x4_t rows, uint8x16x4_t columns,
                                 int cell) {
    ARM_UNROLL
    for (int i = 0; i < 2; i++) {
        sums = vmmlaq_s32(sums, as_signed(rows.val[cell % 2 * 2 + i]),
                          as_signed(columns.val[cell / 2 * 2 + i]));
    }
    return sums;
}

ARM_INLINE float32x4_t column_of_cells(const float32x4_t cells[CELLS], int column) {
    const float32x4_t first = cells[column / 2 * 2], second = cells[column / 2 * 2 + 1];
    return column % 2 ? vuzp2q_f32(first, second) : vuzp1q_f32(first, second);
}

#else

// Cell i is column i.
typedef float column_scales[CELL_COLUMNS];

ARM_INLINE void store_pair(int8_t *target, int8x16_t first, int8x16_t second) {
    vst1q_s8(target, first);
    vst1q_s8(target + 16, second);
}

ARM_INLINE void store_row_step(row_step target, const int8x16_t rows[CELL_ROWS]) {
    const int32x4x4_t words = {{vreinterpretq_s32_s8(rows[0]), vreinterpretq_s32_s8(rows[1]),
                                vreinterpretq_s32_s8(rows[2]), vreinterpretq_s32_s8(rows[3])}};
    vst4q_s32((int32_t *)target, words);
}

ARM_INLINE void set_column_scale(column_scales scales, int column, float d) {
    scales[column] = d;
}

ARM_INLINE float32x4_t of_columns(const column_scales scales, int cell) {
    return vdupq_n_f32(vld1q_f32(scales + cell / 4 * 4)[cell % 4]);
}

ARM_INLINE int32x4_t of_rows(int32x4_t by_row, int cell) {
    (void)cell;
    return by_row;
}

ARM_INLINE int32x4_t add_to_cell(int32x4_t sums, uint8x16x4_t rows, uint8x16x4_t columns,
                                 int cell) {
    const int8x16_t column = as_signed(columns.val[cell]);
    sums = vdotq_laneq_s32(sums, as_signed(rows.val[0]), column, 0);
    sums = vdotq_laneq_s32(sums, as_signed(rows.val[1]), column, 1);
    sums = vdotq_laneq_s32(sums, as_signed(rows.val[2]), column, 2);
    return vdotq_laneq_s32(sums, as_signed(rows.val[3]), column, 3);
}

ARM_INLINE float32x4_t column_of_cells(const float32x4_t cells[CELLS], int column) {
    return cells[column];
}

#endif

ARM_INLINE float32x4_t floats_of_rows(float32x4_t by_row, int cell) {
    return vreinterpretq_f32_s32(of_rows(vreinterpretq_s32_f32(by_row), cell));
}

// Adds the next row_step times the next column_step.
ARM_INLINE void add_step(int32x4_t cells[CELLS], cursor *w, cursor *x) {
    const uint8x16x4_t rows = take_64(w);
    ARM_UNROLL
    for (int first = 0; first < CELLS; first += 4) {
        const uint8x16x4_t columns = take_64(x);
        ARM_UNROLL
        for (int i = 0; i < 4; i++) {
            cells[first + i] = add_to_cell(cells[first + i], rows, columns, i);
        }
        ARM_SETTLE_4(cells + first);
    }
}
