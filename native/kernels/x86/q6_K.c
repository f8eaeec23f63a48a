// q6_K weights.
#include "q6_K.h"
#include "super_blocks.h"

INLINE __m256i block_sums(const void *block, const cl_block_q8_K *a) {
    const cl_block_q6_K *w = block;
    const __m256i bytes = repeat16(w->scales);
    // The even scales in the low half and the odd ones in the high half, as a group needs them.
    const __m256i scales =
        _mm256_srai_epi16(_mm256_sllv_epi32(bytes, _mm256_setr_epi32(8, 8, 8, 8, 0, 0, 0, 0)), 8);
    const __m256i in_order = _mm256_cvtepi8_epi16(_mm256_castsi256_si128(bytes));
    const __m256i offsets = _mm256_slli_epi32(_mm256_madd_epi16(in_order, load32(a->bsums)), 5);
    __m256i sums = _mm256_setzero_si256();
    UNROLL
    for (int part = 0; part < 2; part++) {
        __m256i codes[4];
        load_codes(w, part, codes);
        UNROLL
        for (int t = 0; t < 4; t++) {
            const int g = 4 * part + t;
            sums = add_scaled(sums, _mm256_maddubs_epi16(codes[t], load_group(a, g)),
                              spread_word(scales, g));
        }
    }
    return _mm256_sub_epi32(sums, offsets);
}

float cl_dot_q6_K_avx2(const void *weights, const void *activations, int64_t n) {
    const super_format format = {sizeof(cl_block_q6_K), offsetof(cl_block_q6_K, d), block_sums};
    return dot_super_blocks(format, weights, activations, n) + 0.0f;
}

void cl_dequantize_q6_K_avx2(const void *blocks, float *values, int64_t n) {
    for (const cl_block_q6_K *w = blocks; n > 0; n -= CL_SUPER_BLOCK, w++) {
        const float d = half_to_float(w->d);
        for (int part = 0; part < 2; part++) {
            const int8_t *scales = w->scales + 8 * part;
            __m256i codes[4];
            load_codes(w, part, codes);
            UNROLL
            for (int t = 0; t < 4; t++, values += 32)
                store_scaled(values, _mm256_sub_epi8(codes[t], _mm256_set1_epi8(32)),
                             d * scales[2 * t], d * scales[2 * t + 1]);
        }
    }
}
