// What a function must leave as it found it. kernel.h explains the names.
#pragma once

enum { XL_MARKED_WORDS = 6, XL_KEPT_WORDS = 9 };

#define XL_ILLEGAL 0x06

enum { XL_INTEGERS = 6, XL_INTEGERS_AT = 80 - 272 };
enum { XL_FLOATS = 8, XL_FLOATS_AT = 144 - 272, XL_FLOAT_BYTES = 16 };
enum { XL_STACKED_BYTES = 80, XL_STACKED_AT = 0 - 272 };
// The upper bits of an argument are open. Compilers rely on callers to extend it to 4 bytes.
#define XL_LEAST_ARGUMENT_BYTES 4

#define XL_KEPT_PARTS                                                                              \
    XL_REGISTER("rbx", 0), XL_REGISTER("rbp", 1), XL_REGISTER("r12", 2), XL_REGISTER("r13", 3),    \
        XL_REGISTER("r14", 4), XL_REGISTER("r15", 5),                                              \
        {"the direction flag", 6, 0x400, XL_CLOBBERED}, XL_MODE("the rounding mode", 7, 0x6000),   \
        XL_MODE("flush-to-zero", 7, 0x8000), XL_MODE("denormals-are-zero", 7, 0x40),               \
        XL_MODE("the exception masks", 7, 0x1f80), XL_MODE("the x87 control word", 8, 0xffff)

#define XL_ENTER_THROUGH(slot) "mov " slot "(%rip), %r11\n jmp xl_call_kernel\n"
