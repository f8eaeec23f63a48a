// q6_K in tiles and in panels. In a tile, sixteen codes of each row fill three vectors. The first
// twelve are the low six bits of the bytes. The top two bits are chosen so that shifting the three
// vectors and combining them by exclusive or gives the last four, with no mask in between.
#include "forms.h"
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

INLINE void decode_rows(const cl_block_q6_K *first, size_t stride, decoded_row rows[TILE_ROWS]) {
    for (int row = 0; row < TILE_ROWS; row++) {
        const cl_block_q6_K *w = row_at(first, stride, row);
        load_codes(w, 0, rows[row].codes);
        load_codes(w, 1, rows[row].codes + 4);
        rows[row].scales = _mm256_cvtepi8_epi16(load16(w->scales));
    }
}

static void pack_q6_K(const void *weights, size_t stride, int64_t k, void *tile) {
    const cl_block_q6_K *w = weights;
    for (q6_K_tile *target = tile; k > 0; k -= CL_SUPER_BLOCK, w++, target++) {
        decoded_row rows[TILE_ROWS];
        tile_lanes codes[64];
        decode_rows(w, stride, rows);
        store_halves(target->d, &w->d, stride);
        interleave(target->scales, w->scales, stride, sizeof w->scales);
        interleave(codes, rows->codes, sizeof *rows, sizeof rows->codes);
        for (int s = 0; s < 16; s++)
            store_codes(target->codes[s], codes + 4 * s);
    }
}

// As pick_bytes, with sign.
INLINE __m256i pick_scales(const q6_K_tile *w, int first, int second) {
    const __m256i bytes = pick_bytes(load32(w->scales[first / 4]), first % 4, second % 4);
    return _mm256_srai_epi16(_mm256_slli_epi16(bytes, 8), 8);
}

INLINE __m256 add_q6_K(const void *block, const cl_block_q8_K *a, __m256 sums) {
    const q6_K_tile *w = block;
    __m256i total = _mm256_setzero_si256(), offset = total;
    UNROLL
    for (int s = 0; s < 16; s++) {
        const __m256i scale = pick_scales(w, s, s);
        __m256i codes[4];
        fetch_ahead((const char *)w + s * sizeof *w / 16, sizeof *w / 16);
        forget_loads();
        unpack_codes(w->codes[s], codes);
        // Only two pairs of products fit in 16 bits.
        UNROLL
        for (int i = 0; i < 4; i += 2)
            total = add_scaled(total, lane_products(codes + i, a->qs + 16 * s + 4 * i, 2), scale);
    }
    UNROLL
    for (int s = 0; s < 16; s += 2)
        offset = add_scaled(offset, pick_scales(w, s, s + 1), repeat4(a->bsums + s));
    const __m256i sum = _mm256_sub_epi32(total, _mm256_slli_epi32(offset, 5));
    return _mm256_fmadd_ps(_mm256_mul_ps(load_f16(w->d), _mm256_cvtepi32_ps(sum)),
                           _mm256_set1_ps(a->d), sums);
}

void cl_gemv_q6_K_avx2(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    multiply_super_tiles(add_q6_K, sizeof(q6_K_tile), packed, activations, k, tiles, output);
}

const cl_tiling cl_tiling_q6_K_avx2 = TILING(q6_K);

// The codes of q6_K come with the bias of its form.
INLINE void unpack_q6_K_tile(const void *block, size_t unused, void *target, int half) {
    (void)unused;
    const q6_K_tile *w = block;
    narrow_super_panel *panel = target;
    panel->d[half] = load_f16(w->d);
    UNROLL
    for (int s = 0; s < 16; s++) {
        __m256i codes[4];
        unpack_codes(w->codes[s], codes);
        panel->scales[s][half] = pick_scales(w, s, s);
        UNROLL
        for (int i = 0; i < 4; i++)
            panel->codes[4 * s + i][half] = codes[i];
    }
}

INLINE void unpack_q6_K(const void *block, size_t stride, void *panel, int half) {
    const cl_block_q6_K *w = block;
    decoded_row rows[TILE_ROWS];
    decode_rows(w, stride, rows);
    store_rows(rows, gather_halves(&w->d, stride), panel, half);
}

TILED_PANELS(q6_K, narrow_super, run16);
