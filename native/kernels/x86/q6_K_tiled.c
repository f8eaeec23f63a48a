// Tiled q6_K. Sixteen codes of each row fill three vectors. The first twelve are the low six bits
// of the bytes. The top two bits are chosen so that shifting the three vectors and combining them
// by exclusive or gives the last four, with no mask in between.
#include "k_tiles.h"
#include "q6_K.h"

typedef struct {
    cl_half d[TILE_ROWS];
    tile_lanes scales[4];
    tile_lanes codes[16][3];
} q6_K_tile;

INLINE __m256i fourth_codes(const __m256i stored[3]) {
    const __m256i two =
        _mm256_xor_si256(_mm256_srli_epi16(stored[0], 2), _mm256_srli_epi16(stored[1], 4));
    return mask_bytes(_mm256_xor_si256(two, _mm256_srli_epi16(stored[2], 6)), 0x3F);
}

static void store_codes(tile_lanes target[3], tile_lanes codes[4]) {
    const __m256i first[3] = {load32(codes[0]), load32(codes[1]), load32(codes[2])};
    const __m256i missing = _mm256_xor_si256(fourth_codes(first), load32(codes[3]));
    UNROLL
    for (int i = 0; i < 3; i++)
        store32(target[i], _mm256_or_si256(first[i], bit_field(missing, 4 - 2 * i, 2, 6)));
}

INLINE void unpack_codes(const tile_lanes source[3], __m256i codes[4]) {
    UNROLL
    for (int i = 0; i < 3; i++)
        codes[i] = settle(load32(source[i]));
    codes[3] = fourth_codes(codes);
    UNROLL
    for (int i = 0; i < 3; i++)
        codes[i] = mask_bytes(codes[i], 0x3F);
}

static void pack_q6_K(const void *weights, size_t stride, int64_t k, void *tile) {
    for (int64_t b = 0; b < k / CL_SUPER_BLOCK; b++) {
        q6_K_tile *target = (q6_K_tile *)tile + b;
        tile_lanes codes[64];
        for (int row = 0; row < TILE_ROWS; row++) {
            const cl_block_q6_K *w = (const cl_block_q6_K *)row_at(weights, stride, row) + b;
            __m256i plain[8];
            load_codes(w, 0, plain);
            load_codes(w, 1, plain + 4);
            target->d[row] = w->d;
            interleave(target->scales, row, w->scales, sizeof w->scales);
            interleave(codes, row, plain, sizeof plain);
        }
        for (int s = 0; s < 16; s++)
            store_codes(target->codes[s], codes + 4 * s);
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
        const __m256i scales[2] = {pick_scales(w, 2 * g, 2 * g),
                                   pick_scales(w, 2 * g + 1, 2 * g + 1)};
        __m256i codes[8];
        forget_loads();
        unpack_codes(w->codes[2 * g], codes);
        unpack_codes(w->codes[2 * g + 1], codes + 4);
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
