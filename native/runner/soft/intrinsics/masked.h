// The masked forms of operations that work lane by lane.

#define XL_LISTED(...) __VA_ARGS__
#define XL_MASKED(P, type, lane, mask, name, parameters, arguments)                                \
    XL_CALLED(type, P##_mask_##name##_##lane)(type others, mask k, XL_LISTED parameters) {         \
        type all = P##_##name##_##lane arguments;                                                  \
        XL_LANEWISE(type, lane, k >> i & 1 ? XL_AT(lane, all, i) : XL_AT(lane, others, i))         \
    }                                                                                              \
    XL_CALLED(type, P##_maskz_##name##_##lane)(mask k, XL_LISTED parameters) {                     \
        type zeros = {0};                                                                          \
        return P##_mask_##name##_##lane(zeros, k, XL_LISTED arguments);                            \
    }
#define XL_OF_ONE(P, type, lane, mask, name) XL_MASKED(P, type, lane, mask, name, (type a), (a))
#define XL_OF_TWO(P, type, lane, mask, name)                                                       \
    XL_MASKED(P, type, lane, mask, name, (type a, type b), (a, b))
#define XL_WITH_NUMBER(P, type, lane, mask, name)                                                  \
    XL_MASKED(P, type, lane, mask, name, (type a, int number), (a, number))

XL_INTEGERS(XL_OF_TWO, i, add)
XL_INTEGERS(XL_OF_TWO, i, sub)
XL_NARROW(XL_OF_TWO, i, adds)
XL_NARROW(XL_OF_TWO, u, adds)
XL_NARROW(XL_OF_TWO, i, subs)
XL_NARROW(XL_OF_TWO, u, subs)
XL_NARROW(XL_OF_TWO, i, min)
XL_NARROW(XL_OF_TWO, u, min)
XL_NARROW(XL_OF_TWO, i, max)
XL_NARROW(XL_OF_TWO, u, max)
XL_32(XL_OF_TWO, i, min)
XL_32(XL_OF_TWO, u, min)
XL_32(XL_OF_TWO, i, max)
XL_32(XL_OF_TWO, u, max)
XL_16(XL_OF_TWO, i, mullo)
XL_32(XL_OF_TWO, i, mullo)
XL_8(XL_OF_TWO, i, shuffle)
XL_NARROW(XL_OF_ONE, i, abs)
XL_FLOATS(XL_OF_TWO, add)
XL_FLOATS(XL_OF_TWO, sub)
XL_FLOATS(XL_OF_TWO, mul)
XL_FLOATS(XL_OF_TWO, div)
XL_FLOATS(XL_OF_TWO, min)
XL_FLOATS(XL_OF_TWO, max)
XL_FLOATS(XL_OF_ONE, sqrt)
XL_OF_TWO(_mm512, __m512, ps, __mmask16, scalef)

#define XL_FUSED_FORM(P, type, lane, form, name, others, ...)                                      \
    XL_CALLED(type, P##_##form##_##name##_##lane)(__VA_ARGS__) {                                   \
        type all = P##_##name##_##lane(a, b, c);                                                   \
        XL_LANEWISE(type, lane, k >> i & 1 ? XL_AT(lane, all, i) : others)                         \
    }
#define XL_FUSED(P, type, lane, bits, name)                                                        \
    XL_FUSED_FORM(P, type, lane, mask, name, XL_AT(lane, a, i), type a, bits k, type b, type c)    \
    XL_FUSED_FORM(P, type, lane, mask3, name, XL_AT(lane, c, i), type a, type b, type c, bits k)   \
    XL_FUSED_FORM(P, type, lane, maskz, name, 0, bits k, type a, type b, type c)

XL_FLOATS(XL_FUSED, fmadd)
XL_FLOATS(XL_FUSED, fmsub)
XL_FLOATS(XL_FUSED, fnmadd)

#define XL_SATURATING(P, type, lane, bits, name)                                                   \
    XL_FUSED_FORM(P, type, lane, mask, name, XL_AT(lane, a, i), type a, bits k, type b, type c)    \
    XL_FUSED_FORM(P, type, lane, maskz, name, 0, bits k, type a, type b, type c)

XL_32(XL_SATURATING, i, dpwssds)

#define XL_MASKED_BF16(P, type, lane, bits, name)                                                  \
    XL_FUSED_FORM(P, type, lane, mask, name, XL_AT(lane, a, i), type a, bits k, type##bh b,        \
                  type##bh c)                                                                      \
    XL_FUSED_FORM(P, type, lane, maskz, name, 0, bits k, type a, type##bh b, type##bh c)

XL_WIDTHS(XL_MASKED_BF16, , ps, 8, 8, 16, dpbf16)
XL_FLOATS(XL_WITH_NUMBER, roundscale)

// Bit n of the table is the result for the three bits that spell n.
static inline long long xl_looked_up(long long a, long long b, long long c, int table) {
    long long result = 0;
    for (int n = 0; n < 8; n++)
        if (table >> n & 1)
            result |= (n & 4 ? a : ~a) & (n & 2 ? b : ~b) & (n & 1 ? c : ~c);
    return result;
}

#define XL_TERNARY(P, type, lane, mask, ...)                                                       \
    XL_CALLED(type, P##_mask_ternarylogic_##lane)(type a, mask k, type b, type c, int table) {     \
        XL_LANEWISE(type, lane,                                                                    \
                    k >> i & 1 ? xl_looked_up(XL_AT(lane, a, i), XL_AT(lane, b, i),                \
                                              XL_AT(lane, c, i), table)                            \
                               : XL_AT(lane, a, i))                                                \
    }

XL_WIDE(XL_TERNARY, i, )
