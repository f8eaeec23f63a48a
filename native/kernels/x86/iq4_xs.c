// iq4_xs weights.
#include "super_blocks.h"
#include "tables.h"

// The eight group scales, -32 to 31, as the words of each half. Multiplying shifts each word by
// its own count, which puts the wanted field at the top.
INLINE __m256i load_scales(const cl_block_iq4_xs *w) {
    static const int16_t low_shifts[8] = {4096, 256, 16, 1, 4096, 256, 16, 1};
    static const int16_t high_shifts[8] = {16384, 4096, 1024, 256, 64, 16, 4, 1};
    const __m256i head = repeat8(w);
    const __m256i low = _mm256_mullo_epi16(
        choose_words(head, _mm256_setr_epi16(2, 2, 2, 2, 3, 3, 3, 3, 2, 2, 2, 2, 3, 3, 3, 3)),
        repeat16(low_shifts));
    const __m256i high = _mm256_mullo_epi16(spread_word(head, 1), repeat16(high_shifts));
    const __m256i scales = _mm256_or_si256(_mm256_srli_epi16(low, 12),
                                           _mm256_slli_epi16(_mm256_srli_epi16(high, 14), 4));
    return _mm256_sub_epi16(scales, _mm256_set1_epi16(32));
}

INLINE __m256i load_values(const cl_block_iq4_xs *w, int group) {
    return _mm256_shuffle_epi8(repeat16(cl_iq4_values), load_nibbles(w->qs + 16 * group));
}

INLINE __m256i block_sums(const void *block, const cl_block_q8_K *a) {
    const cl_block_iq4_xs *w = block;
    const __m256i scales = load_scales(w);
    __m256i products[8], sums = _mm256_setzero_si256();
    UNROLL
    for (int g = 0; g < 8; g++)
        products[g] = settle(signed_products(load_values(w, g), load_group(a, g)));
    UNROLL
    for (int g = 0; g < 8; g++)
        sums = add_scaled(sums, products[g], spread_word(scales, g));
    return sums;
}

float cl_dot_iq4_xs_avx2(const void *weights, const void *activations, int64_t n) {
    const super_format format = {sizeof(cl_block_iq4_xs), 0, block_sums};
    return dot_super_blocks(format, weights, activations, n) + 0.0f;
}

void cl_dequantize_iq4_xs_avx2(const void *blocks, float *values, int64_t n) {
    for (const cl_block_iq4_xs *w = blocks; n > 0; n -= CL_SUPER_BLOCK, w++) {
        int16_t scales[16];
        store32(scales, load_scales(w));
        for (int g = 0; g < 8; g++, values += 32) {
            const float d = half_to_float(w->d) * scales[g];
            store_scaled(values, load_values(w, g), d, d);
        }
    }
}
