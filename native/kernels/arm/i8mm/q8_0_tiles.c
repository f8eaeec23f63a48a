// Repacked q8_0, with smmla.
#include "arm/q8_0_tiles.h"
#include "arm/arm.h"

void cl_gemm_q8_0_i8mm(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                       float *output, size_t output_stride) {
    gemm_q8_0(packed, activation_tile, k, tiles, output, output_stride);
}
