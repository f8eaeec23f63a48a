// Loads, stores and sums that the AVX2 kernels share. A "half" is 128 bits of a vector.
#pragma once

#include <immintrin.h>
#include <string.h>

#include "avx2.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

enum { FETCH_DISTANCE = 2048 }; // bytes

INLINE __m128i load16(const void *source) {
    return _mm_loadu_si128((const __m128i_u *)source);
}

INLINE __m256i load32(const void *source) {
    return _mm256_loadu_si256((const __m256i_u *)source);
}

INLINE void store32(void *target, __m256i bytes) {
    _mm256_storeu_si256((__m256i_u *)target, bytes);
}

// repeatN fills a vector with copies of N bytes.
INLINE __m256i repeat4(const void *source) {
    int32_t word;
    memcpy(&word, source, sizeof word);
    return _mm256_set1_epi32(word);
}

INLINE __m256i repeat8(const void *source) {
    int64_t word;
    memcpy(&word, source, sizeof word);
    return _mm256_set1_epi64x(word);
}

INLINE __m256i repeat16(const void *source) {
    return _mm256_broadcastsi128_si256(load16(source));
}

// Has the value made here, in a register. GCC would otherwise reorder an unrolled loop, and so
// spill products or repeat loads. Clang allocates registers better without it.
#ifdef __clang__
#define KEEP_IN_REGISTER(value) (void)(value)
#else
#define KEEP_IN_REGISTER(value) __asm__("" : "+v"(value))
#endif

INLINE __m256i settle(__m256i sum) {
    KEEP_IN_REGISTER(sum);
    return sum;
}

INLINE __m256 settle_floats(__m256 values) {
    KEEP_IN_REGISTER(values);
    return values;
}

INLINE void keep_in_memory(const void *values) {
    __asm__ volatile("" ::"r"(values) : "memory");
}

// Makes the compiler load values again, where it would keep more of them than there are registers.
INLINE void forget_loads(void) {
    __asm__ volatile("" ::: "memory");
}

// The hardware's own prefetcher stops at each page, and leaves a kernel waiting for memory. A
// prefetch past the end of the weights is harmless.
INLINE void fetch_ahead(const void *weights, size_t bytes) {
    UNROLL
    for (size_t at = 0; at < bytes; at += 64)
        __builtin_prefetch((const void *)((uintptr_t)weights + FETCH_DISTANCE + at));
}

INLINE float half_to_float(cl_half bits) {
    return _mm_cvtss_f32(_mm_cvtph_ps(_mm_set1_epi16((short)bits)));
}

INLINE __m256 load_f16(const cl_half *source) {
    return _mm256_cvtph_ps(load16(source));
}

INLINE __m256i mask_bytes(__m256i bytes, int mask) {
    return _mm256_and_si256(bytes, _mm256_set1_epi8((char)mask));
}

// Bits [from, from + width) of each byte, moved to start at bit `to`.
INLINE __m256i bit_field(__m256i bytes, int from, int width, int to) {
    if (from == to)
        return mask_bytes(bytes, ((1 << width) - 1) << to);
    const __m256i moved =
        from > to ? _mm256_srli_epi16(bytes, from - to) : _mm256_slli_epi16(bytes, to - from);
    return mask_bytes(moved, ((1 << width) - 1) << to);
}

// The 32 codes of 16 bytes, in element order: the low nibbles, then the high ones.
INLINE __m256i load_nibbles(const uint8_t *source) {
    const __m256i shifts = _mm256_setr_epi32(0, 0, 0, 0, 4, 4, 4, 4);
    return mask_bytes(_mm256_srlv_epi32(repeat16(source), shifts), 0x0F);
}

// Word i of the result is word numbers[i] of the same half. Constant numbers make it one shuffle.
INLINE __m256i choose_words(__m256i words, __m256i numbers) {
    const __m256i first_bytes = _mm256_mullo_epi16(numbers, _mm256_set1_epi16(0x0202));
    return _mm256_shuffle_epi8(words, _mm256_add_epi16(first_bytes, _mm256_set1_epi16(0x0100)));
}

// The same for bytes, which are widened to words without sign.
INLINE __m256i choose_bytes(__m256i bytes, __m256i numbers) {
    return _mm256_shuffle_epi8(bytes, _mm256_or_si256(numbers, _mm256_set1_epi16(INT16_MIN)));
}

INLINE __m256i spread_word(__m256i words, int word) {
    return choose_words(words, _mm256_set1_epi16((short)word));
}

INLINE __m256i spread_byte(__m256i bytes, int byte) {
    return choose_bytes(bytes, _mm256_set1_epi16((short)byte));
}

// Products of signed bytes, summed in pairs. A weight of -128 is safe, an activation is not.
INLINE __m256i signed_products(__m256i weights, __m256i activations) {
    return _mm256_maddubs_epi16(_mm256_abs_epi8(weights), _mm256_sign_epi8(activations, weights));
}

INLINE __m256i widen_pairs(__m256i words) {
    return _mm256_madd_epi16(words, _mm256_set1_epi16(1));
}

// sums + words * scales, with neighbouring products added.
INLINE __m256i add_scaled(__m256i sums, __m256i words, __m256i scales) {
    return settle(_mm256_add_epi32(sums, _mm256_madd_epi16(words, scales)));
}

// The three steps that turn eight vectors into one vector of their eight totals. Each is cheaper
// than vphaddd. In each half, the first gives (a, a, b, b) and the second (a, b, c, d).
INLINE __m256i merge_two(__m256i a, __m256i b) {
    return _mm256_add_epi32(_mm256_blend_epi32(a, b, 0xCC), _mm256_alignr_epi8(b, a, 8));
}

INLINE __m256i merge_four(__m256i ab, __m256i cd) {
    const __m256 x = _mm256_castsi256_ps(ab), y = _mm256_castsi256_ps(cd);
    return _mm256_add_epi32(_mm256_castps_si256(_mm256_shuffle_ps(x, y, 0x88)),
                            _mm256_castps_si256(_mm256_shuffle_ps(x, y, 0xDD)));
}

INLINE __m256i merge_eight(__m256i abcd, __m256i efgh) {
    return _mm256_add_epi32(_mm256_blend_epi32(abcd, efgh, 0xF0),
                            _mm256_permute2x128_si256(abcd, efgh, 0x21));
}

INLINE __m128i add_halves(__m256i sums) {
    return _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
}

// The sum of the lanes, rounded to a float.
INLINE float total(__m256i sums) {
    __m128i sum = add_halves(sums);
    sum = _mm_add_epi32(sum, _mm_unpackhi_epi64(sum, sum));
    return _mm_cvtss_f32(_mm_cvtepi32_ps(_mm_add_epi32(sum, _mm_srli_epi64(sum, 32))));
}

// The fixed tree that ends every float sum. Adding zero turns -0 into +0.
INLINE float fold8(__m256 sums) {
    __m128 sum = _mm_add_ps(_mm256_castps256_ps128(sums), _mm256_extractf128_ps(sums, 1));
    sum = _mm_add_ps(sum, _mm_movehl_ps(sum, sum));
    return _mm_cvtss_f32(_mm_add_ss(sum, _mm_movehdup_ps(sum))) + 0.0f;
}

// The same tree, for sums that are whole vectors. It overwrites them.
INLINE __m256 fold_vectors(__m256 *sums, int count) {
    UNROLL
    for (int width = count / 2; width > 0; width /= 2) {
        UNROLL
        for (int i = 0; i < width; i++)
            sums[i] = _mm256_add_ps(sums[i], sums[i + width]);
    }
    return sums[0];
}

INLINE float fold32(const __m256 sums[4]) {
    return fold8(_mm256_add_ps(_mm256_add_ps(sums[0], sums[2]), _mm256_add_ps(sums[1], sums[3])));
}

INLINE float largest_lane(__m256 values) {
    __m128 top = _mm_max_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    top = _mm_max_ps(top, _mm_movehl_ps(top, top));
    return _mm_cvtss_f32(_mm_max_ss(top, _mm_movehdup_ps(top)));
}

// Signed bytes 8 * part to 8 * part + 7, as floats.
INLINE __m256 bytes_to_floats(__m256i bytes, int part) {
    const __m128i half =
        part < 2 ? _mm256_castsi256_si128(bytes) : _mm256_extracti128_si256(bytes, 1);
    const __m128i low = part % 2 ? _mm_unpackhi_epi64(half, half) : half;
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(low));
}

// Writes 32 signed bytes as floats, 16 with each scale.
INLINE void store_scaled(float *values, __m256i bytes, float first_scale, float second_scale) {
    UNROLL
    for (int part = 0; part < 4; part++) {
        const __m256 scale = _mm256_set1_ps(part < 2 ? first_scale : second_scale);
        _mm256_storeu_ps(values + 8 * part, _mm256_mul_ps(scale, bytes_to_floats(bytes, part)));
    }
}
