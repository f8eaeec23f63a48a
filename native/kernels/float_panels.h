// The loops of a product of f16 weights with many activation rows, for the tiers with 32 vector
// registers.
//
// The floats are the larger operand, so it is a chunk of those that stays in the L1 cache, while
// the weights pass by. Element i adds to float lane i % 32, and a pass over the chunk does one
// vector's worth of those lanes.
#pragma once

#include "kernels.h"

enum { CL_FLOAT_STEP = 32, CL_FLOAT_CHUNK = 1024, CL_FLOAT_COLUMNS = 8, CL_FLOAT_OUTPUTS = 192 };
enum { CL_FLOAT_ROWS = CL_FLOAT_OUTPUTS / 4 }; // at most

typedef float cl_lane_sums[CL_FLOAT_STEP];

// Adds `steps` vectors of each row, a step apart, times those of each column, which lie together.
// `sums` is at this pass's lanes of the first cl_lane_sums, which go by row and then by column.
typedef void cl_pass_fn(float *sums, const char *weights, size_t stride, const float *columns,
                        int64_t steps, int pass);

typedef struct {
    int rows, columns, width; // of a pass
    cl_pass_fn *add_pass;
    void (*copy_vector)(float *target, const float *source);
    float (*fold)(const cl_lane_sums sums);
} cl_float_form;

static inline __attribute__((always_inline)) void
cl_add_float_chunk(cl_float_form form, cl_lane_sums *sums, int64_t rows, const char *weights,
                   size_t weight_stride, const char *columns, size_t column_stride, int64_t steps) {
    _Alignas(64) float chunk[CL_FLOAT_CHUNK * CL_FLOAT_COLUMNS];
    for (int64_t step = 0; step < steps; step++) {
#pragma GCC unroll 8
        for (int lane = 0; lane < CL_FLOAT_STEP; lane += form.width) {
            const char *column = columns + (step * CL_FLOAT_STEP + lane) * sizeof(float);
            float *next = chunk + (lane * steps + step * form.width) * form.columns;
#pragma GCC unroll 8
            for (int c = 0; c < form.columns; c++, column += column_stride, next += form.width)
                form.copy_vector(next, (const float *)column);
        }
    }
    for (int64_t row = 0; row < rows; row += form.rows)
        for (int pass = 0, lane = 0; lane < CL_FLOAT_STEP; pass++, lane += form.width)
            form.add_pass(sums[row * form.columns] + lane,
                          weights + row * weight_stride + lane * sizeof(cl_half), weight_stride,
                          chunk + lane * steps * form.columns, steps, pass);
}

// A tier's own cl_add_float_chunk, so that there is one copy of it.
typedef void cl_float_chunk_fn(cl_lane_sums *sums, int64_t rows, const char *weights,
                               size_t weight_stride, const char *columns, size_t column_stride,
                               int64_t steps);

// The last `count` elements, padded with zeros.
static inline void cl_add_float_tail(int width, cl_float_chunk_fn *add_chunk, cl_lane_sums *sums,
                                     int64_t rows, const char *weights, size_t weight_stride,
                                     const char *columns, size_t column_stride, size_t count) {
    cl_half w[CL_FLOAT_ROWS][CL_FLOAT_STEP] = {{0}};
    float x[CL_FLOAT_COLUMNS][CL_FLOAT_STEP] = {{0}};
    for (int64_t r = 0; r < rows; r++)
        __builtin_memcpy(w[r], weights + r * weight_stride, count * sizeof **w);
    for (int c = 0; c < width; c++)
        __builtin_memcpy(x[c], columns + c * column_stride, count * sizeof **x);
    add_chunk(sums, rows, (const char *)w, sizeof *w, (const char *)x, sizeof *x, 1);
}

static inline __attribute__((always_inline)) void
cl_multiply_floats(cl_float_form form, cl_float_chunk_fn *add_chunk, const cl_patch *p) {
    _Alignas(64) cl_lane_sums sums[CL_FLOAT_OUTPUTS];
    const int64_t most_rows = CL_FLOAT_OUTPUTS / form.columns;
    const size_t stride = p->activation_stride / form.columns;
    const int64_t whole = p->k - p->k % CL_FLOAT_STEP;
    for (int64_t row = 0; row < p->m; row += most_rows) {
        const int64_t rows = p->m - row < most_rows ? p->m - row : most_rows;
        const char *w = p->weights + row * p->weight_stride;
        for (int64_t column = 0; column < p->n; column += form.columns) {
            const char *x = p->activations + column * stride;
            __builtin_memset(sums, 0, rows * form.columns * sizeof *sums);
            for (int64_t at = 0; at < whole; at += CL_FLOAT_CHUNK) {
                const int64_t count = whole - at < CL_FLOAT_CHUNK ? whole - at : CL_FLOAT_CHUNK;
                add_chunk(sums, rows, w + at * sizeof(cl_half), p->weight_stride,
                          x + at * sizeof(float), stride, count / CL_FLOAT_STEP);
            }
            if (whole < p->k)
                cl_add_float_tail(form.columns, add_chunk, sums, rows, w + whole * sizeof(cl_half),
                                  p->weight_stride, x + whole * sizeof(float), stride,
                                  p->k - whole);
            for (int c = 0; c < form.columns; c++) {
                float *output = (float *)((char *)p->output + (column + c) * p->output_stride);
                for (int64_t r = 0; r < rows; r++)
                    output[row + r] = form.fold(sums[r * form.columns + c]);
            }
        }
    }
}

// Defines the kernel `name` from an expression for its cl_float_form.
#define CL_FLOAT_KERNEL(name, form)                                                                \
    static __attribute__((noinline)) void add_chunk(cl_lane_sums *sums, int64_t rows,              \
                                                    const char *w, size_t w_stride, const char *x, \
                                                    size_t x_stride, int64_t steps) {              \
        cl_add_float_chunk(form, sums, rows, w, w_stride, x, x_stride, steps);                     \
    }                                                                                              \
    void name(const cl_patch *patch) {                                                             \
        cl_multiply_floats(form, add_chunk, patch);                                                \
    }
