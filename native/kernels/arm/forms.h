// The forms of panels on Arm, their tiles of activations, and their products. Codes are signed
// bytes. A block of a panel has four groups of rows, and each meets the tile as cells.
#pragma once

#include "arm/arm.h"
#include "arm/cells.h"
#include "panels.h"

enum { ROW_GROUPS = 4, PANEL_ROWS = ROW_GROUPS * CELL_ROWS, SUPER_STEPS = CL_SUPER_BLOCK / STEP };

typedef struct {
    row_step codes[2];
    float32x4_t d;
} small_group;

typedef struct {
    row_step codes[SUPER_STEPS];
    row_step minimums; // one for each step
    int32x4_t scales[SUPER_STEPS];
    float32x4_t d, dmin;
} super_group;

typedef struct {
    column_step codes[2];
    column_scales d;
} small_tile;

// The sum of a step's codes is 16 * high + low, so that bytes can multiply the minimums too.
typedef struct {
    column_step codes[SUPER_STEPS];
    column_step high_sums, low_sums;
    column_scales d;
} super_tile;

typedef float32x4_t group_sums[ROW_GROUPS][CELLS];

static void pack_small(const float *source, size_t stride, int64_t k, void *target) {
    enum { BLOCKS = 32 };
    cl_block_q8_0 pair[2][BLOCKS];
    for (small_tile *tile = target; k > 0; k -= BLOCKS * CL_BLOCK, source += BLOCKS * CL_BLOCK) {
        const int64_t count = k < BLOCKS * CL_BLOCK ? k / CL_BLOCK : BLOCKS;
        for (int c = 0; c < CELL_COLUMNS; c += 2) {
            for (int i = 0; i < 2; i++) {
                const float *x = (const float *)((cursor)source + (c + i) * stride);
                cl_quantize_q8_0_neon(x, pair[i], count * CL_BLOCK);
            }
            for (int64_t b = 0; b < count; b++) {
                ARM_UNROLL
                for (int i = 0; i < 2; i++) {
                    store_pair(tile[b].codes[i] + c * STEP, vld1q_s8(pair[0][b].qs + i * STEP),
                               vld1q_s8(pair[1][b].qs + i * STEP));
                    set_column_scale(tile[b].d, c + i, load_half(&pair[i][b].d));
                }
            }
        }
        tile += count;
    }
}

static void pack_super(const float *source, size_t stride, int64_t k, void *target) {
    for (super_tile *tile = target; k > 0; k -= CL_SUPER_BLOCK, source += CL_SUPER_BLOCK, tile++) {
        for (int c = 0; c < CELL_COLUMNS; c += 2) {
            cl_block_q8_K pair[2];
            int8x16_t high[2], low[2];
            for (int i = 0; i < 2; i++) {
                const float *x = (const float *)((cursor)source + (c + i) * stride);
                cl_quantize_q8_K_neon(x, &pair[i], CL_SUPER_BLOCK);
                set_column_scale(tile->d, c + i, pair[i].d);
                const int16x8_t first = vld1q_s16(pair[i].bsums);
                const int16x8_t last = vld1q_s16(pair[i].bsums + 8);
                high[i] = vshrn_high_n_s16(vshrn_n_s16(first, 4), last, 4);
                low[i] = vandq_s8(vmovn_high_s16(vmovn_s16(first), last), vdupq_n_s8(15));
            }
            store_pair(tile->high_sums + c * STEP, high[0], high[1]);
            store_pair(tile->low_sums + c * STEP, low[0], low[1]);
            ARM_UNROLL
            for (int s = 0; s < SUPER_STEPS; s++) {
                store_pair(tile->codes[s] + c * STEP, vld1q_s8(pair[0].qs + s * STEP),
                           vld1q_s8(pair[1].qs + s * STEP));
            }
        }
    }
}

ARM_INLINE void multiply_steps(int32x4_t cells[CELLS], cursor *w, cursor *x, int steps) {
    EACH_CELL(i) {
        cells[i] = vdupq_n_s32(0);
    }
    ARM_UNROLL
    for (int s = 0; s < steps; s++) {
        add_step(cells, w, x);
    }
}

ARM_INLINE void multiply_small(const void *panel, const void *tile, int64_t blocks, float *target,
                               cl_ahead unused) {
    (void)unused;
    cursor w = panel;
    const small_tile *a = tile;
    for (int64_t b = 0; b < blocks; b++, a++) {
        float32x4_t *sums = ((group_sums *)target)[b % CL_SMALL_LANES][0];
        float32x4_t da[CELLS];
        EACH_CELL(i) {
            da[i] = of_columns(a->d, i);
        }
        ARM_UNROLL
        for (int g = 0; g < ROW_GROUPS; g++, sums += CELLS) {
            int32x4_t cells[CELLS];
            cursor x = (cursor)a;
            ARM_FENCE();
            multiply_steps(cells, &w, &x, 2);
            const float32x4_t d = vreinterpretq_f32_u8(take_16(&w));
            EACH_CELL(i) {
                const float32x4_t scale = vmulq_f32(floats_of_rows(d, i), da[i]);
                sums[i] = vfmaq_f32(sums[i], scale, vcvtq_f32_s32(cells[i]));
            }
        }
    }
}

// A scale holds for `run` steps.
ARM_INLINE void add_super_group(const super_group *group, const super_tile *a,
                                float32x4_t sums[CELLS], int run, bool has_minimums) {
    int32x4_t totals[CELLS] = {0}, cells[CELLS];
    cursor w = (cursor)group, x = (cursor)a;
    for (int s = 0; s < SUPER_STEPS; s += run) {
        multiply_steps(cells, &w, &x, run);
        EACH_CELL(i) {
            totals[i] = vmlaq_s32(totals[i], cells[i], of_rows(group->scales[s], i));
        }
    }
    if (has_minimums) {
        cursor again = w;
        multiply_steps(cells, &w, &x, 1);
        EACH_CELL(i) {
            cells[i] = vshlq_n_s32(cells[i], 4);
        }
        add_step(cells, &again, &x);
    }
    EACH_CELL(i) {
        const float32x4_t d = floats_of_rows(group->d, i), total = vcvtq_f32_s32(totals[i]);
        float32x4_t term = vmulq_f32(d, total);
        if (has_minimums) {
            const float32x4_t dmin = floats_of_rows(group->dmin, i);
            term = vfmaq_f32(vnegq_f32(vmulq_f32(dmin, vcvtq_f32_s32(cells[i]))), d, total);
        }
        sums[i] = vfmaq_f32(sums[i], term, of_columns(a->d, i));
    }
}

#define MULTIPLY_SUPER(form, run, has_minimums)                                                    \
    ARM_INLINE void multiply_##form(const void *panel, const void *tile, int64_t blocks,           \
                                    float *sums, cl_ahead unused) {                                \
        (void)unused;                                                                              \
        const super_group *group = panel;                                                          \
        for (const super_tile *a = tile; blocks > 0; blocks--, a++)                                \
            for (int g = 0; g < ROW_GROUPS; g++)                                                   \
                add_super_group(group++, a, (float32x4_t *)sums + g * CELLS, run, has_minimums);   \
    }

MULTIPLY_SUPER(run16, 1, false)
MULTIPLY_SUPER(run32, 2, false)
MULTIPLY_SUPER(minimums, 2, true)

ARM_INLINE void finish(const group_sums *sums, int lanes, float unit, float *output,
                       size_t stride) {
    for (int g = 0; g < ROW_GROUPS; g++, output += CELL_ROWS) {
        float32x4_t cells[CELLS];
        EACH_CELL(i) {
            float32x4_t parts[CL_SMALL_LANES];
            ARM_UNROLL
            for (int lane = 0; lane < lanes; lane++) {
                parts[lane] = sums[lane][g][i];
            }
            cells[i] = vaddq_f32(vmulq_n_f32(fold_vectors(parts, lanes), unit), vdupq_n_f32(0));
        }
        EACH_CELL(column) {
            vst1q_f32((float *)((char *)output + column * stride), column_of_cells(cells, column));
        }
    }
}

static void finish_small(const float *sums, float unit, float *output, size_t stride) {
    finish((const void *)sums, CL_SMALL_LANES, unit, output, stride);
}

static void finish_super(const float *sums, float unit, float *output, size_t stride) {
    finish((const void *)sums, 1, unit, output, stride);
}

#define FORM(name, size, elements, sums)                                                           \
    static __attribute__((noinline)) void multiply_##name##_panels(                                \
        cl_unpack_fn *unpack, float unit, const cl_patch *patch) {                                 \
        const cl_panel_form form = {                                                               \
            .rows = PANEL_ROWS,                                                                    \
            .columns = CELL_COLUMNS,                                                               \
            .block = elements,                                                                     \
            .lanes = sums,                                                                         \
            .panel_block_bytes = ROW_GROUPS * sizeof(size##_group),                                \
            .activation_block_bytes = sizeof(size##_tile),                                         \
            .multiply = multiply_##name,                                                           \
            .finish = finish_##size,                                                               \
        };                                                                                         \
        cl_multiply_panels(form, unpack, unit, patch);                                             \
    }

FORM(small, small, CL_BLOCK, CL_SMALL_LANES)
FORM(run16, super, CL_SUPER_BLOCK, 1)
FORM(run32, super, CL_SUPER_BLOCK, 1)
FORM(minimums, super, CL_SUPER_BLOCK, 1)
