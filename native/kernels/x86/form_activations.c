// Tiles of activations for each form of panel.
#include "form_tiles.h"

// The two words with which each run of 32 activations starts.
INLINE void store_starts(int32_t starts[][COLUMNS], int column, __m256i codes, int run, int bias) {
    __m256i sums = _mm256_maddubs_epi16(_mm256_set1_epi8((char)bias), codes);
    sums = _mm256_add_epi16(sums, _mm256_srli_epi64(sums, 32));
    if (run >= 16)
        sums = _mm256_add_epi16(sums, _mm256_srli_si256(sums, 8));
    if (run == 32)
        sums = _mm256_add_epi16(sums, _mm256_permute2x128_si256(sums, sums, 1));
    int32_t lanes[8];
    store32(lanes, _mm256_sub_epi16(_mm256_setzero_si256(), sums));
    UNROLL
    for (int i = 0; i < 32 / run; i++)
        starts[i][column] = lanes[i * run / 4];
}

// In the order of store_words.
INLINE void widen_activations(int16_t words[32], const int8_t *codes) {
    const __m128i order = _mm_setr_epi8(0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15);
    UNROLL
    for (int i = 0; i < 32; i += 16)
        store32(words + i, _mm256_cvtepi8_epi16(_mm_shuffle_epi8(load16(codes + i), order)));
}

INLINE void place_narrow_small(const cl_block_q8_0 *block, void *target, int column) {
    narrow_small_tile *tile = target;
    store32(tile->qs[column], load32(block->qs));
    store_starts(&tile->starts, column, load32(block->qs), 32, SMALL_BIAS);
    tile->d[column] = half_to_float(block->d);
}

INLINE void place_wide_small(const cl_block_q8_0 *block, void *target, int column) {
    wide_small_tile *tile = target;
    widen_activations(tile->qs[column], block->qs);
    tile->d[column] = half_to_float(block->d);
}

INLINE void place_runs(const cl_block_q8_K *block, narrow_super_tile *tile, int column, int run,
                       int bias) {
    for (int g = 0; g < 8; g++) {
        const __m256i codes = load32(block->qs + 32 * g);
        store32(tile->qs[g][column], codes);
        if (bias)
            store_starts(tile->starts + g * 32 / run, column, codes, run, bias);
    }
    tile->d[column] = block->d;
}

INLINE void place_minimums(const cl_block_q8_K *block, void *target, int column) {
    narrow_super_tile *tile = target;
    place_runs(block, tile, column, 32, 0);
    int32_t pairs[4];
    _mm_storeu_si128((__m128i_u *)pairs,
                     _mm_hadd_epi16(load16(block->bsums), load16(block->bsums + 8)));
    for (int i = 0; i < 4; i++)
        tile->starts[i][column] = pairs[i];
}

INLINE void place_run16(const cl_block_q8_K *block, void *tile, int column) {
    place_runs(block, tile, column, 16, RUN16_BIAS);
}

INLINE void place_run8(const cl_block_q8_K *block, void *tile, int column) {
    place_runs(block, tile, column, 8, RUN8_BIAS);
}

INLINE void place_wide_super(const cl_block_q8_K *block, void *target, int column) {
    wide_super_tile *tile = target;
    for (int g = 0; g < 8; g++)
        widen_activations(tile->qs[g][column], block->qs + 32 * g);
    tile->d[column] = block->d;
}

#define PACK(form, pack, place)                                                                    \
    void cl_pack_##form##_avx2(const float *source, size_t stride, int64_t k, void *tile) {        \
        pack(place, form##_tile_bytes, source, stride, k, tile);                                   \
    }

PACK(narrow_small, pack_small, place_narrow_small)
PACK(wide_small, pack_small, place_wide_small)
PACK(run32_minimums, pack_super, place_minimums)
PACK(run16_minimums, pack_super, place_minimums)
PACK(run16, pack_super, place_run16)
PACK(run8, pack_super, place_run8)
PACK(wide_super, pack_super, place_wide_super)
