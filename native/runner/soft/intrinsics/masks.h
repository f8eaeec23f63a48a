// Comparisons, and the logic of their masks.

#define XL_MASK_OF(type, lane, mask, name, masked_name, test)                                      \
    XL_CALLED(mask, name)(type a, type b) {                                                        \
        unsigned long long result = 0;                                                             \
        XL_EACH(lane, type) {                                                                      \
            xl_##lane x = XL_AT(lane, a, i), y = XL_AT(lane, b, i);                                \
            result |= (unsigned long long)(test) << i;                                             \
        }                                                                                          \
        return (mask)result;                                                                       \
    }                                                                                              \
    XL_CALLED(mask, masked_name)(mask k, type a, type b) {                                         \
        return k & name(a, b);                                                                     \
    }
#define XL_COMPARE(P, type, lane, mask, how, test)                                                 \
    XL_MASK_OF(type, lane, mask, P##_##how##_##lane##_mask, P##_mask_##how##_##lane##_mask, test)

#define XL_RELATIONS(P, type, lane, mask, ...)                                                     \
    XL_COMPARE(P, type, lane, mask, cmpeq, x == y)                                                 \
    XL_COMPARE(P, type, lane, mask, cmpneq, x != y)                                                \
    XL_COMPARE(P, type, lane, mask, cmplt, x < y)                                                  \
    XL_COMPARE(P, type, lane, mask, cmple, x <= y)                                                 \
    XL_COMPARE(P, type, lane, mask, cmpgt, x > y)                                                  \
    XL_COMPARE(P, type, lane, mask, cmpge, x >= y)                                                 \
    XL_CALLED(mask, P##_cmp_##lane##_mask)(type a, type b, int how) {                              \
        mask equal = P##_cmpeq_##lane##_mask(a, b), less = P##_cmplt_##lane##_mask(a, b);          \
        mask holds[] = {equal, less, (mask)(equal | less), 0};                                     \
        return holds[how & 3] ^ (how & 4 ? P##_cmpeq_##lane##_mask(a, a) : 0);                     \
    }                                                                                              \
    XL_CALLED(mask, P##_mask_cmp_##lane##_mask)(mask k, type a, type b, int how) {                 \
        return k & P##_cmp_##lane##_mask(a, b, how);                                               \
    }

XL_INTEGERS(XL_RELATIONS, i, )
XL_INTEGERS(XL_RELATIONS, u, )
XL_INTEGERS(XL_COMPARE, i, test, (x & y) != 0)
XL_INTEGERS(XL_COMPARE, i, testn, (x & y) == 0)

#define XL_FLOAT_RELATIONS(type, lane, mask)                                                       \
    XL_CALLED(mask, _mm512_mask_cmp_##lane##_mask)(mask k, type a, type b, int how) {              \
        return k & _mm512_cmp_##lane##_mask(a, b, how);                                            \
    }                                                                                              \
    XL_COMPARE(_mm512, type, lane, mask, cmple, x <= y)                                            \
    XL_COMPARE(_mm512, type, lane, mask, cmpneq, x != y)                                           \
    XL_COMPARE(_mm512, type, lane, mask, cmpnle, !(x <= y))                                        \
    XL_COMPARE(_mm512, type, lane, mask, cmpnlt, !(x < y))                                         \
    XL_COMPARE(_mm512, type, lane, mask, cmpord, !__builtin_isunordered(x, y))                     \
    XL_COMPARE(_mm512, type, lane, mask, cmpunord, __builtin_isunordered(x, y))

XL_FLOAT_RELATIONS(__m512, ps, __mmask16)
XL_FLOAT_RELATIONS(__m512d, pd, __mmask8)

#define XL_OF_MASKS(type, name, bits, value)                                                       \
    XL_CALLED(type, name)(__mmask##bits a, __mmask##bits b) {                                      \
        return (type)(value);                                                                      \
    }
#define XL_LOGIC(bits, word)                                                                       \
    XL_OF_MASKS(__mmask##bits, _kand_mask##bits, bits, a &b)                                       \
    XL_OF_MASKS(__mmask##bits, _kandn_mask##bits, bits, ~a &b)                                     \
    XL_OF_MASKS(__mmask##bits, _kor_mask##bits, bits, a | b)                                       \
    XL_OF_MASKS(__mmask##bits, _kxnor_mask##bits, bits, ~(a ^ b))                                  \
    XL_OF_MASKS(__mmask##bits, _kadd_mask##bits, bits, a + b)                                      \
    XL_OF_MASKS(unsigned char, _kortestz_mask##bits##_u8, bits, !(a | b))                          \
    XL_OF_MASKS(unsigned char, _kortestc_mask##bits##_u8, bits, !(__mmask##bits) ~(a | b))         \
    XL_OF_MASKS(unsigned char, _ktestz_mask##bits##_u8, bits, !(a & b))                            \
    XL_OF_MASKS(unsigned char, _ktestc_mask##bits##_u8, bits, !(~a & b))                           \
    XL_CALLED(xl_epu##word, _cvtmask##bits##_u##word)(__mmask##bits a) {                           \
        return a;                                                                                  \
    }                                                                                              \
    XL_CALLED(__mmask##bits, _cvtu##word##_mask##bits)(xl_epu##word a) {                           \
        return (__mmask##bits)a;                                                                   \
    }

XL_LOGIC(8, 32)
XL_LOGIC(16, 32)
XL_LOGIC(32, 32)
XL_LOGIC(64, 64)
XL_OF_MASKS(__mmask16, _mm512_kandn, 16, ~a &b)
XL_OF_MASKS(__mmask16, _mm512_kor, 16, a | b)
XL_OF_MASKS(__mmask16, _mm512_kxnor, 16, ~(a ^ b))
XL_OF_MASKS(int, _mm512_kortestz, 16, !(a | b))
XL_OF_MASKS(int, _mm512_kortestc, 16, (a | b) == 0xffff)

// One bit: a quiet NaN, +0, -0, +inf, -inf, a subnormal, a negative number, or a signalling NaN.
// A negative subnormal has two.
static inline int xl_class_of(unsigned long long bits, int size, int fraction_bits) {
    unsigned long long sign = 1ull << (8 * size - 1), magnitude = bits & (sign - 1);
    unsigned long long least_normal = 1ull << fraction_bits, infinity = sign - least_normal;
    int is_negative = (bits & sign) != 0;
    if (magnitude > infinity)
        return magnitude & least_normal / 2 ? 0x01 : 0x80;
    if (!magnitude || magnitude == infinity)
        return (magnitude ? 0x08 : 0x02) << is_negative;
    return (magnitude < least_normal ? 0x20 : 0) | (is_negative ? 0x40 : 0);
}

#define XL_CLASSIFY(P, type, lane, mask, bits, fraction_bits)                                      \
    XL_CALLED(mask, P##_fpclass_##lane##_mask)(type a, int classes) {                              \
        unsigned result = 0;                                                                       \
        XL_EACH(lane, type)                                                                        \
        result |= !!(xl_class_of(XL_AT(bits, a, i), sizeof(xl_##lane), fraction_bits) & classes)   \
                  << i;                                                                            \
        return (mask)result;                                                                       \
    }                                                                                              \
    XL_CALLED(mask, P##_mask_fpclass_##lane##_mask)(mask k, type a, int classes) {                 \
        return k & P##_fpclass_##lane##_mask(a, classes);                                          \
    }

XL_WIDTHS(XL_CLASSIFY, , ps, 8, 8, 16, epu32, 23)
XL_WIDTHS(XL_CLASSIFY, d, pd, 8, 8, 8, epu64, 52)
