// Dot products of the grid formats, with widening multiplies.
#include "arm/grids.h"
#include "arm/arm.h"

float cl_dot_iq2_xxs_neon(const void *weights, const void *activations, int64_t n) {
    return dot_grid(CL_IQ2_XXS, weights, activations, n);
}

float cl_dot_iq2_xs_neon(const void *weights, const void *activations, int64_t n) {
    return dot_grid(CL_IQ2_XS, weights, activations, n);
}

float cl_dot_iq3_xxs_neon(const void *weights, const void *activations, int64_t n) {
    return dot_grid(CL_IQ3_XXS, weights, activations, n);
}
