// Tiled q6_K.
#include "k_tiles.h"

typedef struct {
    cl_half d[TILE_ROWS];
    tile_lanes scales[4];
    tile_lanes ql[32];
    tile_lanes qh[16];
} q6_K_tile;

static void pack_q6_K(const void *weights, size_t stride, int64_t k, void *tile) {
    for (int64_t b = 0; b < k / CL_SUPER_BLOCK; b++) {
        q6_K_tile *target = (q6_K_tile *)tile + b;
        for (int row = 0; row < TILE_ROWS; row++) {
            const cl_block_q6_K *w = (const cl_block_q6_K *)row_at(weights, stride, row) + b;
            target->d[row] = w->d;
            interleave(target->scales, row, w->scales, sizeof w->scales);
            interleave(target->ql, row, w->ql, sizeof w->ql);
            interleave(target->qh, row, w->qh, sizeof w->qh);
        }
    }
}

static void pack_activations(const float *source, size_t stride, int64_t k, void *tile) {
    quantize_columns(source, stride, k, tile);
}

// As pick_bytes, with sign.
INLINE __m256i pick_scales(const q6_K_tile *w, int first, int second) {
    const __m256i bytes = pick_bytes(load32(w->scales[first / 4]), first % 4, second % 4);
    return _mm256_srai_epi16(_mm256_slli_epi16(bytes, 8), 8);
}

INLINE void add_q6_K(const void *block, const cl_block_q8_K *a, int columns, __m256 *sums) {
    const q6_K_tile *w = block;
    __m256i totals[K_COLUMNS];
    UNROLL
    for (int g = 0; g < 8; g++) {
        const int part = g / 4, t = g % 4;
        const __m256i scales[2] = {pick_scales(w, 2 * g, 2 * g),
                                   pick_scales(w, 2 * g + 1, 2 * g + 1)};
        __m256i codes[8];
        forget_loads();
        UNROLL
        for (int i = 0; i < 8; i++)
            codes[i] = _mm256_or_si256(
                bit_field(load32(w->ql[16 * part + 8 * (t % 2) + i]), 4 * (t / 2), 4, 0),
                bit_field(load32(w->qh[8 * part + i]), 2 * t, 2, 4));
        EACH_COLUMN
        for (int c = 0; c < columns; c++) {
            __m256i sum = g ? totals[c] : _mm256_setzero_si256();
            // Only two pairs of products fit in 16 bits.
            UNROLL
            for (int i = 0; i < 8; i += 2)
                sum = add_scaled(sum, lane_products(codes + i, a[c].qs + 32 * g + 4 * i, 2),
                                 scales[i / 4]);
            totals[c] = sum;
        }
    }
    const __m256 d = load_f16(w->d);
    EACH_COLUMN
    for (int c = 0; c < columns; c++) {
        __m256i offset = _mm256_setzero_si256();
        UNROLL
        for (int s = 0; s < 16; s += 2)
            offset = add_scaled(offset, pick_scales(w, s, s + 1), repeat4(a[c].bsums + s));
        const __m256i sum = _mm256_sub_epi32(totals[c], _mm256_slli_epi32(offset, 5));
        sums[c] = _mm256_fmadd_ps(_mm256_mul_ps(d, _mm256_cvtepi32_ps(sum)), _mm256_set1_ps(a[c].d),
                                  sums[c]);
    }
}

void cl_gemv_q6_K_avx2(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    multiply_tiles(add_q6_K, sizeof(q6_K_tile), packed, activations, 1, k, tiles, output, 0);
}

void cl_gemm_q6_K_avx2(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                       float *output, size_t output_stride) {
    multiply_tiles(add_q6_K, sizeof(q6_K_tile), packed, activation_tile, K_COLUMNS, k, tiles,
                   output, output_stride);
}

const cl_tiling cl_tiling_q6_K_avx2 = K_TILING(q6_K);
