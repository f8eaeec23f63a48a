// Tiled q8_0. A gemv is a gemm of one column.
#include "tiles.h"

enum { COLUMNS = 4 };

typedef struct {
    cl_half d[TILE_ROWS];
    tile_lanes qs[8];
} q8_0_tile;

static void pack_weights(const void *weights, size_t stride, int64_t k, void *tile) {
    for (int64_t b = 0; b < k / CL_BLOCK; b++) {
        q8_0_tile *target = (q8_0_tile *)tile + b;
        for (int row = 0; row < TILE_ROWS; row++) {
            const cl_block_q8_0 *w = (const cl_block_q8_0 *)row_at(weights, stride, row) + b;
            target->d[row] = w->d;
            interleave(target->qs, row, w->qs, sizeof w->qs);
        }
    }
}

static void pack_activations(const float *source, size_t stride, int64_t k, void *tile) {
    for (int c = 0; c < COLUMNS; c++)
        cl_quantize_spaced_q8_0_avx2(row_at(source, stride, c), (cl_block_q8_0 *)tile + c, k,
                                     COLUMNS);
}

INLINE void add_block(const q8_0_tile *w, const cl_block_q8_0 *a, int columns, __m256 *sums) {
    __m256i totals[COLUMNS];
    UNROLL
    for (int i = 0; i < 8; i++) {
        const __m256i codes = settle(load32(w->qs[i]));
        UNROLL
        for (int c = 0; c < columns; c++) {
            const __m256i products = widen_pairs(signed_products(codes, repeat4(a[c].qs + 4 * i)));
            totals[c] = i ? settle(_mm256_add_epi32(totals[c], products)) : products;
        }
    }
    UNROLL
    for (int c = 0; c < columns; c++) {
        const __m256 da = _mm256_cvtph_ps(_mm_set1_epi16((short)a[c].d));
        sums[c] = _mm256_fmadd_ps(_mm256_mul_ps(load_f16(w->d), da), _mm256_cvtepi32_ps(totals[c]),
                                  sums[c]);
    }
}

INLINE void multiply_tiles(const q8_0_tile *w, const cl_block_q8_0 *a, int columns, int64_t k,
                           int64_t tiles, float *output, size_t output_stride) {
    for (; tiles > 0; tiles--, output += TILE_ROWS) {
        // The eight sums that the dot product keeps in lanes are whole vectors here.
        __m256 sums[8][columns];
        UNROLL
        for (int i = 0; i < 8; i++)
            for (int c = 0; c < columns; c++)
                sums[i][c] = _mm256_setzero_ps();
        for (int64_t b = 0; b < k / CL_BLOCK; b++)
            add_block(w++, a + b * columns, columns, sums[b % 8]);
        for (int c = 0; c < columns; c++) {
            UNROLL
            for (int width = 4; width > 0; width /= 2) {
                UNROLL
                for (int i = 0; i < width; i++)
                    sums[i][c] = _mm256_add_ps(sums[i][c], sums[i + width][c]);
            }
            _mm256_storeu_ps(output_row(output, output_stride, c),
                             _mm256_add_ps(sums[0][c], _mm256_setzero_ps()));
        }
    }
}

void cl_gemv_q8_0_avx2(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    multiply_tiles(packed, activations, 1, k, tiles, output, 0);
}

void cl_gemm_q8_0_avx2(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                       float *output, size_t output_stride) {
    multiply_tiles(packed, activation_tile, COLUMNS, k, tiles, output, output_stride);
}

const cl_tiling cl_tiling_q8_0_avx2 = {
    .layout = "q8_0_lanes8",
    .rows = TILE_ROWS,
    .columns = COLUMNS,
    .tile_block_bytes = sizeof(q8_0_tile),
    .activation_block_bytes = COLUMNS * sizeof(cl_block_q8_0),
    .pack_weights = pack_weights,
    .pack_activations = pack_activations,
    CL_GEMV(cl_gemv_q8_0_avx2),
    CL_GEMM(cl_gemm_q8_0_avx2),
};
