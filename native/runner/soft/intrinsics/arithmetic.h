// Sums, shifts and shuffles.

// The halves of a vector are joined again and again, as compilers do it.
#define XL_REDUCE(type, name, lane, as, join)                                                      \
    XL_CALLED(xl_##lane, _mm512_reduce_##name##_##lane)(type a) {                                  \
        for (int half = XL_COUNT(lane, type) / 2; half; half /= 2)                                 \
            for (int i = 0; i < half; i++) {                                                       \
                int first = half * sizeof(xl_##lane) < 16 ? 0 : half;                              \
                xl_##as x = XL_AT(as, a, i + first), y = XL_AT(as, a, i + half - first);           \
                XL_AT(as, a, i) = join;                                                            \
            }                                                                                      \
        return XL_AT(lane, a, 0);                                                                  \
    }
#define XL_REDUCTIONS(type, lane, as)                                                              \
    XL_REDUCE(type, add, lane, as, x + y) XL_REDUCE(type, mul, lane, as, x *y)
#define XL_INTEGER_REDUCTIONS(bits)                                                                \
    XL_REDUCTIONS(__m512i, epi##bits, epu##bits)                                                   \
    XL_REDUCE(__m512i, and, epi##bits, epu##bits, x &y)                                            \
    XL_REDUCE(__m512i, or, epi##bits, epu##bits, x | y)

#define XL_FLOAT_REDUCTIONS(type, lane)                                                            \
    XL_REDUCTIONS(type, lane, lane)                                                                \
    XL_REDUCE(type, min, lane, lane, x < y ? x : y)                                                \
    XL_REDUCE(type, max, lane, lane, x > y ? x : y)

XL_FLOAT_REDUCTIONS(__m512, ps)
XL_FLOAT_REDUCTIONS(__m512d, pd)
XL_INTEGER_REDUCTIONS(32)
XL_INTEGER_REDUCTIONS(64)

#define XL_MAGNITUDE(type, lane, mask, bits)                                                       \
    XL_CALLED(type, _mm512_mask_abs_##lane)(type others, mask k, type a) {                         \
        XL_LANEWISE(type, bits, k >> i & 1 ? XL_AT(bits, a, i) << 1 >> 1 : XL_AT(bits, others, i)) \
    }                                                                                              \
    XL_CALLED(type, _mm512_abs_##lane)(type a) {                                                   \
        return _mm512_mask_abs_##lane(a, (mask)~0u, a);                                            \
    }

XL_MAGNITUDE(__m512, ps, __mmask16, epu32)
XL_MAGNITUDE(__m512d, pd, __mmask8, epu64)

static inline double xl_rounded(double a, int how) {
    if (!(__builtin_fabs(a) < 1ull << 52))
        return a;
    double scale = 1 << (how >> 4 & 15);
    __m128d x = {a * scale};
    x = how & 4          ? _mm_round_pd(x, 4)
        : (how & 3) == 0 ? _mm_round_pd(x, 0)
        : (how & 3) == 1 ? _mm_round_pd(x, 1)
        : (how & 3) == 2 ? _mm_round_pd(x, 2)
                         : _mm_round_pd(x, 3);
    return x[0] / scale;
}

#define XL_ROUND(P, type, lane, ...)                                                               \
    XL_CALLED(type, P##_roundscale_##lane)(type a, int how) {                                      \
        XL_LANEWISE(type, lane, xl_rounded(XL_AT(lane, a, i), how))                                \
    }

XL_FLOATS(XL_ROUND, )

#define XL_ROUND_TO(name, type, lane, how)                                                         \
    XL_CALLED(type, _mm512_##name##_##lane)(type a) {                                              \
        return _mm512_roundscale_##lane(a, how);                                                   \
    }

XL_ROUND_TO(floor, __m512, ps, 1)
XL_ROUND_TO(floor, __m512d, pd, 1)
XL_ROUND_TO(ceil, __m512, ps, 2)
XL_ROUND_TO(ceil, __m512d, pd, 2)

// SIMDe's overflows in the power of two, even if the product would not.
static inline float xl_scaled(float a, float b) {
    if (__builtin_isinf(b) && __builtin_isnan(a))
        return b > 0 ? b : 0;
    if (!__builtin_isfinite(b))
        return a * (b < 0 ? 0 : b);
    unsigned long long power = (unsigned)(1023 + __builtin_floorf(b < -400  ? -400
                                                                  : b > 400 ? 400
                                                                            : b));
    power <<= 52;
    return (float)(a * XL_AT(pd, power, 0));
}

XL_CALLED(__m512, _mm512_scalef_ps)(__m512 a, __m512 b) {
    XL_LANEWISE(__m512, ps, xl_scaled(XL_AT(ps, a, i), XL_AT(ps, b, i)))
}

// As rough as a CPU's may be. A CPU is exact for powers of two, and so is this.
static inline float xl_estimate(float exact) {
    if (__builtin_isnormal(exact))
        XL_AT(epu32, exact, 0) &= ~0xffu;
    return exact;
}

#define XL_ESTIMATES(P, type)                                                                      \
    XL_CALLED(type, P##_rcp14_ps)(type a) {                                                        \
        XL_LANEWISE(type, ps, xl_estimate(1 / XL_AT(ps, a, i)))                                    \
    }

XL_ESTIMATES(_mm, __m128)
XL_ESTIMATES(_mm256, __m256)
XL_ESTIMATES(_mm512, __m512)
XL_CALLED(__m512, _mm512_rsqrt14_ps)(__m512 a) {
    a = _mm512_sqrt_ps(a);
    XL_LANEWISE(__m512, ps, xl_estimate(1 / XL_AT(ps, a, i)))
}

// The odd pair comes first.
static __attribute__((noinline, unused)) unsigned xl_add_bf16_pair(unsigned sum, unsigned a,
                                                                   unsigned b) {
    __asm__ volatile(""); // so that no call is moved past a change of the mode
    for (int shift = 0; shift <= 16; shift += 16) {
        unsigned terms[] = {xl_flushed(a << shift & 0xffff0000),
                            xl_flushed(b << shift & 0xffff0000), xl_flushed(sum)};
        XL_AT(ps, sum, 0) =
            __builtin_fmaf(XL_AT(ps, terms, 0), XL_AT(ps, terms, 1), XL_AT(ps, terms, 2));
    }
    return xl_flushed(sum);
}

// It rounds to the nearest, whatever the mode.
#define XL_DOT_BF16(P, type)                                                                       \
    XL_CALLED(type, P##_dpbf16_ps)(type sums, type##bh a, type##bh b) {                            \
        unsigned mode = _mm_getcsr();                                                              \
        _mm_setcsr(mode & ~_MM_ROUND_MASK);                                                        \
        XL_EACH(ps, type)                                                                          \
        XL_AT(epu32, sums, i) =                                                                    \
            xl_add_bf16_pair(XL_AT(epu32, sums, i), XL_AT(epu32, a, i), XL_AT(epu32, b, i));       \
        _mm_setcsr(mode);                                                                          \
        return sums;                                                                               \
    }

XL_DOT_BF16(_mm, __m128)
XL_DOT_BF16(_mm256, __m256)
XL_DOT_BF16(_mm512, __m512)

static inline int xl_add_saturated_pair(long long sum, int a, int b) {
    sum += (short)a * (short)b + (long long)(a >> 16) * (b >> 16);
    return sum > __INT_MAX__ ? __INT_MAX__ : sum < -__INT_MAX__ ? -__INT_MAX__ - 1 : sum;
}

#define XL_DOT_SATURATED(P, type, lane, ...)                                                       \
    XL_CALLED(type, P##_dpwssds_epi32)(type sums, type a, type b) {                                \
        XL_LANEWISE(                                                                               \
            type, lane,                                                                            \
            xl_add_saturated_pair(XL_AT(lane, sums, i), XL_AT(lane, a, i), XL_AT(lane, b, i)))     \
    }

XL_32(XL_DOT_SATURATED, i, )

#define XL_AVX_VNNI(P, type, name)                                                                 \
    XL_CALLED(type, P##_##name##_avx_epi32)(type sums, type a, type b) {                           \
        return P##_##name##_epi32(sums, a, b);                                                     \
    }

XL_AVX_VNNI(_mm, __m128i, dpbusd)
XL_AVX_VNNI(_mm, __m128i, dpwssd)
XL_AVX_VNNI(_mm256, __m256i, dpbusd)
XL_AVX_VNNI(_mm256, __m256i, dpwssd)

#define XL_SHIFTED(lane, count)                                                                    \
    XL_AT(lane, a, i) >> ((count) < 8 * sizeof(xl_##lane) ? (count) : 8 * sizeof(xl_##lane) - 1)

XL_CALLED(__m512i, _mm512_srai_epi64)(__m512i a, unsigned count) {
    XL_LANEWISE(__m512i, epi64, XL_SHIFTED(epi64, count))
}
XL_CALLED(__m512i, _mm512_srav_epi32)(__m512i a, __m512i counts) {
    XL_LANEWISE(__m512i, epi32, XL_SHIFTED(epi32, XL_AT(epu32, counts, i)))
}
XL_CALLED(__m512i, _mm512_srav_epi64)(__m512i a, __m512i counts) {
    XL_LANEWISE(__m512i, epi64, XL_SHIFTED(epi64, XL_AT(epu64, counts, i)))
}
XL_CALLED(__m512i, _mm512_sra_epi32)(__m512i a, __m128i count) {
    XL_LANEWISE(__m512i, epi32, XL_SHIFTED(epi32, XL_AT(epu64, count, 0)))
}
XL_CALLED(__m512i, _mm512_sra_epi64)(__m512i a, __m128i count) {
    XL_LANEWISE(__m512i, epi64, XL_SHIFTED(epi64, XL_AT(epu64, count, 0)))
}
XL_CALLED(__m512i, _mm512_lzcnt_epi32)(__m512i a) {
    XL_LANEWISE(__m512i, epi32, XL_AT(epu32, a, i) ? __builtin_clz(XL_AT(epu32, a, i)) : 32)
}
XL_CALLED(__m512i, _mm512_lzcnt_epi64)(__m512i a) {
    XL_LANEWISE(__m512i, epi64, XL_AT(epu64, a, i) ? __builtin_clzll(XL_AT(epu64, a, i)) : 64)
}
XL_CALLED(__m512i, _mm512_mulhi_epu16)(__m512i a, __m512i b) {
    XL_LANEWISE(__m512i, epu16, (unsigned)XL_AT(epu16, a, i) * XL_AT(epu16, b, i) >> 16)
}

#define XL_ALIGN(P, type, lane, ...)                                                               \
    XL_CALLED(type, P##_alignr_##lane)(type high, type low, int count) {                           \
        type both[] = {low, high};                                                                 \
        XL_LANEWISE(type, lane, XL_AT(lane, both, i + (count & (XL_COUNT(lane, type) - 1))))       \
    }

XL_WIDE(XL_ALIGN, i, )

// These move bytes or floats within each group of 128 bits.
XL_CALLED(__m512i, _mm512_alignr_epi8)(__m512i high, __m512i low, int count) {
    XL_LANEWISE(__m512i, epu8,
                i % 16 + count < 16   ? XL_AT(epu8, low, i + count)
                : i % 16 + count < 32 ? XL_AT(epu8, high, i + count - 16)
                                      : 0)
}
XL_CALLED(__m512i, _mm512_bsrli_epi128)(__m512i a, int count) {
    XL_LANEWISE(__m512i, epu8, i % 16 + count < 16 ? XL_AT(epu8, a, i + count) : 0)
}
XL_CALLED(__m512i, _mm512_bslli_epi128)(__m512i a, int count) {
    XL_LANEWISE(__m512i, epu8, i % 16 >= count ? XL_AT(epu8, a, i - count) : 0)
}
XL_CALLED(__m512, _mm512_permute_ps)(__m512 a, int choice) {
    XL_LANEWISE(__m512, epu32, XL_AT(epu32, a, i / 4 * 4 + (choice >> i % 4 * 2 & 3)))
}
XL_CALLED(__m512, _mm512_moveldup_ps)(__m512 a) {
    return _mm512_permute_ps(a, 0xa0);
}
XL_CALLED(__m512, _mm512_movehdup_ps)(__m512 a) {
    return _mm512_permute_ps(a, 0xf5);
}

#define XL_SHUFFLE(name, lane, is_moved)                                                           \
    XL_CALLED(__m512i, _mm512_##name##_##lane)(__m512i a, int choice) {                            \
        XL_LANEWISE(__m512i, lane,                                                                 \
                    XL_AT(lane, a, is_moved ? i / 4 * 4 + (choice >> i % 4 * 2 & 3) : i))          \
    }

XL_SHUFFLE(shuffle, epi32, 1)
XL_SHUFFLE(shufflelo, epi16, i % 8 < 4)
XL_SHUFFLE(shufflehi, epi16, i % 8 >= 4)

#define XL_COMPRESS(P, type, lane, mask, ...)                                                      \
    XL_CALLED(type, P##_mask_expand_##lane)(type others, mask k, type a) {                         \
        return P##_mask_expandloadu_##lane(others, k, &a);                                         \
    }                                                                                              \
    XL_CALLED(type, P##_maskz_expand_##lane)(mask k, type a) {                                     \
        return P##_maskz_expandloadu_##lane(k, &a);                                                \
    }                                                                                              \
    XL_CALLED(type, P##_mask_compress_##lane)(type result, mask k, type a) {                       \
        P##_mask_compressstoreu_##lane(&result, k, a);                                             \
        return result;                                                                             \
    }                                                                                              \
    XL_CALLED(type, P##_maskz_compress_##lane)(mask k, type a) {                                   \
        type zeros = {0};                                                                          \
        return P##_mask_compress_##lane(zeros, k, a);                                              \
    }

XL_INTEGERS(XL_COMPRESS, i, )
XL_FLOATS(XL_COMPRESS, )

// Any value is legal, and this one is the least likely to hide a use.
XL_CALLED(__m512i, _mm512_undefined_epi32)(void) {
    XL_LANEWISE(__m512i, epi32, -1)
}
XL_CALLED(__m512, _mm512_undefined_ps)(void) {
    XL_LANEWISE(__m512, epi32, -1)
}
XL_CALLED(__m512d, _mm512_undefined_pd)(void) {
    XL_LANEWISE(__m512d, epi32, -1)
}
