// Each quantized type as panels.
#pragma once

#include "arm/forms.h"
#include "arm/grids.h"
#include "arm/small_blocks.h"

ARM_INLINE void unpack_small(cl_type type, cursor rows, size_t stride, int64_t blocks,
                             small_group *panel) {
    const int8x16_t table = small_block_table(type);
    for (int g = 0; g < ROW_GROUPS; g++, rows += CELL_ROWS * stride) {
        cursor at[CELL_ROWS] = {rows, rows + stride, rows + 2 * stride, rows + 3 * stride};
        small_group *group = panel + g;
        for (int64_t b = 0; b < blocks; b++, group += ROW_GROUPS) {
            uint16x4_t heads[CELL_ROWS];
            int8x16_t steps[2][CELL_ROWS];
            ARM_UNROLL
            for (int r = 0; r < CELL_ROWS; r++) {
                heads[r] = take_block_head(type, &at[r]);
                const int8x16x2_t codes = take_small_codes(type, table, &at[r]);
                steps[0][r] = codes.val[0];
                steps[1][r] = codes.val[1];
            }
            store_row_step(group->codes[0], steps[0]);
            store_row_step(group->codes[1], steps[1]);
            group->d = decode_scales(type, heads);
        }
    }
}

typedef struct {
    int8x16_t codes[SUPER_STEPS];
    int8x16_t scales, minimums; // one for each step
    float d, dmin;
} decoded_row;

ARM_INLINE int8x16_t each_twice(int8x8_t bytes) {
    const int8x8x2_t pairs = vzip_s8(bytes, bytes);
    return vcombine_s8(pairs.val[0], pairs.val[1]);
}

ARM_INLINE void decode_with_minimums(cl_type type, cursor w, decoded_row *row) {
    const uint8x16_t head = take_16(&w);
    const uint8x16x2_t missing = take_missing_bits(type, &w);
    const int8x16_t fields = as_signed(q4_K_scales(head));
    row->d = widen_halves(head).val[0][0];
    row->dmin = widen_halves(head).val[0][1];
    row->scales = each_twice(vget_low_s8(fields));
    row->minimums = each_twice(vget_high_s8(fields));
    ARM_UNROLL
    for (int pair = 0; pair < 4; pair++) {
        const int8x16x4_t codes = q4_K_pair_codes(type, take_32(&w).val, missing, pair);
        ARM_UNROLL
        for (int i = 0; i < 4; i++) {
            const int8x16_t offset = vdupq_n_s8(type == CL_Q5_K ? Q5_K_OFFSET : 0);
            row->codes[4 * pair + i] = vaddq_s8(codes.val[i], offset);
        }
    }
}

ARM_INLINE void decode_q6_K(cl_type type, cursor w, decoded_row *row) {
    (void)type;
    const cl_block_q6_K *block = (const cl_block_q6_K *)w;
    row->d = load_half(&block->d);
    row->scales = vld1q_s8(block->scales);
    ARM_UNROLL
    for (int half = 0; half < 2; half++) {
        const uint8_t *qh = block->qh + 32 * half;
        int8x16_t codes[8];
        q6_K_half_codes(take_64_apart(&w), vld1q_u8(qh), vld1q_u8(qh + 16), codes);
        ARM_UNROLL
        for (int i = 0; i < 8; i++) {
            row->codes[8 * half + i] = vaddq_s8(codes[i], vdupq_n_s8(Q6_K_OFFSET));
        }
    }
}

ARM_INLINE void decode_iq4_xs(cl_type type, cursor w, decoded_row *row) {
    (void)type;
    const int8x16_t table = vld1q_s8(cl_iq4_values);
    row->d = load_half(w);
    row->scales = each_twice(vmovn_s16(iq4_xs_scales(vld1_u8(w))));
    ARM_UNROLL
    for (int g = 0; g < 8; g++) {
        const int8x16x2_t codes =
            table_codes(table, vld1q_u8(((const cl_block_iq4_xs *)w)->qs + 16 * g));
        row->codes[2 * g] = codes.val[0];
        row->codes[2 * g + 1] = codes.val[1];
    }
}

ARM_INLINE void decode_grid(cl_type type, cursor w, decoded_row *row) {
    int8x8_t scales[2];
    row->d = load_half(w);
    ARM_UNROLL
    for (int half = 0; half < 2; half++) {
        const grid_half unpacked = unpack_grid_half(type, w, half);
        const int8x8_t bytes =
            vmovn_s16(vmovn_high_s32(vmovn_s32(unpacked.scales.val[0]), unpacked.scales.val[1]));
        scales[half] = type == CL_IQ2_XS ? bytes : vzip1_s8(bytes, bytes);
        ARM_UNROLL
        for (int s = 8 * half; s < 8 * half + 8; s++) {
            row->codes[s] = grid_codes(type, w, unpacked.signs, s);
        }
    }
    row->scales = vcombine_s8(scales[0], scales[1]);
}

ARM_INLINE void store_scales(const decoded_row rows[CELL_ROWS], int32x4_t scales[SUPER_STEPS]) {
    const int8x16x2_t first = vzipq_s8(rows[0].scales, rows[2].scales);
    const int8x16x2_t second = vzipq_s8(rows[1].scales, rows[3].scales);
    ARM_UNROLL
    for (int i = 0; i < 4; i++) {
        const int8x16_t four = vzipq_s8(first.val[i / 2], second.val[i / 2]).val[i % 2];
        const int16x8_t words[2] = {vmovl_s8(vget_low_s8(four)), vmovl_high_s8(four)};
        ARM_UNROLL
        for (int j = 0; j < 4; j++) {
            scales[4 * i + j] = widen_shorts(words[j / 2]).val[j % 2];
        }
    }
}

static void store_group(const decoded_row rows[CELL_ROWS], super_group *group) {
#define OF_ROWS(field) {rows[0].field, rows[1].field, rows[2].field, rows[3].field}
    ARM_UNROLL
    for (int s = 0; s < SUPER_STEPS; s++) {
        store_row_step(group->codes[s], (int8x16_t[])OF_ROWS(codes[s]));
    }
    store_row_step(group->minimums, (int8x16_t[])OF_ROWS(minimums));
    store_scales(rows, group->scales);
    group->d = (float32x4_t)OF_ROWS(d);
    group->dmin = (float32x4_t)OF_ROWS(dmin);
#undef OF_ROWS
}

typedef void decode_fn(cl_type type, cursor block, decoded_row *row);

ARM_INLINE void unpack_super(cl_type type, decode_fn *decode, size_t block_bytes, cursor block,
                             size_t stride, int64_t blocks, super_group *group) {
    decoded_row rows[CELL_ROWS];
    for (int r = 0; r < CELL_ROWS; r++) { // for the types that have none
        rows[r].minimums = vdupq_n_s8(0);
        rows[r].dmin = 0;
    }
    for (; blocks > 0; blocks--, block += block_bytes) {
        for (int g = 0; g < ROW_GROUPS; g++) {
            ARM_NO_UNROLL
            for (int r = 0; r < CELL_ROWS; r++) {
                decode(type, block + (g * CELL_ROWS + r) * stride, rows + r);
            }
            store_group(rows, group++);
        }
    }
}

#define PANELS(name, size, form, unit, unpack)                                                     \
    static void unpack_##name(const char *first_row, size_t stride, int64_t first, int64_t blocks, \
                              void *panel) {                                                       \
        const cursor rows = (cursor)first_row + first * sizeof(cl_block_##name);                   \
        unpack;                                                                                    \
    }                                                                                              \
    void KERNEL(matmul_##name)(const cl_patch *patch) {                                            \
        multiply_##form##_panels(unpack_##name, unit, patch);                                      \
    }                                                                                              \
    static const cl_panels name##_panels = {.rows = PANEL_ROWS,                                    \
                                            .columns = CELL_COLUMNS,                               \
                                            .activation_block_bytes = sizeof(size##_tile),         \
                                            .pack_activations = pack_##size,                       \
                                            CL_EXPANDED_PLAIN(KERNEL(matmul_##name))};
#define SMALL_PANELS(name, type)                                                                   \
    PANELS(name, small, small, 1, unpack_small(type, rows, stride, blocks, panel))
#define SUPER_PANELS(name, type, decode, form, unit)                                               \
    PANELS(name, super, form, unit,                                                                \
           unpack_super(type, decode, sizeof(cl_block_##name), rows, stride, blocks, panel))

SMALL_PANELS(q8_0, CL_Q8_0)
SMALL_PANELS(q4_0, CL_Q4_0)
SMALL_PANELS(iq4_nl, CL_IQ4_NL)
SMALL_PANELS(mxfp4, CL_MXFP4)
SUPER_PANELS(q4_K, CL_Q4_K, decode_with_minimums, minimums, 1)
SUPER_PANELS(q5_K, CL_Q5_K, decode_with_minimums, minimums, 1)
SUPER_PANELS(q6_K, CL_Q6_K, decode_q6_K, run16, 1)
SUPER_PANELS(iq4_xs, CL_IQ4_XS, decode_iq4_xs, run32, 1)
SUPER_PANELS(iq2_xxs, CL_IQ2_XXS, decode_grid, run32, grid_unit(CL_IQ2_XXS))
SUPER_PANELS(iq2_xs, CL_IQ2_XS, decode_grid, run16, grid_unit(CL_IQ2_XS))
SUPER_PANELS(iq3_xxs, CL_IQ3_XXS, decode_grid, run32, grid_unit(CL_IQ3_XXS))

#define INSTALL_PANELS(name, id, ...) kernels->panels[id] = &name##_panels;

void KERNEL(install_panels)(cl_kernels *kernels) {
    CL_EACH_TUNED(INSTALL_PANELS)
}
