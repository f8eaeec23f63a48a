// iq2_xxs, iq2_xs and iq3_xxs weights: magnitudes from a grid, with separate signs.
//
// Grid entries are fetched with broadcast loads and blends, which beat a gather. The signs of a
// whole block are decoded at once, with no table in memory.
#include "forms.h"
#include "super_blocks.h"
#include "tables.h"

typedef struct {
    // One byte of signs for each eight elements: groups 0 to 3 in both halves of the first vector,
    // groups 4 to 7 in the second.
    __m256i signs[2];
    // Word g of each half is the odd scale, 2s + 1, of that half of group g.
    __m256i scales;
} block_fields;

typedef __m256i magnitudes_fn(const void *block, int group);

// Completes 32 seven-bit codes with the bit that makes their parity even.
INLINE void set_signs(block_fields *fields, __m256i codes) {
    static const int8_t odd[16] = {0,    -128, -128, 0,    -128, 0,    0,    -128,
                                   -128, 0,    0,    -128, 0,    -128, -128, 0};
    const __m256i folded = mask_bytes(_mm256_xor_si256(codes, _mm256_srli_epi16(codes, 4)), 0x0F);
    const __m256i signs = _mm256_or_si256(codes, _mm256_shuffle_epi8(repeat16(odd), folded));
    fields->signs[0] = _mm256_permute2x128_si256(signs, signs, 0x00);
    fields->signs[1] = _mm256_permute2x128_si256(signs, signs, 0x11);
}

// Negates the bytes whose sign bit is set. Adding 127 to the isolated bit gives a negative byte if
// it is set and a positive one if not.
INLINE __m256i apply_signs(__m256i bytes, const block_fields *fields, int group) {
    const int64_t each = 0x0101010101010101, first = 4 * (group % 4);
    const __m256i sources = _mm256_setr_epi64x(each * first, each * (first + 1), each * (first + 2),
                                               each * (first + 3));
    const __m256i bits = _mm256_and_si256(_mm256_shuffle_epi8(fields->signs[group / 4], sources),
                                          _mm256_set1_epi64x((int64_t)0x8040201008040201));
    return _mm256_sign_epi8(bytes, _mm256_add_epi8(bits, _mm256_set1_epi8(127)));
}

// From one 32-bit word for each group: four sign codes, then the scale.
INLINE block_fields unpack_words(__m256i words) {
    // Spread 28 bits to 14 in each 16-bit word, then to 7 in each byte.
    const __m256i pairs = _mm256_blend_epi16(words, _mm256_slli_epi32(words, 2), 0xAA);
    const __m256i codes = _mm256_or_si256(
        _mm256_and_si256(pairs, _mm256_set1_epi16(0x007F)),
        _mm256_and_si256(_mm256_add_epi16(pairs, pairs), _mm256_set1_epi16(0x7F00)));
    const __m256i scales = _mm256_or_si256(_mm256_srli_epi32(words, 27), _mm256_set1_epi32(1));
    block_fields fields = {.scales =
                               _mm256_permute4x64_epi64(_mm256_packs_epi32(scales, scales), 0x88)};
    set_signs(&fields, codes);
    return fields;
}

INLINE block_fields iq2_xxs_fields(const cl_block_iq2_xxs *w) {
    const __m256 words = _mm256_shuffle_ps(_mm256_castsi256_ps(load32(w->groups)),
                                           _mm256_castsi256_ps(load32(w->groups + 4)), 0xDD);
    return unpack_words(_mm256_permute4x64_epi64(_mm256_castps_si256(words), 0xD8));
}

INLINE block_fields iq2_xs_fields(const cl_block_iq2_xs *w) {
    const __m256i codes = _mm256_packus_epi16(_mm256_srli_epi16(load32(w->qs), 9),
                                              _mm256_srli_epi16(load32(w->qs + 16), 9));
    const __m256i bytes = _mm256_unpacklo_epi8(repeat8(w->scales), _mm256_setzero_si256());
    const __m256i doubled = _mm256_srlv_epi32(_mm256_add_epi16(bytes, bytes),
                                              _mm256_setr_epi32(0, 0, 0, 0, 4, 4, 4, 4));
    block_fields fields = {.scales =
                               _mm256_or_si256(_mm256_and_si256(doubled, _mm256_set1_epi16(30)),
                                               _mm256_set1_epi16(1))};
    set_signs(&fields, _mm256_permute4x64_epi64(codes, 0xD8));
    return fields;
}

INLINE block_fields iq3_xxs_fields(const cl_block_iq3_xxs *w) {
    return unpack_words(load32(w->signs_and_scale));
}

// Quarter i of the result comes from argument i.
INLINE __m256i join_quarters(__m256i a, __m256i b, __m256i c, __m256i d) {
    return _mm256_blend_epi32(_mm256_blend_epi32(a, b, 0x0C), _mm256_blend_epi32(c, d, 0xC0), 0xF0);
}

INLINE __m256i iq2_xxs_magnitudes(const void *block, int group) {
    const uint8_t *index = ((const cl_block_iq2_xxs *)block)->groups[group].grid;
    const uint64_t *grid = cl_iq2_xxs_grid;
    return join_quarters(repeat8(grid + index[0]), repeat8(grid + index[1]),
                         repeat8(grid + index[2]), repeat8(grid + index[3]));
}

INLINE __m256i iq2_xs_magnitudes(const void *block, int group) {
    const uint16_t *index = ((const cl_block_iq2_xs *)block)->qs + 4 * group;
    const uint64_t *grid = cl_iq2_xs_grid;
    return join_quarters(repeat8(grid + index[0] % 512), repeat8(grid + index[1] % 512),
                         repeat8(grid + index[2] % 512), repeat8(grid + index[3] % 512));
}

INLINE __m256i iq3_xxs_pair(const uint8_t *index) {
    return _mm256_blend_epi32(repeat4(cl_iq3_xxs_grid + index[0]),
                              repeat4(cl_iq3_xxs_grid + index[1]), 0xAA);
}

INLINE __m256i iq3_xxs_magnitudes(const void *block, int group) {
    const uint8_t *index = ((const cl_block_iq3_xxs *)block)->grid + 8 * group;
    return join_quarters(iq3_xxs_pair(index), iq3_xxs_pair(index + 2), iq3_xxs_pair(index + 4),
                         iq3_xxs_pair(index + 6));
}

INLINE __m256i block_sums(const void *block, block_fields fields, magnitudes_fn *magnitudes,
                          const cl_block_q8_K *a) {
    __m256i sums = _mm256_setzero_si256();
    UNROLL
    for (int g = 0; g < 8; g++) {
        const __m256i products =
            _mm256_maddubs_epi16(magnitudes(block, g), apply_signs(load_group(a, g), &fields, g));
        sums = add_scaled(sums, products, spread_word(fields.scales, g));
    }
    return sums;
}

INLINE __m256i iq2_xxs_sums(const void *block, const cl_block_q8_K *a) {
    return block_sums(block, iq2_xxs_fields(block), iq2_xxs_magnitudes, a);
}

INLINE __m256i iq2_xs_sums(const void *block, const cl_block_q8_K *a) {
    return block_sums(block, iq2_xs_fields(block), iq2_xs_magnitudes, a);
}

INLINE __m256i iq3_xxs_sums(const void *block, const cl_block_q8_K *a) {
    return block_sums(block, iq3_xxs_fields(block), iq3_xxs_magnitudes, a);
}

float cl_dot_iq2_xxs_avx2(const void *weights, const void *activations, int64_t n) {
    const super_format format = {sizeof(cl_block_iq2_xxs), 0, iq2_xxs_sums};
    return dot_super_blocks(format, weights, activations, n) * 0.125f + 0.0f;
}

float cl_dot_iq2_xs_avx2(const void *weights, const void *activations, int64_t n) {
    const super_format format = {sizeof(cl_block_iq2_xs), 0, iq2_xs_sums};
    return dot_super_blocks(format, weights, activations, n) * 0.125f + 0.0f;
}

float cl_dot_iq3_xxs_avx2(const void *weights, const void *activations, int64_t n) {
    const super_format format = {sizeof(cl_block_iq3_xxs), 0, iq3_xxs_sums};
    return dot_super_blocks(format, weights, activations, n) * 0.25f + 0.0f;
}

// `unit` is the block's scale times a power of two. Times an odd scale it is still exact.
INLINE void store_block(float *values, const void *block, block_fields fields,
                        magnitudes_fn *magnitudes, float unit) {
    int16_t scales[16];
    store32(scales, fields.scales);
    UNROLL
    for (int g = 0; g < 8; g++)
        store_scaled(values + 32 * g, apply_signs(magnitudes(block, g), &fields, g),
                     unit * scales[g], unit * scales[8 + g]);
}

void cl_dequantize_iq2_xxs_avx2(const void *blocks, float *values, int64_t n) {
    const cl_block_iq2_xxs *w = blocks;
    for (; n > 0; n -= CL_SUPER_BLOCK, w++, values += CL_SUPER_BLOCK)
        store_block(values, w, iq2_xxs_fields(w), iq2_xxs_magnitudes, half_to_float(w->d) * 0.125f);
}

void cl_dequantize_iq2_xs_avx2(const void *blocks, float *values, int64_t n) {
    const cl_block_iq2_xs *w = blocks;
    for (; n > 0; n -= CL_SUPER_BLOCK, w++, values += CL_SUPER_BLOCK)
        store_block(values, w, iq2_xs_fields(w), iq2_xs_magnitudes, half_to_float(w->d) * 0.125f);
}

void cl_dequantize_iq3_xxs_avx2(const void *blocks, float *values, int64_t n) {
    const cl_block_iq3_xxs *w = blocks;
    for (; n > 0; n -= CL_SUPER_BLOCK, w++, values += CL_SUPER_BLOCK)
        store_block(values, w, iq3_xxs_fields(w), iq3_xxs_magnitudes, half_to_float(w->d) * 0.25f);
}

INLINE void decode_row(decoded_row *row, const void *block, block_fields fields,
                       magnitudes_fn *magnitudes) {
    UNROLL
    for (int g = 0; g < 8; g++)
        row->codes[g] = _mm256_add_epi8(apply_signs(magnitudes(block, g), &fields, g),
                                        _mm256_set1_epi8(RUN8_BIAS));
    const __m256i quarters = _mm256_permute4x64_epi64(fields.scales, 0xD8);
    row->scales = _mm256_unpacklo_epi16(quarters, _mm256_srli_si256(quarters, 8));
}

// All three blocks start with their d.
#define GRID_PANELS(type, unit)                                                                    \
    INLINE void unpack_##type(const void *block, size_t stride, void *panel, int half) {           \
        decoded_row rows[TILE_ROWS];                                                               \
        for (int row = 0; row < TILE_ROWS; row++) {                                                \
            const void *w = row_at(block, stride, row);                                            \
            decode_row(rows + row, w, type##_fields(w), type##_magnitudes);                        \
        }                                                                                          \
        store_rows(rows, gather_halves(block, stride), panel, half);                               \
    }                                                                                              \
    PANELS(type, narrow_super, run8, unit)

GRID_PANELS(iq2_xxs, 0.125f);
GRID_PANELS(iq2_xs, 0.125f);
GRID_PANELS(iq3_xxs, 0.25f);
