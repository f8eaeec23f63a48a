// The portable tier: plain C, built without vectors. Its code defines the bits of every other tier.
#pragma once

#include "kernels.h"
#include "scalar.h"

cl_quantize_fn cl_quantize_q8_0_generic, cl_quantize_q8_K_generic;

cl_dequantize_fn cl_dequantize_f16_generic;
cl_dot_fn cl_dot_f16_generic, cl_dot_f16_f16_generic;

CL_EACH_QUANTIZED(CL_DECLARE_KERNEL, dequantize, generic)
CL_EACH_QUANTIZED(CL_DECLARE_KERNEL, dot, generic)
CL_EACH_REPACKED(CL_DECLARE_KERNEL, gemv, generic)
CL_EACH_REPACKED(CL_DECLARE_KERNEL, gemm, generic)

cl_row_fn cl_rms_norm_f32_generic, cl_soft_max_f32_generic, cl_silu_f32_generic;

// An activation tile is this many quantized rows, one after the other.
enum { CL_GENERIC_COLUMNS = 4 };
void cl_pack_activations_q8_0_generic(const float *source, size_t stride, int64_t k, void *tile);
void cl_pack_activations_q8_K_generic(const float *source, size_t stride, int64_t k, void *tile);

// Running sums of a row: one for each of 8 consecutive small blocks, or of 32 consecutive floats.
enum { CL_BLOCK_LANES = 8, CL_FLOAT_LANES = 32 };

// Adds the upper half of the lanes to the lower until one is left. Never returns -0.
static inline float cl_fold(float *lanes, int count) {
    for (int width = count / 2; width > 0; width /= 2)
        for (int i = 0; i < width; i++)
            lanes[i] += lanes[i + width];
    return lanes[0] + 0.0f;
}

// For short inner loops, whose counting would cost as much as their work.
#define CL_UNROLL _Pragma("GCC unroll 16")

// For a function that is specialized by its constant arguments.
#define CL_INLINE __attribute__((always_inline)) static inline

// Blocks of 256 are added in sequence. `sum` is the exact integer sum of the block's products.
static inline float cl_add_super_block(float total, cl_half d, int32_t sum,
                                       const cl_block_q8_K *a) {
    return cl_fma(cl_half_to_float(d) * (float)sum, a->d, total);
}
