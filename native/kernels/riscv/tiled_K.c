// gemv and gemm on the q4_K, q5_K and q6_K tiles of tiles.h.
#include "tiles.h"

// A run is as many products as surely fit in 16 bits. It is then scaled into 32 bits.
INLINE int run_length(cl_type type) {
    return type == CL_Q4_K ? 16 : 8;
}

INLINE int run_bytes(cl_type type) {
    return type == CL_Q4_K ? 8 : type == CL_Q5_K ? 5 : 6;
}

INLINE int header_bytes(cl_type type) {
    return type == CL_Q6_K ? Q6_K_HEADER_BYTES : MINIMUMS_HEADER_BYTES;
}

INLINE vuint8m1_t load_byte(const uint8_t *vectors, int index, size_t rows) {
    return __riscv_vle8_v_u8m1(vectors + index * rows, rows);
}

// Each of these gives code `i` of a run. Unrolled, their repeated loads merge.
INLINE vuint8m1_t q4_K_code(const uint8_t *run, int i, size_t rows) {
    const vuint8m1_t byte = load_byte(run, i / 2, rows);
    return i % 2 ? __riscv_vsrl(byte, 4, rows) : __riscv_vand(byte, 15, rows);
}

INLINE vuint8m1_t q5_K_code(const uint8_t *run, int i, size_t rows) {
    if (i < 5) {
        return __riscv_vsrl(load_byte(run, i, rows), 3, rows);
    }
    vuint8m1_t sum = load_byte(run, 2 * (i - 5), rows);
    if (i < 7) {
        sum = __riscv_vmacc(sum, 8, load_byte(run, 2 * (i - 5) + 1, rows), rows);
    } else {
        sum = __riscv_vmacc(sum, 8, __riscv_vsrl(load_byte(run, 1, rows), 2, rows), rows);
        sum = __riscv_vmacc(sum, 16, __riscv_vsrl(load_byte(run, 3, rows), 2, rows), rows);
    }
    return __riscv_vand(sum, 31, rows);
}

INLINE vint8m1_t q6_K_code(const uint8_t *run, int i, size_t rows) {
    const int first = i / 4 * 3;
    vuint8m1_t byte = load_byte(run, first + i % 4 % 3, rows);
    if (i % 4 == 3) {
        byte = __riscv_vmacc(byte, 4, load_byte(run, first + 1, rows), rows);
        byte = __riscv_vmacc(byte, 16, load_byte(run, first + 2, rows), rows);
        byte = __riscv_vsll(byte, 2, rows);
    }
    return __riscv_vsra(__riscv_vreinterpret_i8m1(byte), 2, rows);
}

INLINE vint8m1_t code(cl_type type, const uint8_t *run, int i, size_t rows) {
    if (type == CL_Q6_K) {
        return q6_K_code(run, i, rows);
    }
    return __riscv_vreinterpret_i8m1(type == CL_Q4_K ? q4_K_code(run, i, rows)
                                                     : q5_K_code(run, i, rows));
}

// A scale or a minimum. The unsigned ones have 6 bits, so all can be read as signed.
INLINE vint16m2_t load_scale(const uint8_t *vectors, int index, size_t rows) {
    return __riscv_vsext_vf2(__riscv_vreinterpret_i8m1(load_byte(vectors, index, rows)), rows);
}

INLINE vfloat32m4_t load_halves(const uint8_t *vector, size_t rows) {
    return __riscv_vfwcvt_f(__riscv_vle16_v_f16m2((const _Float16 *)vector, rows), rows);
}

INLINE vfloat32m4_t offsets(const uint8_t *block, const cl_block_q8_K *a, size_t rows) {
    vint32m4_t sum = __riscv_vwmul(load_scale(block, 12, rows), a->bsums[0] + a->bsums[1], rows);
#pragma GCC unroll 7
    for (int g = 1; g < 8; g++) {
        const int16_t group_total = a->bsums[2 * g] + a->bsums[2 * g + 1];
        sum = __riscv_vwmacc(sum, group_total, load_scale(block, 12 + g, rows), rows);
    }
    return __riscv_vfmul(load_halves(block + 2 * rows, rows), __riscv_vfcvt_f(sum, rows), rows);
}

INLINE void add_block(cl_type type, vint32m4_t sum, const uint8_t *block, const cl_block_q8_K *a,
                      float *output, size_t rows) {
    vfloat32m4_t term = __riscv_vfcvt_f(sum, rows);
    if (type == CL_Q6_K) {
        term = __riscv_vfmul(term, load_halves(block, rows), rows);
    } else {
        const vfloat32m4_t offset = offsets(block, a, rows);
        term = __riscv_vfmsub(term, load_halves(block, rows), offset, rows);
    }
    __riscv_vse32(output, __riscv_vfmacc(__riscv_vle32_v_f32m4(output, rows), a->d, term, rows),
                  rows);
}

// Adds two runs for one activation row, side by side so that neither waits for its last product.
INLINE vint32m4_t add_two_runs(cl_type type, vint32m4_t sum, vint16m2_t scale, const uint8_t *run,
                               const int8_t *q, size_t rows) {
    const uint8_t *next = run + run_bytes(type) * rows;
    vint16m2_t first = __riscv_vundefined_i16m2(), second = first;
#pragma GCC unroll 16
    for (int i = 0; i < run_length(type); i++) {
        const vint8m1_t w0 = code(type, run, i, rows), w1 = code(type, next, i, rows);
        first = extend(first, i, w0, q[i], rows);
        second = extend(second, i, w1, q[run_length(type) + i], rows);
    }
    return __riscv_vwmacc(__riscv_vwmacc(sum, scale, first, rows), scale, second, rows);
}

// Adds one run for each of four activation rows, which lie `step` bytes apart.
INLINE void add_run(cl_type type, vint32m4_t *sum0, vint32m4_t *sum1, vint32m4_t *sum2,
                    vint32m4_t *sum3, vint16m2_t scale, const uint8_t *run, const int8_t *q,
                    size_t step, size_t rows) {
    vint16m2_t run0 = __riscv_vundefined_i16m2(), run1 = run0, run2 = run0, run3 = run0;
#pragma GCC unroll 16
    for (int i = 0; i < run_length(type); i++) {
        const vint8m1_t w = code(type, run, i, rows);
#define MULTIPLY(c) run##c = extend(run##c, i, w, (q + c * step)[i], rows);
        REPEAT4(MULTIPLY)
    }
#define SCALE(c) *sum##c = __riscv_vwmacc(*sum##c, scale, run##c, rows);
    REPEAT4(SCALE)
}

// Adds one block of a tile to `output`. Activation and output rows lie `*_step` elements apart.
INLINE void multiply_block(cl_type type, int columns, const uint8_t *block, const cl_block_q8_K *a,
                           size_t a_step, float *output, size_t output_step, size_t rows) {
    const int group = type == CL_Q6_K ? 16 : 32;
    const uint8_t *scales = block + (type == CL_Q6_K ? 2 : 4) * rows;
    const uint8_t *run = block + header_bytes(type) * rows;
    vint32m4_t sum0 = __riscv_vmv_v_x_i32m4(0, rows), sum1 = sum0, sum2 = sum0, sum3 = sum0;
    for (int start = 0; start < CL_SUPER_BLOCK; start += group, scales += rows) {
        const vint16m2_t scale = load_scale(scales, 0, rows);
        const int runs = columns == 1 ? 2 : 1;
#pragma GCC unroll 4
        for (int at = 0; at < group; at += runs * run_length(type)) {
            const int8_t *q = a->qs + start + at;
            if (columns == 1) {
                sum0 = add_two_runs(type, sum0, scale, run, q, rows);
            } else {
                add_run(type, &sum0, &sum1, &sum2, &sum3, scale, run, q, a_step * sizeof *a, rows);
            }
            run += runs * run_bytes(type) * rows;
        }
    }
#define FINISH(c) add_block(type, sum##c, block, a + c * a_step, output + c * output_step, rows)
    EACH_COLUMN(FINISH);
}

INLINE void multiply(cl_type type, int columns, const uint8_t *block, const cl_block_q8_K *a,
                     int64_t k, int64_t tiles, float *output, size_t output_stride) {
    const size_t rows = tile_rows(), blocks = (size_t)k / CL_SUPER_BLOCK;
    const size_t step = output_stride / sizeof(float);
    const size_t bytes = header_bytes(type) + CL_SUPER_BLOCK / run_length(type) * run_bytes(type);
    for (; tiles > 0; tiles--, output += rows) {
        for (int c = 0; c < columns; c++) {
            __riscv_vse32(output + c * step, __riscv_vfmv_v_f_f32m4(0.0f, rows), rows);
        }
        for (size_t b = 0; b < blocks; b++, block += bytes * rows) {
            multiply_block(type, columns, block, a + b, blocks, output, step, rows);
        }
        for (int c = 0; c < columns; c++) { // turns -0 into 0
            const vfloat32m4_t sums = __riscv_vle32_v_f32m4(output + c * step, rows);
            __riscv_vse32(output + c * step, __riscv_vfadd(sums, 0.0f, rows), rows);
        }
    }
}

#define TILED_KERNELS(name, type)                                                                  \
    void cl_gemv_##name##_rvv(const void *packed, const void *activations, int64_t k,              \
                              int64_t tiles, float *output) {                                      \
        multiply(type, 1, packed, activations, k, tiles, output, 0);                               \
    }                                                                                              \
    void cl_gemm_##name##_rvv(const void *packed, const void *activation_tile, int64_t k,          \
                              int64_t tiles, float *output, size_t output_stride) {                \
        multiply(type, TILE_COLUMNS, packed, activation_tile, k, tiles, output, output_stride);    \
    }

TILED_KERNELS(q4_K, CL_Q4_K)
TILED_KERNELS(q5_K, CL_Q5_K)
TILED_KERNELS(q6_K, CL_Q6_K)
