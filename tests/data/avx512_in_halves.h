// The AVX-512 intrinsics that the library uses, each done with two AVX2 vectors. With these the
// logic of those tiers runs under QEMU, and so on every machine.
#include <immintrin.h>
#include <stdint.h>

typedef struct __attribute__((aligned(64), may_alias)) {
    __m256i half[2];
} two_ints;

typedef struct __attribute__((aligned(64), may_alias)) {
    __m256 half[2];
} two_floats;

#define __m512i two_ints
#define __m512 two_floats

#define IN_HALVES(type, name, parameters, of_half)                                                 \
    static inline type halves_##name parameters {                                                  \
        type result;                                                                               \
        for (int h = 0; h < 2; h++)                                                                \
            result.half[h] = of_half;                                                              \
        return result;                                                                             \
    }
#define OF_TWO(type, name)                                                                         \
    IN_HALVES(type, name, (type a, type b), _mm256_##name(a.half[h], b.half[h]))
#define OF_THREE(type, name, function)                                                             \
    IN_HALVES(type, name, (type a, type b, type c), function(a.half[h], b.half[h], c.half[h]))

static inline __m256i dpwssd(__m256i sums, __m256i a, __m256i b) {
    return _mm256_add_epi32(sums, _mm256_madd_epi16(a, b));
}

// Even and odd bytes go apart, since vpdpbusd never saturates.
static inline __m256i dpbusd(__m256i sums, __m256i unsigned_bytes, __m256i signed_bytes) {
    sums = dpwssd(sums, _mm256_and_si256(unsigned_bytes, _mm256_set1_epi16(0xFF)),
                  _mm256_srai_epi16(_mm256_slli_epi16(signed_bytes, 8), 8));
    return dpwssd(sums, _mm256_srli_epi16(unsigned_bytes, 8), _mm256_srai_epi16(signed_bytes, 8));
}

#define _mm256_dpbusd_epi32 dpbusd

static inline void *must_be_aligned(const void *address) {
    if ((uintptr_t)address % 64)
        __builtin_trap();
    return (void *)address;
}

OF_TWO(two_ints, add_epi16)
OF_TWO(two_ints, add_epi32)
OF_TWO(two_ints, madd_epi16)
OF_TWO(two_ints, maddubs_epi16)
OF_TWO(two_ints, mullo_epi32)
OF_TWO(two_floats, add_ps)
OF_TWO(two_floats, mul_ps)
OF_THREE(two_floats, fmadd_ps, _mm256_fmadd_ps)
OF_THREE(two_floats, fmsub_ps, _mm256_fmsub_ps)
OF_THREE(two_ints, dpbusd_epi32, dpbusd)
OF_THREE(two_ints, dpwssd_epi32, dpwssd)
IN_HALVES(two_ints, set1_epi16, (short value), _mm256_set1_epi16(value))
IN_HALVES(two_ints, set1_epi32, (int value), _mm256_set1_epi32(value))
IN_HALVES(two_ints, srai_epi32, (two_ints a, int bits), _mm256_srai_epi32(a.half[h], bits))
IN_HALVES(two_floats, set1_ps, (float value), _mm256_set1_ps(value))
IN_HALVES(two_floats, setzero_ps, (void), _mm256_setzero_ps())
IN_HALVES(two_floats, cvtepi32_ps, (two_ints a), _mm256_cvtepi32_ps(a.half[h]))
IN_HALVES(two_floats, loadu_ps, (const float *source), _mm256_loadu_ps(source + 8 * h))
IN_HALVES(two_floats, load_ps, (const float *source),
          _mm256_load_ps((float *)must_be_aligned(source) + 8 * h))
IN_HALVES(two_floats, cvtph_ps, (__m256i a),
          _mm256_cvtph_ps(h ? _mm256_extracti128_si256(a, 1) : _mm256_castsi256_si128(a)))

static inline void halves_storeu_ps(float *target, two_floats a) {
    _mm256_storeu_ps(target, a.half[0]);
    _mm256_storeu_ps(target + 8, a.half[1]);
}

static inline void halves_store_ps(float *target, two_floats a) {
    halves_storeu_ps(must_be_aligned(target), a);
}
