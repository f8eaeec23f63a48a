// What has no stand-in ends its call without a verdict.
#include "faults.h"

void xl_soft_lacks(const char *intrinsic) {
    char text[XL_TEXT_BYTES];
    snprintf(text, sizeof text, "there is no stand-in for %s", intrinsic);
    xl_end_call(XL_NO_STAND_IN, __builtin_return_address(0), text);
}

// EVEX or VEX. The compiler has made neither for more than AVX2, so this is assembly.
bool xl_needs_a_real_cpu(const uint8_t *instruction) {
    return *instruction == 0x62 || *instruction == 0xc4 || *instruction == 0xc5;
}
