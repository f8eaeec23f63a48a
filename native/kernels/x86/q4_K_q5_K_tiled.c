// Tiled q4_K and q5_K. Activation tiles keep the eight sums of 32 at the start of `bsums`.
#include "k_tiles.h"

typedef struct {
    cl_half d[TILE_ROWS], dmin[TILE_ROWS];
    tile_lanes scales[3];
    tile_lanes qs[32];
} q4_K_tile;

typedef struct {
    q4_K_tile low;
    tile_lanes qh[8];
} q5_K_tile;

// `head` is a block of either type, since they start alike.
static void pack_low_bits(q4_K_tile *tile, int row, const cl_block_q4_K *head, const uint8_t *qs) {
    tile->d[row] = head->d;
    tile->dmin[row] = head->dmin;
    interleave(tile->scales, row, head->scales, sizeof head->scales);
    interleave(tile->qs, row, qs, sizeof head->qs);
}

static void pack_q4_K(const void *weights, size_t stride, int64_t k, void *tile) {
    for (int64_t b = 0; b < k / CL_SUPER_BLOCK; b++) {
        for (int row = 0; row < TILE_ROWS; row++) {
            const cl_block_q4_K *w = (const cl_block_q4_K *)row_at(weights, stride, row) + b;
            pack_low_bits((q4_K_tile *)tile + b, row, w, w->qs);
        }
    }
}

static void pack_q5_K(const void *weights, size_t stride, int64_t k, void *tile) {
    for (int64_t b = 0; b < k / CL_SUPER_BLOCK; b++) {
        q5_K_tile *target = (q5_K_tile *)tile + b;
        for (int row = 0; row < TILE_ROWS; row++) {
            const cl_block_q5_K *w = (const cl_block_q5_K *)row_at(weights, stride, row) + b;
            pack_low_bits(&target->low, row, (const cl_block_q4_K *)w, w->qs);
            interleave(target->qh, row, w->qh, sizeof w->qh);
        }
    }
}

INLINE void store_group_sums(int16_t *target, const cl_block_q8_K *a) {
    _mm_storeu_si128((__m128i_u *)target, _mm_hadd_epi16(load16(a->bsums), load16(a->bsums + 8)));
}

static void pack_activations(const float *source, size_t stride, int64_t k, void *tile) {
    quantize_columns(source, stride, k, tile);
    cl_block_q8_K *a = tile;
    for (int64_t b = 0; b < K_COLUMNS * (k / CL_SUPER_BLOCK); b++)
        store_group_sums(a[b].bsums, a + b);
}

// Four six-bit fields to a lane: from the low bits of `top`, then from a nibble and its top bits.
INLINE void unpack_fields(__m256i top, __m256i nibbles, int shift, __m256i fields[2]) {
    fields[0] = mask_bytes(top, 0x3F);
    fields[1] = _mm256_or_si256(bit_field(nibbles, shift, 4, 0), bit_field(top, 6, 2, 4));
}

INLINE void add_block(const q4_K_tile *w, const tile_lanes *qh, bool fifth_bit,
                      const cl_block_q8_K *a, int columns, __m256 *sums) {
    int16_t plain_sums[8];
    if (columns == 1)
        store_group_sums(plain_sums, a);
    __m256i scales[2], minimums[2], totals[K_COLUMNS];
    unpack_fields(load32(w->scales[0]), load32(w->scales[2]), 0, scales);
    // Eight pairs of products fit in 16 bits, or four with the fifth bit.
    const int run = fifth_bit ? 4 : 8;
    UNROLL
    for (int g = 0; g < 8; g++) {
        const __m256i scale = pick_bytes(scales[g / 4], g % 4, g % 4);
        __m256i codes[8];
        forget_loads();
        UNROLL
        for (int i = 0; i < 8; i++) {
            codes[i] = bit_field(load32(w->qs[8 * (g / 2) + i]), 4 * (g % 2), 4, 0);
            if (fifth_bit)
                codes[i] = _mm256_or_si256(codes[i], bit_field(load32(qh[i]), g, 1, 4));
        }
        EACH_COLUMN
        for (int c = 0; c < columns; c++) {
            __m256i sum = g ? totals[c] : _mm256_setzero_si256();
            UNROLL
            for (int i = 0; i < 8; i += run)
                sum =
                    add_scaled(sum, lane_products(codes + i, a[c].qs + 32 * g + 4 * i, run), scale);
            totals[c] = sum;
        }
    }
    unpack_fields(load32(w->scales[1]), load32(w->scales[2]), 4, minimums);
    const __m256 d = load_f16(w->d), dmin = load_f16(w->dmin);
    EACH_COLUMN
    for (int c = 0; c < columns; c++) {
        const int16_t *group_sums = columns == 1 ? plain_sums : a[c].bsums;
        __m256i offset = _mm256_setzero_si256();
        UNROLL
        for (int g = 0; g < 8; g += 2)
            offset = add_scaled(offset, pick_bytes(minimums[g / 4], g % 4, g % 4 + 1),
                                repeat4(group_sums + g));
        const __m256 term = _mm256_fmsub_ps(d, _mm256_cvtepi32_ps(totals[c]),
                                            _mm256_mul_ps(dmin, _mm256_cvtepi32_ps(offset)));
        sums[c] = _mm256_fmadd_ps(term, _mm256_set1_ps(a[c].d), sums[c]);
    }
}

INLINE void add_q4_K(const void *block, const cl_block_q8_K *a, int columns, __m256 *sums) {
    add_block(block, NULL, false, a, columns, sums);
}

INLINE void add_q5_K(const void *block, const cl_block_q8_K *a, int columns, __m256 *sums) {
    const q5_K_tile *w = block;
    add_block(&w->low, w->qh, true, a, columns, sums);
}

void cl_gemv_q4_K_avx2(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    multiply_tiles(add_q4_K, sizeof(q4_K_tile), packed, activations, 1, k, tiles, output, 0);
}

void cl_gemm_q4_K_avx2(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                       float *output, size_t output_stride) {
    multiply_tiles(add_q4_K, sizeof(q4_K_tile), packed, activation_tile, K_COLUMNS, k, tiles,
                   output, output_stride);
}

const cl_tiling cl_tiling_q4_K_avx2 = K_TILING(q4_K);

void cl_gemv_q5_K_avx2(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    multiply_tiles(add_q5_K, sizeof(q5_K_tile), packed, activations, 1, k, tiles, output, 0);
}

void cl_gemm_q5_K_avx2(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                       float *output, size_t output_stride) {
    multiply_tiles(add_q5_K, sizeof(q5_K_tile), packed, activation_tile, K_COLUMNS, k, tiles,
                   output, output_stride);
}

const cl_tiling cl_tiling_q5_K_avx2 = K_TILING(q5_K);
