// Repacked q8_0, with widening multiplies.
#include "arm/q8_0_tiles.h"
#include "arm/arm.h"

void cl_gemv_q8_0_neon(const void *packed, const void *activations, int64_t k, int64_t tiles,
                       float *output) {
    gemv_q8_0(packed, activations, k, tiles, output);
}

void cl_gemm_q8_0_neon(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                       float *output, size_t output_stride) {
    gemm_q8_0(packed, activation_tile, k, tiles, output, output_stride);
}
