// What a function must leave as it found it. kernel.h explains the names.
#pragma once

enum { XL_MARKED_WORDS = 60, XL_KEPT_WORDS = 64 };

#define XL_ILLEGAL 0, 0, 0, 0

enum { XL_INTEGERS = 8, XL_INTEGERS_AT = 176 - 360 };
enum { XL_FLOATS = 13, XL_FLOATS_AT = 240 - 360, XL_FLOAT_BYTES = 8 };
enum { XL_STACKED_BYTES = 80, XL_STACKED_AT = 96 - 360 };
enum { XL_WORDS_ARE_SIGNED = 0 };

#define XL_R(n) XL_REGISTER("r" #n, n - 14)
#define XL_F(n) XL_REGISTER("f" #n, n + 4)
#define XL_V(n) XL_REGISTER("v" #n, 2 * n - 4), XL_REGISTER("v" #n, 2 * n - 3)
#define XL_FROM_20(F)                                                                              \
    F(20), F(21), F(22), F(23), F(24), F(25), F(26), F(27), F(28), F(29), F(30), F(31)
#define XL_FROM_14(F) F(14), F(15), F(16), F(17), F(18), F(19), XL_FROM_20(F)
#define XL_CR(n) XL_PART("cr" #n, 61, 0xf0000000 >> 4 * n)
#define XL_KEPT_PARTS                                                                              \
    XL_FROM_14(XL_R), XL_FROM_14(XL_F), XL_FROM_20(XL_V), XL_REGISTER("r13", 60), XL_CR(2),        \
        XL_CR(3), XL_CR(4), XL_MODE("the rounding mode", 62, 3), XL_MODE("non-IEEE mode", 62, 4),  \
        XL_MODE("the exception masks", 62, 0xf8), XL_MODE("flush-to-zero", 63, 0x10000)

// Code for POWER10 keeps no table pointer in r2. So the ways in use absolute addresses, and tell
// the linker that r2 may be lost.
#define XL_FUNCTION(name) XL_LABEL(name) ".localentry " name ", 1\n"
#define XL_ENTER_THROUGH(slot)                                                                     \
    "lis 12, (" slot ")@ha\n ld 12, (" slot ")@l(12)\n b xl_call_kernel@notoc\n"

// The tier that the compiler's flags give, for ggml/built_with.c.
#ifdef __MMA__
#define XL_COMPILED_TIER "mma"
#endif
