// What the products of panels share, at either width of vector. The file that includes this
// defines TIER, and PANEL_BITS as 256 or 512.
//
// A product takes two vectors of rows, its "parts". With 256 bits those are the halves of a panel.
// With 512 bits each is a whole panel, and the two lie half the buffer apart.
#pragma once

#if PANEL_BITS == 512
#define CL_PANEL_SUMS (16 << 10) // as many columns for each unpacking as with 256 bits
#endif

#include "forms.h"

#if PANEL_BITS == 512
#define V(intrinsic) _mm512_##intrinsic
typedef __m512i ints;
typedef __m512 floats;
enum { PANELS_AT_ONCE = 2, PART_BYTES = CL_PANEL_BYTES / 2 };
#else
#define V(intrinsic) _mm256_##intrinsic
typedef __m256i ints;
typedef __m256 floats;
enum { PANELS_AT_ONCE = 1, PART_BYTES = sizeof(ints) };
#endif

enum { PARTS = 2, PART_ROWS = sizeof(floats) / sizeof(float) };

typedef ints integer_sums[COLUMNS][PARTS];
typedef floats float_sums[COLUMNS][PARTS];

#define EACH_SUM(c, h)                                                                             \
    UNROLL                                                                                         \
    for (int c = 0; c < COLUMNS; c++)                                                              \
    UNROLL for (int h = 0; h < PARTS; h++)

INLINE ints part(const __m256i field[HALVES], int h) {
    return *(const ints *)((const char *)field + h * PART_BYTES);
}

INLINE floats float_part(const __m256 field[HALVES], int h) {
    return *(const floats *)((const char *)field + h * PART_BYTES);
}

INLINE ints in_each_row(const void *four_bytes) {
    int32_t word;
    memcpy(&word, four_bytes, sizeof word);
    return V(set1_epi32)(word);
}

INLINE ints held(ints value) {
    KEEP_IN_REGISTER(value);
    return value;
}

// The same, and such values are made in the order of the source.
INLINE ints in_order(ints value) {
    __asm__ volatile("" : "+v"(value));
    return value;
}

// Enough for the largest types with two tiles. With more tiles, a line is asked for several times.
INLINE void fetch_group(cl_ahead *ahead, int groups) {
    UNROLL
    for (int i = 0; i < 4; i++, ahead->at += ahead->step / (4 * groups))
        __builtin_prefetch((const void *)ahead->at, 0, 2);
}

INLINE void add_small_block(float_sums sums, integer_sums totals, const __m256 dw[HALVES],
                            const float da[COLUMNS]) {
    EACH_SUM(c, h) {
        const floats scale = V(mul_ps)(float_part(dw, h), V(set1_ps)(da[c]));
        sums[c][h] = V(fmadd_ps)(scale, V(cvtepi32_ps)(totals[c][h]), sums[c][h]);
    }
}

INLINE void finish(const float_sums *sums, int lanes, float unit, float *output, size_t stride) {
    EACH_SUM(c, h) {
        floats parts[CL_SMALL_LANES];
        UNROLL
        for (int lane = 0; lane < lanes; lane++)
            parts[lane] = sums[lane][c][h];
        UNROLL
        for (int width = lanes / 2; width > 0; width /= 2) {
            UNROLL
            for (int i = 0; i < width; i++)
                parts[i] = V(add_ps)(parts[i], parts[i + width]);
        }
        const floats sum = V(mul_ps)(parts[0], V(set1_ps)(unit));
        V(storeu_ps)(output_row(output, stride, c) + h * PART_ROWS,
                     V(add_ps)(sum, V(setzero_ps)()));
    }
}

static void finish_small(const float *sums, float unit, float *output, size_t stride) {
    finish((const void *)sums, CL_SMALL_LANES, unit, output, stride);
}

static void finish_super(const float *sums, float unit, float *output, size_t stride) {
    finish((const void *)sums, 1, unit, output, stride);
}

// Defines cl_multiply_<name>_<tier> from multiply_<name>.
#define FORM(name, kind, elements, sums, last_step)                                                \
    void KERNEL(multiply_##name)(cl_unpack_fn * unpack, float unit, const cl_patch *patch) {       \
        const cl_panel_form form = {                                                               \
            .rows = PARTS * PART_ROWS,                                                             \
            .columns = COLUMNS,                                                                    \
            .block = elements,                                                                     \
            .lanes = sums,                                                                         \
            .panel_block_bytes = PANELS_AT_ONCE * sizeof(kind##_panel),                            \
            .activation_block_bytes = sizeof(kind##_tile),                                         \
            .multiply = multiply_##name,                                                           \
            .finish = last_step,                                                                   \
        };                                                                                         \
        cl_multiply_panels(form, unpack, unit, patch);                                             \
    }

#define SMALL_FORM(name, kind) FORM(name, kind, CL_BLOCK, CL_SMALL_LANES, finish_small)
#define SUPER_FORM(name, kind) FORM(name, kind, CL_SUPER_BLOCK, 1, finish_super)
