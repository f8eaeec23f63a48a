// Tiles of activations for each form of panel.
#include "../form_tiles.h"
#include "forms.h"

INLINE void place_small(const cl_block_q8_0 *block, narrow_small_tile *tile, int column, int bias) {
    const __m256i codes = load32(block->qs);
    __m128i sum = add_halves(
        _mm256_dpbusd_epi32(_mm256_setzero_si256(), _mm256_set1_epi8((char)bias), codes));
    sum = _mm_add_epi32(sum, _mm_unpackhi_epi64(sum, sum));
    store32(tile->qs[column], codes);
    tile->starts[column] = -_mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_srli_epi64(sum, 32)));
    tile->d[column] = half_to_float(block->d);
}

INLINE void place_runs(const cl_block_q8_K *block, narrow_super_tile *tile, int column, int run,
                       int bias) {
    for (int g = 0; g < 8; g++) {
        const int16_t *sums = block->bsums + 2 * g;
        store32(tile->qs[g][column], load32(block->qs + 32 * g));
        if (run == 32) {
            tile->starts[g][column] = -bias * (sums[0] + sums[1]);
        } else {
            tile->starts[2 * g][column] = -bias * sums[0];
            tile->starts[2 * g + 1][column] = -bias * sums[1];
        }
    }
    tile->d[column] = block->d;
}

#define SMALL(bias)                                                                                \
    INLINE void place_small##bias(const cl_block_q8_0 *block, void *tile, int column) {            \
        place_small(block, tile, column, bias);                                                    \
    }                                                                                              \
    void cl_pack_small##bias##_avx512vnni(const float *source, size_t stride, int64_t k,           \
                                          void *tile) {                                            \
        pack_small(place_small##bias, sizeof(narrow_small_tile), source, stride, k, tile);         \
    }

#define RUNS(run, bias)                                                                            \
    INLINE void place_run##run##_##bias(const cl_block_q8_K *block, void *tile, int column) {      \
        place_runs(block, tile, column, run, bias);                                                \
    }                                                                                              \
    void cl_pack_run##run##_##bias##_avx512vnni(const float *source, size_t stride, int64_t k,     \
                                                void *tile) {                                      \
        pack_super(place_run##run##_##bias, sizeof(narrow_super_tile), source, stride, k, tile);   \
    }

SMALL(16)
SMALL(128)
RUNS(16, 32)
RUNS(16, 64)
RUNS(32, 64)
RUNS(32, 128)
