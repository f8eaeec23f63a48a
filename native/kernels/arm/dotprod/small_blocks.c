// Dot products over 32-element blocks, with sdot.
#include "arm/small_blocks.h"
#include "arm/arm.h"

float cl_dot_q8_0_dotprod(const void *weights, const void *activations, int64_t n) {
    return dot_small_blocks(CL_Q8_0, weights, activations, n);
}

float cl_dot_q4_0_dotprod(const void *weights, const void *activations, int64_t n) {
    return dot_small_blocks(CL_Q4_0, weights, activations, n);
}

float cl_dot_iq4_nl_dotprod(const void *weights, const void *activations, int64_t n) {
    return dot_small_blocks(CL_IQ4_NL, weights, activations, n);
}

float cl_dot_mxfp4_dotprod(const void *weights, const void *activations, int64_t n) {
    return dot_small_blocks(CL_MXFP4, weights, activations, n);
}
