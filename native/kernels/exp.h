// The library's exponential. Every tier takes these steps with these constants, lane by lane.
#pragma once

#include "scalar.h"

#define CL_EXP_LOWEST (-104.0f) // gives 0
#define CL_EXP_HIGHEST 89.0f    // gives infinity
// Adding this rounds to an integer n, and leaves n plus twice the exponent bias in the low bits.
#define CL_EXP_SHIFTER (0x1.8p23f + 254.0f)
#define CL_EXP_LOG2_E 0x1.715476p+0f
#define CL_EXP_MINUS_LN2_HIGH (-0x1.62e43p-1f)
#define CL_EXP_MINUS_LN2_LOW 0x1.05c61p-29f
// Minimax for relative error on |r| <= ln(2)/2.
#define CL_EXP_C2 0x1.fffffcp-2f
#define CL_EXP_C3 0x1.555492p-3f
#define CL_EXP_C4 0x1.5558f2p-5f
#define CL_EXP_C5 0x1.123a0ap-7f
#define CL_EXP_C6 0x1.6a23fp-10f

// Within 2 ulp, subnormal results included. What a NaN gives is left to each tier.
static inline float cl_exp(float x) {
    x = x < CL_EXP_LOWEST ? CL_EXP_LOWEST : x;
    x = x > CL_EXP_HIGHEST ? CL_EXP_HIGHEST : x;

    // x = n ln(2) + r
    const float shifted = cl_fma(x, CL_EXP_LOG2_E, CL_EXP_SHIFTER);
    const float n = shifted - CL_EXP_SHIFTER;
    const float r = cl_fma(n, CL_EXP_MINUS_LN2_LOW, cl_fma(n, CL_EXP_MINUS_LN2_HIGH, x));

    float p = cl_fma(CL_EXP_C6, r, CL_EXP_C5);
    p = cl_fma(p, r, CL_EXP_C4);
    p = cl_fma(p, r, CL_EXP_C3);
    p = cl_fma(p, r, CL_EXP_C2);
    p = cl_fma(p, r, 1.0f);
    p = cl_fma(p, r, 1.0f);

    // 2^n as two normal factors, so that only the last product rounds, underflows or overflows.
    const uint32_t bits = cl_float_bits(shifted);
    const uint32_t first = (bits >> 1) << 23;
    const uint32_t second = (bits << 23) - first;
    return (p * cl_bits_float(first)) * cl_bits_float(second);
}
