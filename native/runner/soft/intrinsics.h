// The intrinsics that SIMDe lacks, or has with other effects than a CPU. Each follows Intel's
// definition. soft.cmake finds their names, and gives them the prefix xl_soft.

#ifdef XL_LISTING
#define XL_CALLED(type, name) xl_defines name
#define XL_INLINED(type, name) xl_defines name
#else
#define XL_CALLED(type, name) static __attribute__((noinline, unused)) type name
// What touches memory is inlined, so that a fault has the subject's line.
#define XL_INLINED(type, name) static inline __attribute__((always_inline)) type name
#endif

// Shows in the machine code that an inlined stand-in is there. arch/x86_64.py looks for it.
#define XL_MARK() __asm__ volatile("nopl 0x512(%rax)")
#define XL_SEGMENT_FAULT() __asm__ volatile("hlt" : : : "memory")
#define XL_ILLEGAL_INSTRUCTION() __asm__ volatile("ud2" : : : "memory")

#define XL_LANE_TYPE(name, type) typedef type xl_##name __attribute__((may_alias, aligned(1)));
XL_LANE_TYPE(epi8, signed char)
XL_LANE_TYPE(epi16, short)
XL_LANE_TYPE(epi32, int)
XL_LANE_TYPE(epi64, long long)
XL_LANE_TYPE(epu8, unsigned char)
XL_LANE_TYPE(epu16, unsigned short)
XL_LANE_TYPE(epu32, unsigned)
XL_LANE_TYPE(epu64, unsigned long long)
XL_LANE_TYPE(ps, float)
XL_LANE_TYPE(pd, double)

#define XL_COUNT(lane, vector) (int)(sizeof(vector) / sizeof(xl_##lane))
#define XL_AT(lane, vector, index) ((xl_##lane *)&(vector))[index]
#define XL_EACH(lane, vector) for (int i = 0; i < XL_COUNT(lane, vector); i++)
// The body of a function whose result has `count` lanes of this value, and then zeros.
#define XL_RETURN(type, lane, count, value)                                                        \
    {                                                                                              \
        type result = {0};                                                                         \
        for (int i = 0; i < (count); i++)                                                          \
            XL_AT(lane, result, i) = (xl_##lane)(value);                                           \
        return result;                                                                             \
    }
#define XL_LANEWISE(type, lane, value) XL_RETURN(type, lane, XL_COUNT(lane, type), value)

// Each calls F(prefix, vector type, lane, mask type, ...) for the three widths. S is i or u.
#define XL_WIDTHS(F, kind, lane, a, b, c, ...)                                                     \
    F(_mm, __m128##kind, lane, __mmask##a, __VA_ARGS__)                                            \
    F(_mm256, __m256##kind, lane, __mmask##b, __VA_ARGS__)                                         \
    F(_mm512, __m512##kind, lane, __mmask##c, __VA_ARGS__)
#define XL_8(F, S, ...) XL_WIDTHS(F, i, ep##S##8, 16, 32, 64, __VA_ARGS__)
#define XL_16(F, S, ...) XL_WIDTHS(F, i, ep##S##16, 8, 16, 32, __VA_ARGS__)
#define XL_32(F, S, ...) XL_WIDTHS(F, i, ep##S##32, 8, 8, 16, __VA_ARGS__)
#define XL_64(F, S, ...) XL_WIDTHS(F, i, ep##S##64, 8, 8, 8, __VA_ARGS__)
#define XL_NARROW(...) XL_8(__VA_ARGS__) XL_16(__VA_ARGS__)
#define XL_WIDE(...) XL_32(__VA_ARGS__) XL_64(__VA_ARGS__)
#define XL_INTEGERS(...) XL_NARROW(__VA_ARGS__) XL_WIDE(__VA_ARGS__)
#define XL_FLOATS(F, ...)                                                                          \
    XL_WIDTHS(F, , ps, 8, 8, 16, __VA_ARGS__) XL_WIDTHS(F, d, pd, 8, 8, 8, __VA_ARGS__)

#include "intrinsics/memory.h"

#include "intrinsics/masks.h"

#include "intrinsics/conversions.h"

#include "intrinsics/arithmetic.h"

#include "intrinsics/masked.h"

#include "intrinsics/amx.h"
