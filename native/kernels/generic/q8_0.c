// q8_0 weights, plain and in 8x8 tiles.
#include "generic.h"
#include "tiles.h"

// The weights come in chunks of 8, `step` bytes apart.
static inline float add_block(float lane, cl_half d, const int8_t *weights, int step,
                              const cl_block_q8_0 *a) {
    int32_t sum = 0;
    for (int chunk = 0; chunk < CL_BLOCK / CL_TILE_CHUNK; chunk++) {
        CL_UNROLL
        for (int i = 0; i < CL_TILE_CHUNK; i++)
            sum += weights[chunk * step + i] * a->qs[chunk * CL_TILE_CHUNK + i];
    }
    return cl_fma(cl_half_to_float(d) * cl_half_to_float(a->d), (float)sum, lane);
}

void cl_dequantize_q8_0_generic(const void *blocks, float *values, int64_t n) {
    for (const cl_block_q8_0 *w = blocks; n > 0; n -= CL_BLOCK, values += CL_BLOCK, w++) {
        const float d = cl_half_to_float(w->d);
        for (int i = 0; i < CL_BLOCK; i++)
            values[i] = d * (float)w->qs[i];
    }
}

float cl_dot_q8_0_generic(const void *weights, const void *activations, int64_t n) {
    const cl_block_q8_0 *w = weights, *a = activations;
    float lanes[CL_BLOCK_LANES] = {0};
    for (int64_t b = 0; b < n / CL_BLOCK; b++) {
        float *lane = &lanes[b % CL_BLOCK_LANES];
        *lane = add_block(*lane, w[b].d, w[b].qs, CL_TILE_CHUNK, &a[b]);
    }
    return cl_fold(lanes, CL_BLOCK_LANES);
}

static inline float dot_tile_row(const cl_block_q8_0_8x8 *w, int row, const cl_block_q8_0 *a,
                                 int64_t blocks) {
    float lanes[CL_BLOCK_LANES] = {0};
    for (int64_t b = 0; b < blocks; b++) {
        float *lane = &lanes[b % CL_BLOCK_LANES];
        *lane = add_block(*lane, w[b].d[row], w[b].qs + row * CL_TILE_CHUNK,
                          CL_TILE_ROWS * CL_TILE_CHUNK, &a[b]);
    }
    return cl_fold(lanes, CL_BLOCK_LANES);
}

CL_INLINE void multiply(const cl_block_q8_0_8x8 *w, const cl_block_q8_0 *a, int64_t blocks,
                        int64_t tiles, int columns, float *output, size_t output_step) {
    for (; tiles > 0; tiles--, w += blocks, output += CL_TILE_ROWS)
        for (int column = 0; column < columns; column++)
            for (int row = 0; row < CL_TILE_ROWS; row++)
                output[column * output_step + row] =
                    dot_tile_row(w, row, a + column * blocks, blocks);
}

void cl_gemv_q8_0_generic(const void *packed, const void *activations, int64_t k, int64_t tiles,
                          float *output) {
    multiply(packed, activations, k / CL_BLOCK, tiles, 1, output, 0);
}

void cl_gemm_q8_0_generic(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                          float *output, size_t output_stride) {
    multiply(packed, activation_tile, k / CL_BLOCK, tiles, CL_GENERIC_COLUMNS, output,
             output_stride / sizeof *output);
}
