#include "arguments.h"

#include <ctype.h>
#include <string.h>

static uintptr_t described;
static const xl_kernel_record *prepared;
static const char *letters;

enum { CALLERS_BYTE = 0xa7 };

void xl_expect_signature(const void *kernel, const char *signature) {
    described = signature && isalpha(*signature) ? xl_unwrapped(kernel) : 0;
    letters = signature;
    prepared = NULL;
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

// Of the bytes above the stack pointer, no ABI gives its arguments more than these.
static size_t most_stacked_bytes(void) {
    long words = -XL_INTEGERS;
    for (const char *letter = letters + 1; isalpha(*letter); letter++)
        words += bytes_of(*letter) > sizeof(long) && *letter != 'p' ? 3 : 1;
    size_t bytes = words > 0 ? (size_t)words * sizeof(long) : 0;
    return bytes < XL_STACKED_BYTES ? bytes : XL_STACKED_BYTES;
}

void xl_spoil_arguments(xl_kernel_record *record) {
    if (record->kernel != described)
        return;
    uint8_t *base = (uint8_t *)record;
    prepared = record;
    size_t own = most_stacked_bytes();
    memset(base + XL_STACKED_AT + own, CALLERS_BYTE, XL_STACKED_BYTES - own);
    uint8_t *integer = base + XL_INTEGERS_AT, *integers_end = integer + XL_INTEGERS * sizeof(long);
    uint8_t *floating = base + XL_FLOATS_AT, *floats_end = floating + XL_FLOATS * XL_FLOAT_BYTES;
#ifdef XL_LEAST_ARGUMENT_BYTES
    uint8_t *stacked = base + XL_STACKED_AT;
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
    if (record != prepared)
        return NULL;
    prepared = NULL;
    const uint8_t *base = (const uint8_t *)record;
    for (size_t i = most_stacked_bytes(); i < XL_STACKED_BYTES; i++)
        if ((base + XL_STACKED_AT)[i] != CALLERS_BYTE)
            return "writes to its caller's part of the stack";
#ifdef XL_BOXES_FLOATS
    if (*letters == 'f' && *(const uint64_t *)(base + XL_FLOATS_AT) >> 32 != UINT32_MAX)
        return "does not set the upper half of its float result, so callers see a NaN";
#endif
#ifndef XL_LEAST_ARGUMENT_BYTES // an ABI that has it leaves the upper bits of a result open too
    if (is_float(*letters) || bytes_of(*letters) >= sizeof(long))
        return NULL;
    unsigned long result = *(const unsigned long *)(base + XL_INTEGERS_AT);
    int spare = 8 * (int)(sizeof(long) - bytes_of(*letters));
    if (islower(*letters) || (*letters == 'I' && XL_WORDS_ARE_SIGNED)) {
        if ((long)(result << spare) >> spare != (long)result)
            return "does not sign-extend its result to the whole register, as callers assume";
    } else if (result << spare >> spare != result)
        return "does not zero-extend its result to the whole register, as callers assume";
#endif
    return NULL;
}
