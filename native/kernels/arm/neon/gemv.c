// Repacked K formats times one activation row, with widening multiplies.
#include "arm/gemv.h"
#include "arm/arm.h"

void cl_gemv_q4_K_neon(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    gemv_super_blocks(CL_Q4_K, packed, activations, k, tiles, output);
}

void cl_gemv_q5_K_neon(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    gemv_super_blocks(CL_Q5_K, packed, activations, k, tiles, output);
}

void cl_gemv_q6_K_neon(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    gemv_super_blocks(CL_Q6_K, packed, activations, k, tiles, output);
}
