// What a function must leave as it found it. kernel.h explains the names.
#pragma once

enum { XL_MARKED_WORDS = 18, XL_KEPT_WORDS = 20 };

#define XL_ILLEGAL 0, 0, 0, 0

enum { XL_INTEGERS = 8, XL_INTEGERS_AT = 80 - 216 };
enum { XL_FLOATS = 8, XL_FLOATS_AT = 144 - 216, XL_FLOAT_BYTES = 8 };
enum { XL_STACKED_BYTES = 80, XL_STACKED_AT = 0 - 216 };
enum { XL_WORDS_ARE_SIGNED = 1 }; // even an unsigned result of 4 bytes is sign-extended

#define XL_S(n) XL_REGISTER("s" #n, n)
#define XL_FS(n) XL_REGISTER("fs" #n, n + 10)
#define XL_EIGHT(F) F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7)
#define XL_KEPT_PARTS                                                                              \
    XL_EIGHT(XL_S), XL_S(8), XL_REGISTER("fp", 9), XL_EIGHT(XL_FS), XL_REGISTER("tp", 18),         \
        XL_MODE("the rounding mode", 19, 0x300), XL_MODE("the exception masks", 19, 0x1f)

#define XL_ENTER_THROUGH(slot)                                                                     \
    ".set slot, " slot "\n pcalau12i $t8, %pc_hi20(slot)\n ld.d $t8, $t8, %pc_lo12(slot)\n"        \
    "b xl_call_kernel\n"

// The tier that the compiler's flags give, for ggml/built_with.c.
#if defined __loongarch_asx
#define XL_COMPILED_TIER "lasx"
#elif defined __loongarch_sx
#define XL_COMPILED_TIER "lsx"
#endif
