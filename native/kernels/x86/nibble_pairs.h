// Four-bit rows with one activation row. One vector of weights holds two groups of 32 codes, so it
// takes half the work to split its nibbles. The activations are put in that order once for all
// rows.
#pragma once

#include "tables.h"
#include "vectors.h"

enum { MOST_PAIRED = 16384 }; // elements, which are on the stack

// Of 256 elements. Pair i is groups i and i + 4: their first 16 elements, then their last.
typedef struct {
    __m256i codes[4][2];
    __m256i magnitudes[4][2];
    __m256i offsets; // of each group: the bias of the weights' codes times its sum
    __m256 d;
} paired_activations;

INLINE bool is_worth_pairing(int64_t k, int64_t m) {
    return k <= MOST_PAIRED && m >= 4;
}

INLINE __m256i load_halves(const void *first, size_t apart) {
    return _mm256_loadu2_m128i((const void *)((const char *)first + apart), first);
}

// The groups are `step` bytes apart.
INLINE void pair_codes(const int8_t *codes, size_t step, int bias, paired_activations *paired) {
    __m256i sums[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        sums[i] = _mm256_setzero_si256();
        UNROLL
        for (int j = 0; j < 2; j++) {
            const __m256i both = load_halves(codes + i * step + 16 * j, 4 * step);
            paired->codes[i][j] = both;
            paired->magnitudes[i][j] = _mm256_abs_epi8(both);
            sums[i] = _mm256_add_epi32(
                sums[i], widen_pairs(_mm256_maddubs_epi16(_mm256_set1_epi8((char)bias), both)));
        }
    }
    paired->offsets = merge_four(merge_two(sums[0], sums[1]), merge_two(sums[2], sums[3]));
}

INLINE void load_pair(const uint8_t *first, size_t apart, __m256i codes[2]) {
    const __m256i bytes = load_halves(first, apart);
    codes[0] = bit_field(bytes, 0, 4, 0);
    codes[1] = bit_field(bytes, 4, 4, 0);
}

// Each half has four lanes that add up to the products of its group, times its `scales`.
INLINE __m256i iq4_pair_sums(const uint8_t *first, size_t apart, const paired_activations *a,
                             int pair, __m256i scales) {
    __m256i parts[2];
    load_pair(first, apart, parts);
    UNROLL
    for (int j = 0; j < 2; j++) {
        const __m256i values = _mm256_shuffle_epi8(repeat16(cl_iq4_values), parts[j]);
        const __m256i products = _mm256_maddubs_epi16(a->magnitudes[pair][j],
                                                      _mm256_sign_epi8(values, a->codes[pair][j]));
        parts[j] = _mm256_madd_epi16(products, scales);
    }
    return settle(_mm256_add_epi32(parts[0], parts[1]));
}
