// What a function must leave as it found it. kernel.h explains the names.
#pragma once

enum { XL_MARKED_WORDS = 16, XL_KEPT_WORDS = 17 };

#define XL_ILLEGAL 0xfe, 0xde, 0xff, 0xe7 // in both instruction sets

enum { XL_INTEGERS = 4, XL_INTEGERS_AT = 128 - 216 };
enum { XL_FLOATS = 8, XL_FLOATS_AT = 144 - 216, XL_FLOAT_BYTES = 8 };
enum { XL_STACKED_BYTES = 128, XL_STACKED_AT = 0 - 216 };
enum { XL_WORDS_ARE_SIGNED = 0 };

#define XL_R(n) XL_PART("r" #n, n - 4, UINT32_MAX)
#define XL_D(n) XL_REGISTER("d" #n, n)
#define XL_KEPT_PARTS                                                                              \
    XL_R(4), XL_R(5), XL_R(6), XL_R(7), XL_R(8), XL_R(9), XL_R(10), XL_R(11), XL_D(8), XL_D(9),    \
        XL_D(10), XL_D(11), XL_D(12), XL_D(13), XL_D(14), XL_D(15),                                \
        XL_MODE("the rounding mode", 16, 0xc00000), XL_MODE("flush-to-zero", 16, 0x1000000),       \
        XL_MODE("default NaN", 16, 0x2000000), XL_MODE("the exception masks", 16, 0x9f00),         \
        XL_MODE("FPSCR", 16, 0x4370000)

// A pointer to Thumb code has its lowest bit set. The ways in are not Thumb code.
#define XL_CODE_AT(pointer) ((pointer) & ~1ull)
#define XL_FUNCTION(name) ".syntax unified\n .arm\n" XL_LABEL(name)
#define XL_ENTER_THROUGH(slot)                                                                     \
    "movw ip, #:lower16:(" slot ")\n movt ip, #:upper16:(" slot                                    \
    ")\n ldr ip, [ip]\n b xl_call_kernel\n"
