// Repacked K formats times a tile of activation rows, with smmla.
#include "arm/gemm.h"
#include "arm/arm.h"

void cl_gemm_q4_K_i8mm(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                       float *output, size_t output_stride) {
    gemm_super_blocks(CL_Q4_K, packed, activation_tile, k, tiles, output, output_stride);
}

void cl_gemm_q5_K_i8mm(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                       float *output, size_t output_stride) {
    gemm_super_blocks(CL_Q5_K, packed, activation_tile, k, tiles, output, output_stride);
}

void cl_gemm_q6_K_i8mm(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                       float *output, size_t output_stride) {
    gemm_super_blocks(CL_Q6_K, packed, activation_tile, k, tiles, output, output_stride);
}
