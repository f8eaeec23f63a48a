// What code that is compiled with -fsanitize=undefined calls when a check fails.
#include "faults.h"

#define CALLER __builtin_return_address(0)

typedef struct {
    const char *file;
    uint32_t line, column;
    const struct {
        uint16_t kind, size;
        char name[];
    } *type;
    uint8_t alignment_bits;
} type_mismatch;

void __ubsan_handle_type_mismatch_v1(const type_mismatch *data, uintptr_t pointer) {
    char text[XL_TEXT_BYTES];
    unsigned alignment = 1u << data->alignment_bits;
    if (pointer % alignment)
        snprintf(text, sizeof text, "uses a %s at an address that is no multiple of %u",
                 data->type->name, alignment);
    else
        snprintf(text, sizeof text, "uses a %s %s", data->type->name,
                 pointer ? "in an object that is too small for it" : "at a null pointer");
    xl_note_undefined(CALLER, text);
}

#define GOES_ON(check, text)                                                                       \
    void __ubsan_handle_##check(void) {                                                            \
        xl_note_undefined(CALLER, text);                                                           \
    }
GOES_ON(add_overflow, "a signed addition overflows")
GOES_ON(sub_overflow, "a signed subtraction overflows")
GOES_ON(mul_overflow, "a signed multiplication overflows")
GOES_ON(negate_overflow, "a negation overflows")
GOES_ON(divrem_overflow, "a division is by zero, or overflows")
GOES_ON(shift_out_of_bounds, "a shift has a count or a value that is out of range")
GOES_ON(out_of_bounds, "an index lies outside its array")
GOES_ON(pointer_overflow, "pointer arithmetic wraps, or starts from a null pointer")
GOES_ON(float_cast_overflow, "a float does not fit the integer that it is converted to")
GOES_ON(vla_bound_not_positive, "an array's length is not positive")
GOES_ON(load_invalid_value, "a bool or an enum holds no value of its type")
GOES_ON(invalid_builtin, "counts the leading or trailing zeros of 0")
GOES_ON(nonnull_arg, "passes a null pointer where none is allowed")
GOES_ON(nonnull_return_v1, "returns a null pointer where none is allowed")
GOES_ON(alignment_assumption, "a pointer lacks the alignment that the code assumes")

void __ubsan_handle_builtin_unreachable(void) {
    xl_end_call(XL_UNDEFINED, CALLER, "reaches code that is marked as unreachable");
}

void __ubsan_handle_missing_return(void) {
    xl_end_call(XL_UNDEFINED, CALLER, "a function ends without returning its value");
}
