#include "arguments.h"

#include <ctype.h>
#include <string.h>

static uintptr_t described;
static const char *letters;

void xl_expect_signature(const void *kernel, const char *signature) {
    described = signature && isalpha(*signature) ? xl_unwrapped(kernel) : 0;
    letters = signature;
}

static bool is_float(char letter) {
    return letter == 'e' || letter == 'f' || letter == 'd';
}

static size_t bytes_of(char letter) {
    switch (tolower(letter)) {
    case 'b':
        return 1;
    case 'h':
    case 'e':
        return 2;
    case 'i':
    case 'f':
        return 4;
    default:
        return 8;
    }
}

static void spoil(uint8_t *from, const uint8_t *to) {
    for (; from < to; from++)
        *from = (uint8_t)(xl_junk >> 8 * ((uintptr_t)from % 8));
}

void xl_spoil_arguments(xl_kernel_record *record) {
    if (record->kernel != described)
        return;
    uint8_t *base = (uint8_t *)record;
    uint8_t *integer = base + XL_INTEGERS_AT, *integers_end = integer + XL_INTEGERS * sizeof(long);
    uint8_t *floating = base + XL_FLOATS_AT, *floats_end = floating + XL_FLOATS * XL_FLOAT_BYTES;
#ifdef XL_STACK_ARGUMENTS_AT
    uint8_t *stacked = base + XL_STACK_ARGUMENTS_AT;
    for (const char *letter = letters + 1; isalpha(*letter); letter++) {
        size_t used = bytes_of(*letter), room = sizeof(long);
        uint8_t **next = is_float(*letter) ? &floating : &integer;
        if (*next == (is_float(*letter) ? floats_end : integers_end))
            next = &stacked;
        else if (is_float(*letter))
            room = XL_FLOAT_BYTES;
        if (!is_float(*letter) && used < XL_LEAST_ARGUMENT_BYTES)
            used = XL_LEAST_ARGUMENT_BYTES;
        spoil(*next + used, *next + room);
        *next += room;
    }
#else
    // The caller fills whole registers. A float may take an integer's too, and 8 bytes a pair.
    for (const char *letter = letters + 1; isalpha(*letter); letter++) {
        integer +=
            bytes_of(*letter) > sizeof(long) && *letter != 'p' ? 3 * sizeof(long) : sizeof(long);
        floating += is_float(*letter) * XL_FLOAT_BYTES;
    }
#endif
    spoil(integer, integers_end);
    spoil(floating, floats_end);
}

const char *xl_result_problem(const xl_kernel_record *record) {
#ifdef XL_STACK_ARGUMENTS_AT
    (void)record; // such an ABI leaves the upper bits of a result open too
#else
    if (record->kernel != described || is_float(*letters) || bytes_of(*letters) >= sizeof(long))
        return NULL;
    unsigned long result = *(const unsigned long *)((const char *)record + XL_INTEGERS_AT);
    int spare = 8 * (int)(sizeof(long) - bytes_of(*letters));
    if (islower(*letters) || (*letters == 'I' && XL_WORDS_ARE_SIGNED)) {
        if ((long)(result << spare) >> spare != (long)result)
            return "does not sign-extend its result to the whole register, as callers assume";
    } else if (result << spare >> spare != result)
        return "does not zero-extend its result to the whole register, as callers assume";
#endif
    return NULL;
}
