// q8_0 in tiles and in panels.
#include "forms.h"
#include "q8_0_tile.h"

static void pack_q8_0(const void *weights, size_t stride, int64_t k, void *tile) {
    for (int64_t b = 0; b < k / CL_BLOCK; b++)
        pack_block((const cl_block_q8_0 *)weights + b, stride, (q8_0_tile *)tile + b);
}

INLINE __m256 add_block(const q8_0_tile *w, const cl_block_q8_0 *a, __m256 sums) {
    fetch_ahead(w, sizeof *w);
    __m256i total = _mm256_setzero_si256();
    UNROLL
    for (int i = 0; i < 8; i++) {
        const __m256i products = signed_products(settle(load32(w->qs[i])), repeat4(a->qs + 4 * i));
        total = settle(_mm256_add_epi32(total, widen_pairs(products)));
    }
    const __m256 da = _mm256_cvtph_ps(_mm_set1_epi16((short)a->d));
    return _mm256_fmadd_ps(_mm256_mul_ps(load_f16(w->d), da), _mm256_cvtepi32_ps(total), sums);
}

void cl_gemv_q8_0_avx2(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    const cl_block_q8_0 *a = activations;
    for (const q8_0_tile *w = packed; tiles > 0; tiles--, output += TILE_ROWS) {
        // The eight sums that the dot product keeps in lanes are whole vectors here.
        __m256 sums[CL_SMALL_LANES] = {0};
        for (int64_t b = 0; b < k / CL_BLOCK; b++)
            sums[b % CL_SMALL_LANES] = add_block(w++, a + b, sums[b % CL_SMALL_LANES]);
        _mm256_storeu_ps(output,
                         _mm256_add_ps(fold_vectors(sums, CL_SMALL_LANES), _mm256_setzero_ps()));
    }
}

const cl_tiling cl_tiling_q8_0_avx2 = TILING(q8_0);

INLINE void unpack_q8_0_tile(const void *block, size_t unused, void *target, int half) {
    (void)unused;
    const q8_0_tile *w = block;
    wide_small_panel *panel = target;
    panel->d[half] = load_f16(w->d);
    UNROLL
    for (int i = 0; i < 8; i++)
        store_words(panel->codes + 2 * i, half, load32(w->qs[i]));
}

INLINE void unpack_q8_0(const void *block, size_t stride, void *panel, int half) {
    q8_0_tile tile;
    pack_block(block, stride, &tile);
    unpack_q8_0_tile(&tile, 0, panel, half);
}

TILED_PANELS(q8_0, wide_small, wide_small);
