// q4_K and q5_K in tiles and in panels.
#include "forms.h"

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
INLINE void pack_low_bits(const cl_block_q4_K *head, const uint8_t *qs, size_t stride,
                          q4_K_tile *tile) {
    __m256i lanes[4];
    gather_lanes(head, stride, lanes);
    store_halves(tile->d, &head->d, stride);
    store_halves(tile->dmin, &head->dmin, stride);
    UNROLL
    for (int i = 0; i < 3; i++)
        store32(tile->scales[i], lanes[i + 1]);
    interleave(tile->qs, qs, stride, sizeof head->qs);
}

static void pack_q4_K(const void *weights, size_t stride, int64_t k, void *tile) {
    const cl_block_q4_K *w = weights;
    for (q4_K_tile *target = tile; k > 0; k -= CL_SUPER_BLOCK, w++, target++)
        pack_low_bits(w, w->qs, stride, target);
}

static void pack_q5_K(const void *weights, size_t stride, int64_t k, void *tile) {
    const cl_block_q5_K *w = weights;
    for (q5_K_tile *target = tile; k > 0; k -= CL_SUPER_BLOCK, w++, target++) {
        pack_low_bits((const cl_block_q4_K *)w, w->qs, stride, &target->low);
        interleave(target->qh, w->qh, stride, sizeof w->qh);
    }
}

// Four six-bit fields to a lane: the scales from `which` 0, the minimums from 1.
INLINE void unpack_fields(const q4_K_tile *w, int which, __m256i fields[2]) {
    const __m256i top = load32(w->scales[which]), nibbles = load32(w->scales[2]);
    fields[0] = mask_bytes(top, 0x3F);
    fields[1] = _mm256_or_si256(bit_field(nibbles, 4 * which, 4, 0), bit_field(top, 6, 2, 4));
}

// Elements 4i to 4i + 3 of group g. `qh` is NULL for q4_K.
INLINE __m256i load_codes(const q4_K_tile *w, const tile_lanes *qh, bool fifth_bit, int g, int i) {
    const __m256i low = bit_field(load32(w->qs[8 * (g / 2) + i]), 4 * (g % 2), 4, 0);
    return fifth_bit ? _mm256_or_si256(low, bit_field(load32(qh[i]), g, 1, 4)) : low;
}

INLINE __m256 add_block(const q4_K_tile *w, const tile_lanes *qh, bool fifth_bit,
                        const cl_block_q8_K *a, __m256 sums) {
    int16_t group_sums[8];
    _mm_storeu_si128((__m128i_u *)group_sums,
                     _mm_hadd_epi16(load16(a->bsums), load16(a->bsums + 8)));
    __m256i scales[2], minimums[2], total = _mm256_setzero_si256(), offset = total;
    unpack_fields(w, 0, scales);
    // Eight pairs of products fit in 16 bits, or four with the fifth bit.
    const int run = fifth_bit ? 4 : 8;
    const size_t eighth = (fifth_bit ? sizeof(q5_K_tile) : sizeof *w) / 8;
    UNROLL
    for (int g = 0; g < 8; g++) {
        const __m256i scale = pick_bytes(scales[g / 4], g % 4, g % 4);
        __m256i codes[8];
        fetch_ahead((const char *)w + g * eighth, eighth);
        forget_loads();
        UNROLL
        for (int i = 0; i < 8; i++)
            codes[i] = load_codes(w, qh, fifth_bit, g, i);
        UNROLL
        for (int i = 0; i < 8; i += run)
            total = add_scaled(total, lane_products(codes + i, a->qs + 32 * g + 4 * i, run), scale);
    }
    unpack_fields(w, 1, minimums);
    UNROLL
    for (int g = 0; g < 8; g += 2)
        offset = add_scaled(offset, pick_bytes(minimums[g / 4], g % 4, g % 4 + 1),
                            repeat4(group_sums + g));
    const __m256 term =
        _mm256_fmsub_ps(load_f16(w->d), _mm256_cvtepi32_ps(total),
                        _mm256_mul_ps(load_f16(w->dmin), _mm256_cvtepi32_ps(offset)));
    return _mm256_fmadd_ps(term, _mm256_set1_ps(a->d), sums);
}

INLINE __m256 add_q4_K(const void *block, const cl_block_q8_K *a, __m256 sums) {
    return add_block(block, NULL, false, a, sums);
}

INLINE __m256 add_q5_K(const void *block, const cl_block_q8_K *a, __m256 sums) {
    const q5_K_tile *w = block;
    return add_block(&w->low, w->qh, true, a, sums);
}

void cl_gemv_q4_K_avx2(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    multiply_super_tiles(add_q4_K, sizeof(q4_K_tile), packed, activations, k, tiles, output);
}

void cl_gemv_q5_K_avx2(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    multiply_super_tiles(add_q5_K, sizeof(q5_K_tile), packed, activations, k, tiles, output);
}

const cl_tiling cl_tiling_q4_K_avx2 = TILING(q4_K), cl_tiling_q5_K_avx2 = TILING(q5_K);

INLINE void unpack_tile(const q4_K_tile *w, const tile_lanes *qh, bool fifth_bit,
                        narrow_super_panel *panel, int half) {
    __m256i scales[2], minimums[2];
    unpack_fields(w, 0, scales);
    unpack_fields(w, 1, minimums);
    panel->d[half] = load_f16(w->d);
    panel->dmin[half] = load_f16(w->dmin);
    UNROLL
    for (int g = 0; g < 8; g++) {
        panel->scales[2 * g][half] = panel->scales[2 * g + 1][half] =
            pick_bytes(scales[g / 4], g % 4, g % 4);
        if (g % 2 == 0)
            panel->minimums[g / 2][half] = pick_bytes(minimums[g / 4], g % 4, g % 4 + 1);
        UNROLL
        for (int i = 0; i < 8; i++)
            panel->codes[8 * g + i][half] = load_codes(w, qh, fifth_bit, g, i);
    }
}

static void unpack_q4_K_tile(const void *block, size_t unused, void *panel, int half) {
    (void)unused;
    unpack_tile(block, NULL, false, panel, half);
}

static void unpack_q5_K_tile(const void *block, size_t unused, void *panel, int half) {
    (void)unused;
    const q5_K_tile *w = block;
    unpack_tile(&w->low, w->qh, true, panel, half);
}

INLINE void unpack_q4_K(const void *block, size_t stride, void *panel, int half) {
    _Alignas(32) q4_K_tile tile;
    pack_q4_K(block, stride, CL_SUPER_BLOCK, &tile);
    unpack_q4_K_tile(&tile, 0, panel, half);
}

INLINE void unpack_q5_K(const void *block, size_t stride, void *panel, int half) {
    _Alignas(32) q5_K_tile tile;
    pack_q5_K(block, stride, CL_SUPER_BLOCK, &tile);
    unpack_q5_K_tile(&tile, 0, panel, half);
}

TILED_PANELS(q4_K, narrow_super, run32_minimums);
TILED_PANELS(q5_K, narrow_super, run16_minimums);
