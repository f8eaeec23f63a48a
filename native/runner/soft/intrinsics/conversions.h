// Between types of lanes.

#define XL_CONVERT(name, type, lane, from_type, from, value)                                       \
    XL_CALLED(type, name)(from_type a) {                                                           \
        int own = XL_COUNT(lane, type), given = XL_COUNT(from, from_type);                         \
        XL_RETURN(type, lane, own < given ? own : given, value)                                    \
    }
#define XL_CAST(P, type, lane, from_type, from)                                                    \
    XL_CONVERT(P##_cvt##from##_##lane, type, lane, from_type, from, XL_AT(from, a, i))

#define XL_SATURATED(from, a, low, high)                                                           \
    (XL_AT(from, a, i) < (low) ? (low) : XL_AT(from, a, i) > (high) ? (high) : XL_AT(from, a, i))
#define XL_NARROWED(P, type, narrow, from_type, wide)                                              \
    XL_CAST(P, type, epi##narrow, from_type, epi##wide)                                            \
    XL_CONVERT(P##_cvtsepi##wide##_epi##narrow, type, epi##narrow, from_type, epi##wide,           \
               XL_SATURATED(epi##wide, a, -(1ll << (narrow - 1)), (1ll << (narrow - 1)) - 1))      \
    XL_CONVERT(P##_cvtusepi##wide##_epi##narrow, type, epi##narrow, from_type, epi##wide,          \
               XL_SATURATED(epu##wide, a, 0u, (1ull << narrow) - 1))
// `half` is the type that holds the narrow lanes of 512 bits.
#define XL_RESIZE(narrow, wide, half)                                                              \
    XL_CAST(_mm512, __m512i, epi##wide, half, epi##narrow)                                         \
    XL_CAST(_mm512, __m512i, epi##wide, half, epu##narrow)                                         \
    XL_NARROWED(_mm512, half, narrow, __m512i, wide)                                               \
    XL_NARROWED(_mm256, __m128i, narrow, __m256i, wide)                                            \
    XL_NARROWED(_mm, __m128i, narrow, __m128i, wide)

XL_RESIZE(8, 16, __m256i)
XL_RESIZE(8, 32, __m128i)
XL_RESIZE(8, 64, __m128i)
XL_RESIZE(16, 32, __m256i)
XL_RESIZE(16, 64, __m128i)
XL_RESIZE(32, 64, __m256i)

XL_CAST(_mm512, __m512, ps, __m512i, epi32)
XL_CAST(_mm512, __m512, ps, __m512i, epu32)
XL_CAST(_mm512, __m512d, pd, __m256i, epi32)
XL_CAST(_mm512, __m512d, pd, __m256i, epu32)
XL_CAST(_mm512, __m512d, pd, __m512i, epi64)
XL_CAST(_mm512, __m512d, pd, __m512i, epu64)
XL_CAST(_mm512, __m512d, pd, __m256, ps)
XL_CAST(_mm512, __m256, ps, __m512d, pd)

// C leaves open what becomes of a float that is out of range, so these use AVX itself.
#define XL_BY_HALVES(name, type, half, from_type, from_half)                                       \
    XL_CALLED(type, _mm512_##name)(from_type a) {                                                  \
        type result;                                                                               \
        for (int i = 0; i < 2; i++)                                                                \
            ((half *)&result)[i] = _mm256_##name(((from_half *)&a)[i]);                            \
        return result;                                                                             \
    }

XL_BY_HALVES(cvtps_epi32, __m512i, __m256i, __m512, __m256)
XL_BY_HALVES(cvttps_epi32, __m512i, __m256i, __m512, __m256)
XL_BY_HALVES(cvtpd_epi32, __m256i, __m128i, __m512d, __m256d)
XL_BY_HALVES(cvttpd_epi32, __m256i, __m128i, __m512d, __m256d)
XL_BY_HALVES(cvtph_ps, __m512, __m256, __m256i, __m128i)

XL_CALLED(__m256i, _mm512_cvtps_ph)(__m512 a, int rounding) {
    __m256i result;
    for (int i = 0; i < 2; i++) {
        __m256 half = ((__m256 *)&a)[i];
        ((__m128i *)&result)[i] = rounding & 4          ? _mm256_cvtps_ph(half, 4)
                                  : (rounding & 3) == 0 ? _mm256_cvtps_ph(half, 0)
                                  : (rounding & 3) == 1 ? _mm256_cvtps_ph(half, 1)
                                  : (rounding & 3) == 2 ? _mm256_cvtps_ph(half, 2)
                                                        : _mm256_cvtps_ph(half, 3);
    }
    return result;
}

// Instructions for bf16 take a subnormal number for zero, and always round to the nearest.
static inline unsigned xl_flushed(unsigned bits) {
    return bits & 0x7f800000 ? bits : bits & 0x80000000;
}

static inline unsigned xl_to_bf16(unsigned bits) {
    if ((bits & 0x7fffffff) > 0x7f800000)
        return bits >> 16 | 0x40;
    return (xl_flushed(bits) + 0x7fff + (bits >> 16 & 1)) >> 16;
}

#define XL_BF16(P, floats, halves, half_as_many)                                                   \
    XL_CONVERT(P##_cvtneps_pbh, half_as_many, epu16, floats, ps, xl_to_bf16(XL_AT(epu32, a, i)))   \
    XL_CONVERT(P##_cvtpbh_ps, floats, epu32, half_as_many, epu16,                                  \
               (unsigned)XL_AT(epu16, a, i) << 16)                                                 \
    XL_CALLED(halves, P##_cvtne2ps_pbh)(floats high, floats low) {                                 \
        floats both[] = {low, high};                                                               \
        XL_LANEWISE(halves, epu16, xl_to_bf16(XL_AT(epu32, both, i)))                              \
    }

XL_BF16(_mm, __m128, __m128bh, __m128bh)
XL_BF16(_mm256, __m256, __m256bh, __m128bh)
XL_BF16(_mm512, __m512, __m512bh, __m256bh)

#define XL_EXTEND(type, lane, from_type, from_name, name)                                          \
    XL_CONVERT(_mm512_zext##from_name##_##name, type, lane, from_type, lane, XL_AT(lane, a, i))

XL_EXTEND(__m512i, epi32, __m128i, si128, si512)
XL_EXTEND(__m512i, epi32, __m256i, si256, si512)
XL_EXTEND(__m512, epi32, __m128, ps128, ps512)
XL_EXTEND(__m512, epi32, __m256, ps256, ps512)

XL_CALLED(int, _mm512_cvtsi512_si32)(__m512i a) {
    return XL_AT(epi32, a, 0);
}
XL_CALLED(float, _mm512_cvtss_f32)(__m512 a) {
    return XL_AT(ps, a, 0);
}
XL_CALLED(double, _mm512_cvtsd_f64)(__m512d a) {
    return XL_AT(pd, a, 0);
}
