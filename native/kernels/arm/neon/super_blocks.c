// Dot products over 256-element blocks of nibbles, with widening multiplies.
#include "arm/super_blocks.h"
#include "arm/arm.h"

float cl_dot_q4_K_neon(const void *weights, const void *activations, int64_t n) {
    return dot_with_minimums(CL_Q4_K, weights, activations, n);
}

float cl_dot_q5_K_neon(const void *weights, const void *activations, int64_t n) {
    return dot_with_minimums(CL_Q5_K, weights, activations, n);
}

float cl_dot_q6_K_neon(const void *weights, const void *activations, int64_t n) {
    return dot_q6_K(weights, activations, n);
}

float cl_dot_iq4_xs_neon(const void *weights, const void *activations, int64_t n) {
    return dot_iq4_xs(weights, activations, n);
}
