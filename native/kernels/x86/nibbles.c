// q4_0, iq4_nl and mxfp4: 32 four-bit codes and one scale to a block.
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
