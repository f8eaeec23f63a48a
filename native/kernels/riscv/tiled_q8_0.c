// gemv and gemm on the q8_0 tiles of tiles.h.
#include "tiles.h"

enum { PARTIAL_SUMS = 8, MOST_ROWS = 32 };

// Partial sum b % 8 of each row of a tile, for one activation row.
typedef float partial_sums[PARTIAL_SUMS][MOST_ROWS];

// Two products are all that fit in 16 bits.
INLINE vint16m2_t pair(const int8_t *codes, const int8_t *q, int i, size_t rows) {
    const vint16m2_t first = __riscv_vwmul(__riscv_vle8_v_i8m1(codes + i * rows, rows), q[i], rows);
    return __riscv_vwmacc(first, q[i + 1], __riscv_vle8_v_i8m1(codes + (i + 1) * rows, rows), rows);
}

INLINE vint32m4_t add_eight(vint32m4_t sum, const int8_t *codes, const int8_t *q, size_t rows) {
    const vint16m2_t p0 = pair(codes, q, 0, rows), p1 = pair(codes, q, 2, rows);
    const vint16m2_t p2 = pair(codes, q, 4, rows), p3 = pair(codes, q, 6, rows);
    sum = __riscv_vwadd_wv(__riscv_vwadd_wv(sum, p0, rows), p1, rows);
    return __riscv_vwadd_wv(__riscv_vwadd_wv(sum, p2, rows), p3, rows);
}

INLINE void add_block(vint32m4_t sum, const int8_t *block, const cl_block_q8_0 *a, float *partial,
                      size_t rows) {
    const vfloat16m2_t d = __riscv_vle16_v_f16m2((const _Float16 *)block, rows);
    const vfloat32m4_t scale = __riscv_vfwmul(d, (_Float16)*(const stored_half *)&a->d, rows);
    const vfloat32m4_t before = __riscv_vle32_v_f32m4(partial, rows);
    __riscv_vse32(partial, __riscv_vfmacc(before, scale, __riscv_vfcvt_f(sum, rows), rows), rows);
}

INLINE vfloat32m4_t add_partials(partial_sums partials, int i, size_t rows) {
    return __riscv_vfadd(__riscv_vle32_v_f32m4(partials[i], rows),
                         __riscv_vle32_v_f32m4(partials[i + 4], rows), rows);
}

INLINE void store_folded(float *output, partial_sums p, size_t rows) {
    const vfloat32m4_t even =
        __riscv_vfadd(add_partials(p, 0, rows), add_partials(p, 2, rows), rows);
    const vfloat32m4_t odd =
        __riscv_vfadd(add_partials(p, 1, rows), add_partials(p, 3, rows), rows);
    __riscv_vse32(output, __riscv_vfadd(__riscv_vfadd(even, odd, rows), 0.0f, rows), rows);
}

INLINE void multiply(int columns, const int8_t *block, const cl_block_q8_0 *a, int64_t k,
                     int64_t tiles, float *output, size_t output_stride) {
    const size_t rows = tile_rows(), blocks = (size_t)k / CL_BLOCK;
    partial_sums partials[TILE_COLUMNS];
    for (; tiles > 0; tiles--, output += rows) {
        for (int c = 0; c < columns; c++) {
            for (int i = 0; i < PARTIAL_SUMS; i++) {
                __riscv_vse32(partials[c][i], __riscv_vfmv_v_f_f32m4(0.0f, rows), rows);
            }
        }
        for (size_t b = 0; b < blocks; b++, block += Q8_0_TILE_BYTES * rows) {
            vint32m4_t sum0 = __riscv_vmv_v_x_i32m4(0, rows), sum1 = sum0, sum2 = sum0, sum3 = sum0;
#pragma GCC unroll 4
            for (int i = 0; i < CL_BLOCK; i += 8) {
                const int8_t *codes = block + (2 + i) * rows;
#define ADD(c) sum##c = add_eight(sum##c, codes, a[c * blocks + b].qs + i, rows)
                EACH_COLUMN(ADD);
            }
#define FINISH(c) add_block(sum##c, block, a + c * blocks + b, partials[c][b % PARTIAL_SUMS], rows)
            EACH_COLUMN(FINISH);
        }
        for (int c = 0; c < columns; c++) {
            store_folded(output + c * (output_stride / sizeof(float)), partials[c], rows);
        }
    }
}

void cl_gemv_q8_0_rvv(const void *packed, const void *activations, int64_t k, int64_t tiles,
                      float *output) {
    multiply(1, packed, activations, k, tiles, output, 0);
}

void cl_gemm_q8_0_rvv(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                      float *output, size_t output_stride) {
    multiply(TILE_COLUMNS, packed, activation_tile, k, tiles, output, output_stride);
}
