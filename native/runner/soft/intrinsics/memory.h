// Loads and stores. Each touches the bytes that a CPU would, and no others.

static __attribute__((cold, unused)) void xl_say_misaligned(int bytes) {
    fprintf(stderr, "an aligned access is not aligned to %d bytes", bytes);
}

#define XL_REQUIRE_ALIGNMENT(address, type)                                                        \
    if ((__UINTPTR_TYPE__)(address) % sizeof(type)) {                                              \
        xl_say_misaligned(sizeof(type));                                                           \
        XL_SEGMENT_FAULT();                                                                        \
    }
#define XL_ANY_ALIGNMENT(address, type)

// A loop over the bits, so that no compiler makes it a wider access.
#define XL_EACH_CHOSEN(lane, vector, mask)                                                         \
    XL_MARK();                                                                                     \
    for (unsigned long long i, left = (mask) & (~0ull >> (64 - XL_COUNT(lane, vector)));           \
         left && (i = __builtin_ctzll(left), 1); left &= left - 1)

#define XL_LOAD(type, name, check)                                                                 \
    XL_INLINED(type, name)(const void *from) {                                                     \
        type result;                                                                               \
        XL_MARK();                                                                                 \
        check(from, type) __builtin_memcpy(&result, from, sizeof result);                          \
        return result;                                                                             \
    }
#define XL_STORE(type, name, check)                                                                \
    XL_INLINED(void, name)(void *to, type a) {                                                     \
        XL_MARK();                                                                                 \
        check(to, type) __builtin_memcpy(to, &a, sizeof a);                                        \
    }
#define XL_WHOLE(P, type, lane, mask, u, check)                                                    \
    XL_LOAD(type, P##_load##u##_##lane, check) XL_STORE(type, P##_store##u##_##lane, check)
#define XL_WHOLE_512(type, lane)                                                                   \
    XL_WHOLE(_mm512, type, lane, , u, XL_ANY_ALIGNMENT)                                            \
    XL_WHOLE(_mm512, type, lane, , , XL_REQUIRE_ALIGNMENT)                                         \
    XL_STORE(type, _mm512_stream_##lane, XL_REQUIRE_ALIGNMENT)

XL_INTEGERS(XL_WHOLE, i, u, XL_ANY_ALIGNMENT)
XL_WIDE(XL_WHOLE, i, , XL_REQUIRE_ALIGNMENT)
XL_WHOLE_512(__m512i, si512)
XL_WHOLE_512(__m512, ps)
XL_WHOLE_512(__m512d, pd)
XL_LOAD(__m512i, _mm512_stream_load_si512, XL_REQUIRE_ALIGNMENT)

// `place` is where lane i lies in memory, if n chosen lanes come before it.
#define XL_PARTIAL(P, type, lane, mask, load, store, place, check)                                 \
    XL_INLINED(type, P##_mask_##load##_##lane)(type result, mask k, const void *from) {            \
        int n = 0;                                                                                 \
        XL_EACH_CHOSEN(lane, type, k) {                                                            \
            check(from, type) XL_AT(lane, result, i) = ((const xl_##lane *)from)[place];           \
            n++;                                                                                   \
        }                                                                                          \
        return result;                                                                             \
    }                                                                                              \
    XL_INLINED(type, P##_maskz_##load##_##lane)(mask k, const void *from) {                        \
        type zeros = {0};                                                                          \
        return P##_mask_##load##_##lane(zeros, k, from);                                           \
    }                                                                                              \
    XL_INLINED(void, P##_mask_##store##_##lane)(void *to, mask k, type a) {                        \
        int n = 0;                                                                                 \
        XL_EACH_CHOSEN(lane, type, k) {                                                            \
            check(to, type)((xl_##lane *)to)[place] = XL_AT(lane, a, i);                           \
            n++;                                                                                   \
        }                                                                                          \
    }

XL_INTEGERS(XL_PARTIAL, i, loadu, storeu, i, XL_ANY_ALIGNMENT)
XL_FLOATS(XL_PARTIAL, loadu, storeu, i, XL_ANY_ALIGNMENT)
XL_WIDE(XL_PARTIAL, i, load, store, i, XL_REQUIRE_ALIGNMENT)
XL_FLOATS(XL_PARTIAL, load, store, i, XL_REQUIRE_ALIGNMENT)
XL_INTEGERS(XL_PARTIAL, i, expandloadu, compressstoreu, n, XL_ANY_ALIGNMENT)
XL_FLOATS(XL_PARTIAL, expandloadu, compressstoreu, n, XL_ANY_ALIGNMENT)

#define XL_INDEXED(lane, bits)                                                                     \
    *(xl_##lane *)((const char *)base + (long long)XL_AT(epi##bits, indices, i) * scale)
#define XL_SCATTERED(type, lane, bits, index_type)                                                 \
    XL_INLINED(type, _mm512_mask_i##bits##gather_##lane)                                           \
    (type result, __mmask16 k, index_type indices, const void *base, int scale) {                  \
        XL_EACH_CHOSEN(lane, type, k) XL_AT(lane, result, i) = XL_INDEXED(lane, bits);             \
        return result;                                                                             \
    }                                                                                              \
    XL_INLINED(type, _mm512_i##bits##gather_##lane)                                                \
    (index_type indices, const void *base, int scale) {                                            \
        type zeros = {0};                                                                          \
        return _mm512_mask_i##bits##gather_##lane(zeros, 0xffff, indices, base, scale);            \
    }                                                                                              \
    XL_INLINED(void, _mm512_mask_i##bits##scatter_##lane)                                          \
    (void *base, __mmask16 k, index_type indices, type a, int scale) {                             \
        XL_EACH_CHOSEN(lane, type, k) XL_INDEXED(lane, bits) = XL_AT(lane, a, i);                  \
    }                                                                                              \
    XL_INLINED(void, _mm512_i##bits##scatter_##lane)                                               \
    (void *base, index_type indices, type a, int scale) {                                          \
        _mm512_mask_i##bits##scatter_##lane(base, 0xffff, indices, a, scale);                      \
    }

XL_SCATTERED(__m512i, epi32, 32, __m512i)
XL_SCATTERED(__m512i, epi64, 32, __m256i)
XL_SCATTERED(__m256i, epi32, 64, __m512i)
XL_SCATTERED(__m512i, epi64, 64, __m512i)
XL_SCATTERED(__m512, ps, 32, __m512i)
XL_SCATTERED(__m512d, pd, 32, __m256i)
XL_SCATTERED(__m256, ps, 64, __m512i)
XL_SCATTERED(__m512d, pd, 64, __m512i)
