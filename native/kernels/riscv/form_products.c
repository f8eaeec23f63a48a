// A panel of each form times a tile of activations.
#include "forms.h"

INLINE vint8m1_t load_bytes(const int8_t *block, int at, size_t rows) {
    return __riscv_vle8_v_i8m1(block + at * rows, rows);
}

INLINE vfloat32m4_t load_floats(const void *block, int at, size_t rows) {
    return __riscv_vle32_v_f32m4((const float *)((const char *)block + at * rows), rows);
}

// Declares run0 to run3: the products of `length` vectors from `codes` on, which it advances, with
// the activations of each column from `q` on.
#define MULTIPLY_RUN(length, q, column_bytes)                                                      \
    vint16m2_t run0 = __riscv_vundefined_i16m2(), run1 = run0, run2 = run0, run3 = run0;           \
    _Pragma("GCC unroll 16") for (int i = 0; i < length; i++, codes += rows) {                     \
        const vint8m1_t w = __riscv_vle8_v_i8m1(codes, rows);                                      \
        run0 = extend(run0, i, w, (q)[i], rows);                                                   \
        run1 = extend(run1, i, w, (q)[i + column_bytes], rows);                                    \
        run2 = extend(run2, i, w, (q)[i + 2 * column_bytes], rows);                                \
        run3 = extend(run3, i, w, (q)[i + 3 * column_bytes], rows);                                \
    }

INLINE void add_small_block(vint32m4_t sum, const int8_t *block, const cl_block_q8_0 *a,
                            float *partial, size_t rows) {
    const vfloat32m4_t scale =
        __riscv_vfmul(load_floats(block, SMALL_D, rows), load_half(&a->d), rows);
    const vfloat32m4_t before = __riscv_vle32_v_f32m4(partial, rows);
    __riscv_vse32(partial, __riscv_vfmacc(before, scale, __riscv_vfcvt_f(sum, rows), rows), rows);
}

INLINE void multiply_small(const int8_t *block, const cl_block_q8_0 *a, int64_t blocks, float *sums,
                           int run) {
    const size_t rows = tile_rows();
    for (int64_t b = 0; b < blocks; b++, block += SMALL_BYTES * rows, a += TILE_COLUMNS) {
        const int8_t *codes = block;
        vint32m4_t sum0 = __riscv_vundefined_i32m4(), sum1 = sum0, sum2 = sum0, sum3 = sum0;
#pragma GCC unroll 16
        for (int at = 0; at < CL_BLOCK; at += run) {
            MULTIPLY_RUN(run, (const int8_t *)a + offsetof(cl_block_q8_0, qs) + at, sizeof *a)
#define WIDEN(c)                                                                                   \
    sum##c = at ? __riscv_vwadd_wv(sum##c, run##c, rows) : __riscv_vwcvt_x(run##c, rows);
            REPEAT4(WIDEN)
        }
        float *lane = sums + b % CL_SMALL_LANES * TILE_COLUMNS * rows;
#define ADD_SMALL(c) add_small_block(sum##c, block, a + c, lane + c * rows, rows);
        REPEAT4(ADD_SMALL)
    }
}

INLINE vint16m2_t load_scale(const int8_t *block, int at, size_t rows) {
    return __riscv_vsext_vf2(load_bytes(block, at, rows), rows);
}

INLINE void add_super_block(vint32m4_t sum, const int8_t *block, const cl_block_q8_K *a,
                            bool has_minimums, float *sums, size_t rows) {
    vfloat32m4_t term = __riscv_vfcvt_f(sum, rows);
    if (has_minimums) {
        vint32m4_t offset = __riscv_vmv_v_x_i32m4(0, rows);
        for (int g = 0; g < 8; g++) {
            offset = __riscv_vwmacc(offset, (int16_t)(a->bsums[2 * g] + a->bsums[2 * g + 1]),
                                    load_scale(block, SUPER_MINIMUMS + g, rows), rows);
        }
        const vfloat32m4_t share = __riscv_vfmul(load_floats(block, SUPER_DMIN, rows),
                                                 __riscv_vfcvt_f(offset, rows), rows);
        term = __riscv_vfmsub(term, load_floats(block, SUPER_D, rows), share, rows);
    } else {
        term = __riscv_vfmul(term, load_floats(block, SUPER_D, rows), rows);
    }
    __riscv_vse32(sums, __riscv_vfmacc(__riscv_vle32_v_f32m4(sums, rows), a->d, term, rows), rows);
}

INLINE void multiply_super(const int8_t *block, const cl_block_q8_K *a, int64_t blocks, float *sums,
                           int run, bool has_minimums) {
    const size_t rows = tile_rows();
    for (; blocks > 0; blocks--, block += SUPER_BYTES * rows, a += TILE_COLUMNS) {
        const int8_t *codes = block, *q = (const int8_t *)a + offsetof(cl_block_q8_K, qs);
        vint32m4_t sum0 = __riscv_vmv_v_x_i32m4(0, rows), sum1 = sum0, sum2 = sum0, sum3 = sum0;
        for (int s = 0; s < 16; s++, q += 16) {
            const vint16m2_t scale = load_scale(block, SUPER_SCALES + s, rows);
#pragma GCC unroll 8
            for (int at = 0; at < 16; at += run) {
                MULTIPLY_RUN(run, q + at, sizeof *a)
#define SCALE(c) sum##c = __riscv_vwmacc(sum##c, scale, run##c, rows);
                REPEAT4(SCALE)
            }
        }
#define ADD_SUPER(c) add_super_block(sum##c, block, a + c, has_minimums, sums + c * rows, rows);
        REPEAT4(ADD_SUPER)
    }
}

INLINE vfloat32m4_t add_lanes(const float *sums, int first, size_t rows) {
    const size_t step = TILE_COLUMNS * rows;
    return __riscv_vfadd(__riscv_vle32_v_f32m4(sums + first * step, rows),
                         __riscv_vle32_v_f32m4(sums + (first + 4) * step, rows), rows);
}

static void finish_small(const float *sums, float unit, float *output, size_t stride) {
    (void)unit; // it is 1 for every such type
    const size_t rows = tile_rows();
    for (int c = 0; c < TILE_COLUMNS; c++, sums += rows, output += stride / sizeof *output) {
        const vfloat32m4_t even =
            __riscv_vfadd(add_lanes(sums, 0, rows), add_lanes(sums, 2, rows), rows);
        const vfloat32m4_t odd =
            __riscv_vfadd(add_lanes(sums, 1, rows), add_lanes(sums, 3, rows), rows);
        __riscv_vse32(output, __riscv_vfadd(__riscv_vfadd(even, odd, rows), 0.0f, rows), rows);
    }
}

static void finish_super(const float *sums, float unit, float *output, size_t stride) {
    const size_t rows = tile_rows();
    for (int c = 0; c < TILE_COLUMNS; c++, sums += rows, output += stride / sizeof *output) {
        const vfloat32m4_t sum = __riscv_vfmul(__riscv_vle32_v_f32m4(sums, rows), unit, rows);
        __riscv_vse32(output, __riscv_vfadd(sum, 0.0f, rows), rows);
    }
}

#define FORM(name, size, elements, lane_count, bytes, activation, ...)                             \
    INLINE void multiply_##name(const void *panel, const void *tile, int64_t blocks, float *sums,  \
                                cl_ahead unused) {                                                 \
        (void)unused;                                                                              \
        multiply_##size(panel, tile, blocks, sums, __VA_ARGS__);                                   \
    }                                                                                              \
    void cl_multiply_##name##_rvv(cl_unpack_fn *unpack, float unit, const cl_patch *patch) {       \
        const cl_panel_form form = {                                                               \
            .rows = (int)tile_rows(),                                                              \
            .columns = TILE_COLUMNS,                                                               \
            .block = elements,                                                                     \
            .lanes = lane_count,                                                                   \
            .panel_block_bytes = tile_rows() * bytes,                                              \
            .activation_block_bytes = TILE_COLUMNS * sizeof(activation),                           \
            .multiply = multiply_##name,                                                           \
            .finish = finish_##size,                                                               \
        };                                                                                         \
        cl_multiply_panels(form, unpack, unit, patch);                                             \
    }
#define SMALL_FORM(name, run)                                                                      \
    FORM(name, small, CL_BLOCK, CL_SMALL_LANES, SMALL_BYTES, cl_block_q8_0, run)
#define SUPER_FORM(name, run, has_minimums)                                                        \
    FORM(name, super, CL_SUPER_BLOCK, 1, SUPER_BYTES, cl_block_q8_K, run, has_minimums)

SMALL_FORM(small_run2, 2)
SMALL_FORM(small_run16, 16)
SUPER_FORM(run2, 2, false)
SUPER_FORM(run4, 4, false)
SUPER_FORM(run8, 8, false)
SUPER_FORM(minimums_run8, 8, true)
SUPER_FORM(minimums_run16, 16, true)
