// q4_0, iq4_nl and mxfp4: 32 four-bit codes and one scale to a block.
#include "forms.h"
#include "nibble_pairs.h"
#include "small_blocks.h"
#include "tables.h"

// Blocks are 18 bytes apart, so a load 32 * i bytes on has the scales of blocks 2i and 2i + 1 in
// 32-bit word i of its two halves.
INLINE __m256 eight_f16_scales(const void *blocks) {
    const uint8_t *bytes = blocks;
    const __m256i first = _mm256_blend_epi32(load32(bytes), load32(bytes + 32), 0x22);
    const __m256i last = _mm256_blend_epi32(load32(bytes + 64), load32(bytes + 96), 0x88);
    const __m256i all = _mm256_blend_epi32(first, last, 0xCC);
    return _mm256_cvtph_ps(
        _mm_blend_epi16(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1), 0xAA));
}

// 2^(e - 128), which is subnormal for e < 2.
INLINE __m256 exponents_to_scales(__m256i e) {
    const __m256i normal = _mm256_slli_epi32(_mm256_sub_epi32(e, _mm256_set1_epi32(1)), 23);
    const __m256i subnormal = _mm256_slli_epi32(_mm256_add_epi32(e, _mm256_set1_epi32(1)), 21);
    // The two lines cross between e = 1 and e = 2.
    return _mm256_castsi256_ps(_mm256_max_epi32(normal, subnormal));
}

INLINE float mxfp4_scale(const void *block) {
    const __m256i e = _mm256_set1_epi32(((const cl_block_mxfp4 *)block)->e);
    return _mm256_cvtss_f32(exponents_to_scales(e));
}

// Blocks are 17 bytes apart: each load puts one exponent in byte 4i of a half, and the next in
// byte 4i + 1 of the other half.
INLINE __m256 eight_mxfp4_scales(const void *blocks) {
    const uint8_t *bytes = blocks;
    const __m256i first = _mm256_blend_epi32(load32(bytes), load32(bytes + 30), 0x22);
    const __m256i last = _mm256_blend_epi32(load32(bytes + 60), load32(bytes + 90), 0x88);
    const __m256i all = _mm256_blend_epi32(first, last, 0xCC);
    const __m256i even_then_odd = _mm256_srlv_epi32(all, _mm256_setr_epi32(0, 0, 0, 0, 8, 8, 8, 8));
    const __m256i e = _mm256_and_si256(even_then_odd, _mm256_set1_epi32(0xFF));
    return exponents_to_scales(
        _mm256_permutevar8x32_epi32(e, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

INLINE __m256i look_up(const int8_t table[16], const uint8_t *codes) {
    return _mm256_shuffle_epi8(repeat16(table), load_nibbles(codes));
}

INLINE __m256i q4_0_products(const void *block, __m256i activations) {
    const __m256i codes = load_nibbles(((const cl_block_q4_0 *)block)->qs);
    activations = settle(activations);
    return _mm256_sub_epi16(_mm256_maddubs_epi16(codes, activations),
                            _mm256_maddubs_epi16(_mm256_set1_epi8(8), activations));
}

INLINE __m256i iq4_nl_products(const void *block, __m256i activations) {
    return signed_products(look_up(cl_iq4_values, ((const cl_block_iq4_nl *)block)->qs),
                           activations);
}

INLINE __m256i mxfp4_products(const void *block, __m256i activations) {
    return signed_products(look_up(cl_mxfp4_values, ((const cl_block_mxfp4 *)block)->qs),
                           activations);
}

float cl_dot_q4_0_avx2(const void *weights, const void *activations, int64_t n) {
    const small_format format = {sizeof(cl_block_q4_0), q4_0_products, true, leading_scale,
                                 eight_f16_scales};
    return dot_small_blocks(format, weights, activations, n);
}

float cl_dot_iq4_nl_avx2(const void *weights, const void *activations, int64_t n) {
    const small_format format = {sizeof(cl_block_iq4_nl), iq4_nl_products, false, leading_scale,
                                 eight_f16_scales};
    return dot_small_blocks(format, weights, activations, n);
}

float cl_dot_mxfp4_avx2(const void *weights, const void *activations, int64_t n) {
    const small_format format = {sizeof(cl_block_mxfp4), mxfp4_products, true, mxfp4_scale,
                                 eight_mxfp4_scales};
    return dot_small_blocks(format, weights, activations, n);
}

// The integer sums of eight blocks. Eight products of a biased code fit in a word.
INLINE __m256i narrow_sums(const uint8_t *codes, size_t step, const __m256i *table,
                           const paired_activations *a) {
    __m256i sums[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        __m256i values[2];
        load_pair(codes + i * step, 4 * step, values);
        UNROLL
        for (int j = 0; j < 2 && table; j++)
            values[j] = _mm256_shuffle_epi8(*table, values[j]);
        sums[i] = settle(_mm256_add_epi16(_mm256_maddubs_epi16(values[0], a->codes[i][0]),
                                          _mm256_maddubs_epi16(values[1], a->codes[i][1])));
    }
    const __m256i ab = _mm256_add_epi16(_mm256_blend_epi32(sums[0], sums[1], 0xCC),
                                        _mm256_alignr_epi8(sums[1], sums[0], 8));
    const __m256i cd = _mm256_add_epi16(_mm256_blend_epi32(sums[2], sums[3], 0xCC),
                                        _mm256_alignr_epi8(sums[3], sums[2], 8));
    return _mm256_sub_epi32(merge_four(widen_pairs(ab), widen_pairs(cd)), a->offsets);
}

INLINE __m256 add_eight(__m256 sums, __m256i totals, __m256 d, const paired_activations *a) {
    return _mm256_fmadd_ps(_mm256_mul_ps(d, a->d), _mm256_cvtepi32_ps(totals), sums);
}

INLINE __m256 add_q4_0(__m256 sums, const uint8_t *w, const paired_activations *a) {
    const __m256i totals = narrow_sums(w + sizeof(cl_half), sizeof(cl_block_q4_0), NULL, a);
    return add_eight(sums, totals, eight_f16_scales(w), a);
}

enum { MXFP4_BIAS = 12 };

INLINE __m256 add_mxfp4(__m256 sums, const uint8_t *w, const paired_activations *a) {
    const __m256i biased = _mm256_add_epi8(repeat16(cl_mxfp4_values), _mm256_set1_epi8(MXFP4_BIAS));
    const __m256i totals = narrow_sums(w + 1, sizeof(cl_block_mxfp4), &biased, a);
    return add_eight(sums, totals, eight_mxfp4_scales(w), a);
}

INLINE __m256 add_iq4_nl(__m256 sums, const uint8_t *w, const paired_activations *a) {
    const size_t step = sizeof(cl_block_iq4_nl);
    __m256i parts[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        parts[i] =
            iq4_pair_sums(w + sizeof(cl_half) + i * step, 4 * step, a, i, _mm256_set1_epi16(1));
    const __m256i totals = merge_four(merge_two(parts[0], parts[1]), merge_two(parts[2], parts[3]));
    return add_eight(sums, totals, eight_f16_scales(w), a);
}

INLINE void pair_blocks(const cl_block_q8_0 blocks[8], int bias, paired_activations *paired) {
    pair_codes(blocks->qs, sizeof *blocks, bias, paired);
    paired->d = eight_q8_0_scales(blocks);
}

typedef __m256 add_eight_fn(__m256 sums, const uint8_t *blocks, const paired_activations *a);

INLINE void matvec(add_eight_fn *add, cl_dot_fn *dot, size_t block_bytes, int bias,
                   const uint8_t *w, size_t stride, const cl_block_q8_0 *a, int64_t k, int64_t m,
                   float *output) {
    if (!is_worth_pairing(k, m)) {
        for (; m > 0; m--, w += stride)
            *output++ = dot(w, a, k);
        return;
    }
    paired_activations paired[MOST_PAIRED / CL_SUPER_BLOCK];
    const int64_t whole = k / CL_SUPER_BLOCK;
    const size_t rest = (size_t)k % CL_SUPER_BLOCK / CL_BLOCK;
    for (int64_t i = 0; i < whole; i++)
        pair_blocks(a + 8 * i, bias, paired + i);
    cl_block_q8_0 padded[8] = {0}; // holds the last activations, and then each row's last weights
    if (rest) {
        pair_blocks(memcpy(padded, a + 8 * whole, rest * sizeof *a), bias, paired + whole);
        memset(padded, 0, sizeof padded);
    }
    for (; m > 0; m--, w += stride) {
        __m256 sums = _mm256_setzero_ps();
        const uint8_t *blocks = w;
        for (int64_t i = 0; i < whole; i++, blocks += 8 * block_bytes) {
            fetch_ahead(blocks, 8 * block_bytes);
            sums = add(sums, blocks, paired + i);
        }
        if (rest)
            sums = add(sums, memcpy(padded, blocks, rest * block_bytes), paired + whole);
        *output++ = fold8(sums);
    }
}

#define MATVEC(type, bias)                                                                         \
    void cl_matvec_##type##_avx2(const void *weights, size_t stride, const void *activations,      \
                                 int64_t k, int64_t m, float *output) {                            \
        matvec(add_##type, cl_dot_##type##_avx2, sizeof(cl_block_##type), bias, weights, stride,   \
               activations, k, m, output);                                                         \
    }

MATVEC(q4_0, 8)
MATVEC(mxfp4, MXFP4_BIAS)
MATVEC(iq4_nl, 0)

void cl_dequantize_q4_0_avx2(const void *blocks, float *values, int64_t n) {
    for (const cl_block_q4_0 *w = blocks; n > 0; n -= CL_BLOCK, w++, values += CL_BLOCK) {
        const float d = half_to_float(w->d);
        store_scaled(values, _mm256_sub_epi8(load_nibbles(w->qs), _mm256_set1_epi8(8)), d, d);
    }
}

void cl_dequantize_iq4_nl_avx2(const void *blocks, float *values, int64_t n) {
    for (const cl_block_iq4_nl *w = blocks; n > 0; n -= CL_BLOCK, w++, values += CL_BLOCK) {
        const float d = half_to_float(w->d);
        store_scaled(values, look_up(cl_iq4_values, w->qs), d, d);
    }
}

void cl_dequantize_mxfp4_avx2(const void *blocks, float *values, int64_t n) {
    for (const cl_block_mxfp4 *w = blocks; n > 0; n -= CL_BLOCK, w++, values += CL_BLOCK) {
        const float d = mxfp4_scale(w);
        store_scaled(values, look_up(cl_mxfp4_values, w->qs), d, d);
    }
}

INLINE void unpack_narrow(__m256i table, const uint8_t *codes, size_t stride, __m256 d,
                          narrow_small_panel *panel, int half) {
    __m256i values[8];
    look_up_lanes(_mm256_add_epi8(table, _mm256_set1_epi8(SMALL_BIAS)), codes, stride, values);
    panel->d[half] = d;
    UNROLL
    for (int i = 0; i < 8; i++)
        panel->codes[i][half] = values[i];
}

INLINE void unpack_q4_0(const void *block, size_t stride, void *panel, int half) {
    static const int8_t values[16] = {-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7};
    const cl_block_q4_0 *w = block;
    const __m256 d = _mm256_cvtph_ps(gather_halves(&w->d, stride));
    unpack_narrow(repeat16(values), w->qs, stride, d, panel, half);
}

INLINE void unpack_mxfp4(const void *block, size_t stride, void *panel, int half) {
    __m256i lanes[4];
    gather_lanes(block, stride, lanes);
    const __m256 d = exponents_to_scales(_mm256_and_si256(lanes[0], _mm256_set1_epi32(0xFF)));
    const cl_block_mxfp4 *w = block;
    unpack_narrow(repeat16(cl_mxfp4_values), w->qs, stride, d, panel, half);
}

INLINE void unpack_iq4_nl(const void *block, size_t stride, void *target, int half) {
    const cl_block_iq4_nl *w = block;
    wide_small_panel *panel = target;
    __m256i values[8];
    look_up_lanes(repeat16(cl_iq4_values), w->qs, stride, values);
    panel->d[half] = _mm256_cvtph_ps(gather_halves(&w->d, stride));
    UNROLL
    for (int i = 0; i < 8; i++)
        store_words(panel->codes + 2 * i, half, values[i]);
}

PANELS(q4_0, narrow_small, narrow_small, 1);
PANELS(mxfp4, narrow_small, narrow_small, 1);
PANELS(iq4_nl, wide_small, wide_small, 1);
