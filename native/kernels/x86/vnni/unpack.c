// Panels of bytes for the types that have panels of words without VNNI.
#include "../iq4_xs.h"
#include "../q8_0_tile.h"
#include "forms.h"
#include "tables.h"

INLINE __m256i with_bias(__m256i codes) {
    return _mm256_add_epi8(codes, _mm256_set1_epi8((char)BYTE_BIAS));
}

INLINE void unpack_q8_0_tile(const void *block, size_t unused, void *target, int half) {
    (void)unused;
    const q8_0_tile *w = block;
    narrow_small_panel *panel = target;
    panel->d[half] = load_f16(w->d);
    UNROLL
    for (int i = 0; i < 8; i++)
        panel->codes[i][half] = with_bias(load32(w->qs[i]));
}

INLINE void unpack_q8_0(const void *block, size_t stride, void *panel, int half) {
    q8_0_tile tile;
    pack_block(block, stride, &tile);
    unpack_q8_0_tile(&tile, 0, panel, half);
}

INLINE void store_iq4_group(__m256i codes[8][HALVES], int half, const uint8_t *qs, size_t stride) {
    __m256i values[8];
    look_up_lanes(with_bias(repeat16(cl_iq4_values)), qs, stride, values);
    UNROLL
    for (int i = 0; i < 8; i++)
        codes[i][half] = values[i];
}

INLINE void unpack_iq4_nl(const void *block, size_t stride, void *target, int half) {
    const cl_block_iq4_nl *w = block;
    narrow_small_panel *panel = target;
    panel->d[half] = _mm256_cvtph_ps(gather_halves(&w->d, stride));
    store_iq4_group(panel->codes, half, w->qs, stride);
}

INLINE void unpack_iq4_xs(const void *block, size_t stride, void *target, int half) {
    const cl_block_iq4_xs *w = block;
    narrow_super_panel *panel = target;
    __m256i scales[8];
    gather_iq4_xs_scales(w, stride, scales);
    panel->d[half] = _mm256_cvtph_ps(gather_halves(&w->d, stride));
    for (int g = 0; g < 8; g++) {
        panel->scales[2 * g][half] = scales[g]; // a run of 32 reads no other
        store_iq4_group(panel->codes + 8 * g, half, w->qs + 16 * g, stride);
    }
}

UNPACKER(unpack_q8_0, avx512vnni, cl_block_q8_0, narrow_small_panel)
UNPACKER(unpack_q8_0_tile, avx512vnni, q8_0_tile, narrow_small_panel)
UNPACKER(unpack_iq4_nl, avx512vnni, cl_block_iq4_nl, narrow_small_panel)
UNPACKER(unpack_iq4_xs, avx512vnni, cl_block_iq4_xs, narrow_super_panel)
