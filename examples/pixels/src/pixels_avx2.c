#include "pixels.h"

#include <immintrin.h>

void grey_avx2(uint8_t *grey, const uint8_t *rgb, size_t n) {
    // Each half holds four pixels: the lower one from byte 0, and the upper one from byte 4.
    const __m256i starts = _mm256_setr_epi32(0, 3, 6, 9, 4, 7, 10, 13);
    const __m256i red_green = _mm256_add_epi32(_mm256_mullo_epi32(starts, _mm256_set1_epi32(65537)),
                                               _mm256_set1_epi32(0x80018000));
    const __m256i blue = _mm256_add_epi32(starts, _mm256_set1_epi32(0x80808002));
    size_t i = 0;
    for (; i + 8 <= n; i += 8) {
        __m256i bytes = _mm256_loadu2_m128i((void *)(rgb + 3 * i + 8), (void *)(rgb + 3 * i));
        __m256i sums = _mm256_add_epi32(
            _mm256_madd_epi16(_mm256_shuffle_epi8(bytes, red_green),
                              _mm256_set1_epi32(77 | 150 << 16)),
            _mm256_madd_epi16(_mm256_shuffle_epi8(bytes, blue), _mm256_set1_epi32(29)));
        sums = _mm256_srli_epi32(_mm256_add_epi32(sums, _mm256_set1_epi32(128)), 8);
        __m128i words =
            _mm_packus_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
        _mm_storeu_si64(grey + i, _mm_packus_epi16(words, words));
    }
    grey_c(grey + i, rgb + 3 * i, n - i);
}

uint64_t difference_avx2(const uint8_t *a, const uint8_t *b, size_t n) {
    __m256i sums = _mm256_setzero_si256();
    size_t i = 0;
    for (; i + 32 <= n; i += 32) {
        __m256i x = _mm256_loadu_si256((void *)(a + i)), y = _mm256_loadu_si256((void *)(b + i));
        sums = _mm256_add_epi64(sums, _mm256_sad_epu8(x, y));
    }
    return sums[0] + sums[1] + sums[2] + sums[3] + difference_c(a + i, b + i, n - i);
}

float energy_avx2(const float *x, size_t n) {
    __m256 sums = _mm256_setzero_ps();
    size_t i = 0;
    for (; i + 8 <= n; i += 8)
        sums = _mm256_fmadd_ps(_mm256_loadu_ps(x + i), _mm256_loadu_ps(x + i), sums);
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(sums), _mm256_extractf128_ps(sums, 1));
    return (half[0] + half[2]) + (half[1] + half[3]) + energy_c(x + i, n - i);
}
