// What a function must leave as it found it. kernel.h explains the names.
#pragma once

enum { XL_MARKED_WORDS = 24, XL_KEPT_WORDS = 27 };

#define XL_ILLEGAL 0, 0

enum { XL_INTEGERS = 8, XL_INTEGERS_AT = 80 - 216 };
enum { XL_FLOATS = 8, XL_FLOATS_AT = 144 - 216, XL_FLOAT_BYTES = 8 };
enum { XL_STACKED_BYTES = 80, XL_STACKED_AT = 0 - 216 };
enum { XL_WORDS_ARE_SIGNED = 1 }; // even an unsigned result of 4 bytes is sign-extended
#define XL_BOXES_FLOATS

#define XL_S(n) XL_REGISTER("s" #n, n)
#define XL_FS(n) XL_REGISTER("fs" #n, n + 12)
#define XL_TWELVE(F) F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7), F(8), F(9), F(10), F(11)
#define XL_KEPT_PARTS                                                                              \
    XL_TWELVE(XL_S), XL_TWELVE(XL_FS), XL_REGISTER("gp", 24), XL_REGISTER("tp", 25),               \
        XL_MODE("the rounding mode", 26, 7)

#define XL_ENTER_THROUGH(slot)                                                                     \
    ".option push\n .option norelax\n ld t3, " slot "\n tail xl_call_kernel\n .option pop\n"
