// The Arm kernels. A tier's install function relies on those of the tiers below having run.
#pragma once

#include "kernels.h"

cl_quantize_fn cl_quantize_q8_0_neon, cl_quantize_q8_K_neon;
void cl_pack_activations_q8_0_neon(const float *source, size_t stride, int64_t k, void *tile);
void cl_pack_activations_q8_K_neon(const float *source, size_t stride, int64_t k, void *tile);

cl_dequantize_fn cl_dequantize_f16_neon, cl_dequantize_q8_0_neon, cl_dequantize_q4_0_neon,
    cl_dequantize_iq4_nl_neon, cl_dequantize_mxfp4_neon, cl_dequantize_q4_K_neon,
    cl_dequantize_q5_K_neon, cl_dequantize_q6_K_neon, cl_dequantize_iq4_xs_neon,
    cl_dequantize_iq2_xxs_neon, cl_dequantize_iq2_xs_neon, cl_dequantize_iq3_xxs_neon;

cl_dot_fn cl_dot_f16_neon, cl_dot_f16_f16_neon;
cl_matvec_fn cl_matvec_f16_neon;
cl_row_fn cl_rms_norm_f32_neon, cl_soft_max_f32_neon, cl_silu_f32_neon;

// The kernels that several tiers compile from one source.
#define ARM_DECLARE_TIER(tier)                                                                     \
    cl_dot_fn cl_dot_q8_0_##tier, cl_dot_q4_0_##tier, cl_dot_iq4_nl_##tier, cl_dot_mxfp4_##tier,   \
        cl_dot_q4_K_##tier, cl_dot_q5_K_##tier, cl_dot_q6_K_##tier, cl_dot_iq4_xs_##tier,          \
        cl_dot_iq2_xxs_##tier, cl_dot_iq2_xs_##tier, cl_dot_iq3_xxs_##tier;                        \
    cl_gemv_fn cl_gemv_q8_0_##tier, cl_gemv_q4_K_##tier, cl_gemv_q5_K_##tier, cl_gemv_q6_K_##tier; \
    ARM_DECLARE_GEMM(tier)
#define ARM_DECLARE_GEMM(tier)                                                                     \
    cl_gemm_fn cl_gemm_q8_0_##tier, cl_gemm_q4_K_##tier, cl_gemm_q5_K_##tier, cl_gemm_q6_K_##tier

ARM_DECLARE_TIER(neon);
ARM_DECLARE_TIER(dotprod);
ARM_DECLARE_GEMM(i8mm);

extern const cl_panels cl_panels_f16_neon;
void cl_install_panels_dotprod(cl_kernels *kernels);
void cl_install_panels_i8mm(cl_kernels *kernels);
