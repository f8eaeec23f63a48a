// What a function must leave as it found it. kernel.h explains the names.
#pragma once

enum { XL_MARKED_WORDS = 15, XL_KEPT_WORDS = 18 };

#define XL_ILLEGAL 0, 0

enum { XL_INTEGERS = 4, XL_INTEGERS_AT = 264 - 336 };
enum { XL_FLOATS = 4, XL_FLOATS_AT = 296 - 336, XL_FLOAT_BYTES = 8 };
enum { XL_STACKED_BYTES = 104, XL_STACKED_AT = 160 - 336 };
enum { XL_WORDS_ARE_SIGNED = 0 };

#define XL_R(n) XL_REGISTER("r" #n, n - 7)
#define XL_F(n) XL_REGISTER("f" #n, n - 1)
// r6 is kept too, but it carries an argument and so takes no mark.
#define XL_KEPT_PARTS                                                                              \
    XL_REGISTER("r6", 15), XL_R(7), XL_R(8), XL_R(9), XL_R(10), XL_R(11), XL_R(12), XL_R(13),      \
        XL_F(8), XL_F(9), XL_F(10), XL_F(11), XL_F(12), XL_F(13), XL_F(14), XL_F(15),              \
        XL_REGISTER("the thread pointer", 16), XL_MODE("the rounding mode", 17, 0x7700000000),     \
        XL_MODE("the exception masks", 17, 0xfc00000000000000)

#define XL_ENTER_THROUGH(slot) "lgrl %r1, " slot "\n jg xl_call_kernel\n"

// The tier that the compiler's flags give, for ggml/built_with.c.
#ifdef __VEC__
#define XL_COMPILED_TIER "vxe"
#endif
