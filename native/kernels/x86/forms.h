// The forms of panels on AVX2. A panel is two tiles of rows in lanes, and meets four columns.
//
// vpmaddubsw wants unsigned codes, so a narrow form stores each with a bias. Its products are
// summed in 16 bits for a "run" of elements. The sums start at minus the bias times the
// activations, and may wrap on the way: a run is as long as the true sum always fits. Codes too
// large for that take a wide form, which has words.
#pragma once

#include "../panels.h"
#include "tiles.h"

enum { HALVES = 2, PANEL_ROWS = HALVES * TILE_ROWS, COLUMNS = 4 };
enum { SMALL_BIAS = 16, RUN16_BIAS = 32, RUN8_BIAS = 64 };

typedef struct {
    __m256i codes[8][HALVES];
    __m256 d[HALVES];
} narrow_small_panel;

typedef struct {
    __m256i codes[16][HALVES];
    __m256 d[HALVES];
} wide_small_panel;

typedef struct {
    __m256i codes[64][HALVES];
    __m256i scales[16][HALVES];  // of each 16 elements, in both words of a lane
    __m256i minimums[4][HALVES]; // of each 32, two to a lane
    __m256 d[HALVES], dmin[HALVES];
} narrow_super_panel;

typedef struct {
    __m256i codes[128][HALVES]; // times their scales
    __m256 d[HALVES];
} wide_super_panel;

typedef struct {
    int8_t qs[COLUMNS][CL_BLOCK];
    int32_t starts[COLUMNS];
    float d[COLUMNS];
} narrow_small_tile;

typedef struct {
    int16_t qs[COLUMNS][CL_BLOCK];
    float d[COLUMNS];
} wide_small_tile;

typedef struct {
    int8_t qs[8][COLUMNS][32];
    float d[COLUMNS];
    int32_t starts[32][COLUMNS]; // of each run; with minimums, two sums of 32 activations
} narrow_super_tile;

typedef struct {
    int16_t qs[8][COLUMNS][32];
    float d[COLUMNS];
} wide_super_tile;

typedef void cl_form_fn(cl_unpack_fn *unpack, float unit, const cl_patch *patch);

#define DECLARE_FORM(name, kind)                                                                   \
    cl_pack_activations_fn cl_pack_##name##_avx2;                                                  \
    cl_form_fn cl_multiply_##name##_avx2, cl_multiply_##name##_avx512;                             \
    enum { name##_tile_bytes = sizeof(kind##_tile) }

DECLARE_FORM(narrow_small, narrow_small); // codes of -16 to 16
DECLARE_FORM(wide_small, wide_small);
DECLARE_FORM(run32_minimums, narrow_super); // 0 to 16
DECLARE_FORM(run16_minimums, narrow_super); // 0 to 32
DECLARE_FORM(run16, narrow_super);          // -32 to 32
DECLARE_FORM(run8, narrow_super);           // -64 to 64
DECLARE_FORM(wide_super, wide_super);

// Unpacks one block of eight rows into half `half` of a panel's block.
typedef void half_fn(const void *block, size_t stride, void *panel, int half);

INLINE void unpack_halves(half_fn *unpack, size_t block_bytes, size_t panel_bytes, const char *rows,
                          size_t stride, int64_t first, int64_t blocks, char *panel) {
    for (int half = 0; half < HALVES; half++, rows += TILE_ROWS * stride)
        for (int64_t b = 0; b < blocks; b++)
            unpack(rows + (first + b) * block_bytes, stride, panel + b * panel_bytes, half);
}

// Defines cl_<unpack>_<tier> from a half_fn that reads `block`s and writes `panel`s.
#define UNPACKER(unpack, tier, block, panel)                                                       \
    void cl_##unpack##_##tier(const char *rows, size_t stride, int64_t first, int64_t blocks,      \
                              void *target) {                                                      \
        unpack_halves(unpack, sizeof(block), sizeof(panel), rows, stride, first, blocks, target);  \
    }

#define PANEL_KERNEL(name, unpack, block, panel, form, unit)                                       \
    UNPACKER(unpack, avx2, block, panel)                                                           \
    void name(const cl_patch *patch) {                                                             \
        cl_multiply_##form##_avx2(cl_##unpack##_avx2, unit, patch);                                \
    }

#define FORM_FIELDS(form)                                                                          \
    .rows = PANEL_ROWS, .columns = COLUMNS, .activation_block_bytes = form##_tile_bytes,           \
    .pack_activations = cl_pack_##form##_avx2

// The kernel and the record of a type, from its unpack_<type>.
#define PANELS(type, kind, form, unit)                                                             \
    PANEL_KERNEL(cl_matmul_##type##_avx2, unpack_##type, cl_block_##type, kind##_panel, form,      \
                 unit)                                                                             \
    const cl_panels cl_panels_##type##_avx2 = {FORM_FIELDS(form), CL_PLAIN(cl_matmul_##type##_avx2)}

// The same for a type that has a <type>_tile and an unpack_<type>_tile too.
#define TILED_PANELS(type, kind, form)                                                             \
    PANEL_KERNEL(cl_matmul_##type##_avx2, unpack_##type, cl_block_##type, kind##_panel, form, 1)   \
    PANEL_KERNEL(cl_gemm_##type##_avx2, unpack_##type##_tile, type##_tile, kind##_panel, form, 1)  \
    const cl_panels cl_panels_##type##_avx2 = {                                                    \
        FORM_FIELDS(form), CL_PLAIN(cl_matmul_##type##_avx2), CL_TILED(cl_gemm_##type##_avx2)}

// The values of the 32 four-bit codes of eight rows.
INLINE void look_up_lanes(__m256i table, const uint8_t *codes, size_t stride, __m256i values[8]) {
    __m256i lanes[4];
    gather_lanes(codes, stride, lanes);
    UNROLL
    for (int i = 0; i < 8; i++)
        values[i] = _mm256_shuffle_epi8(table, bit_field(lanes[i % 4], 4 * (i / 4), 4, 0));
}

// A wide form pairs elements 0 and 2 of each four, and then 1 and 3, which takes only shifts.
INLINE void store_words(__m256i codes[][HALVES], int half, __m256i bytes) {
    codes[0][half] = _mm256_srai_epi16(_mm256_slli_epi16(bytes, 8), 8);
    codes[1][half] = _mm256_srai_epi16(bytes, 8);
}

// A block of each of eight rows, for the types that are easier to decode row by row.
typedef struct {
    __m256i codes[8];
    __m256i scales; // a word for each 16 elements
} decoded_row;

INLINE void store_rows(const decoded_row rows[TILE_ROWS], __m128i d, narrow_super_panel *panel,
                       int half) {
    panel->d[half] = _mm256_cvtph_ps(d);
    for (int i = 0; i < 64; i += 4) {
        __m256i lanes[4];
        gather_lanes((const uint8_t *)rows->codes + 4 * i, sizeof *rows, lanes);
        UNROLL
        for (int j = 0; j < 4; j++)
            panel->codes[i + j][half] = lanes[j];
    }
    __m256i pairs[8];
    gather_lanes(&rows->scales, sizeof *rows, pairs);
    gather_lanes((const uint8_t *)&rows->scales + 16, sizeof *rows, pairs + 4);
    UNROLL
    for (int i = 0; i < 8; i++) {
        const __m256i pair = pairs[i];
        panel->scales[2 * i][half] = _mm256_blend_epi16(pair, _mm256_slli_epi32(pair, 16), 0xAA);
        panel->scales[2 * i + 1][half] =
            _mm256_blend_epi16(_mm256_srli_epi32(pair, 16), pair, 0xAA);
    }
}
