// What a function must leave as it found it. kernel.h explains the names.
#pragma once

enum { XL_MARKED_WORDS = 19, XL_KEPT_WORDS = 21 };

#define XL_ILLEGAL 0, 0, 0, 0

enum { XL_INTEGERS = 8, XL_INTEGERS_AT = 80 - 304 };
enum { XL_FLOATS = 8, XL_FLOATS_AT = 160 - 304, XL_FLOAT_BYTES = 16 };
enum { XL_STACKED_BYTES = 80, XL_STACKED_AT = 0 - 304 };
// The upper bits of an argument are open.
#define XL_LEAST_ARGUMENT_BYTES 1

#define XL_X(n) XL_REGISTER("x" #n, n - 19)
#define XL_D(n) XL_REGISTER("d" #n, n + 3)
#define XL_KEPT_PARTS                                                                              \
    XL_X(19), XL_X(20), XL_X(21), XL_X(22), XL_X(23), XL_X(24), XL_X(25), XL_X(26), XL_X(27),      \
        XL_X(28), XL_X(29), XL_D(8), XL_D(9), XL_D(10), XL_D(11), XL_D(12), XL_D(13), XL_D(14),    \
        XL_D(15), XL_MODE("the rounding mode", 19, 0xc00000),                                      \
        XL_MODE("flush-to-zero", 19, 0x1080001), XL_MODE("default NaN", 19, 0x2000000),            \
        XL_MODE("the exception masks", 19, 0x9f00), XL_MODE("FPCR", 19, ~0x3c89f01ull),            \
        XL_PART("streaming mode", 20, 1), XL_PART("the state of ZA", 20, 2)

#define XL_ENTER_THROUGH(slot)                                                                     \
    "bti c\n adrp x9, " slot "\n ldr x9, [x9, :lo12:" slot "]\n b xl_call_kernel\n"
