// The kernels of the AVX2 tier, which also needs FMA, F16C and BMI2.
#pragma once

#include "kernels.h"

cl_quantize_fn cl_quantize_q8_0_avx2, cl_quantize_q8_K_avx2;

cl_dequantize_fn cl_dequantize_f16_avx2, cl_dequantize_q8_0_avx2, cl_dequantize_q4_0_avx2,
    cl_dequantize_iq4_nl_avx2, cl_dequantize_mxfp4_avx2, cl_dequantize_q4_K_avx2,
    cl_dequantize_q5_K_avx2, cl_dequantize_q6_K_avx2, cl_dequantize_iq4_xs_avx2,
    cl_dequantize_iq2_xxs_avx2, cl_dequantize_iq2_xs_avx2, cl_dequantize_iq3_xxs_avx2;

cl_dot_fn cl_dot_f16_avx2, cl_dot_f16_f16_avx2, cl_dot_q8_0_avx2, cl_dot_q4_0_avx2,
    cl_dot_iq4_nl_avx2, cl_dot_mxfp4_avx2, cl_dot_q4_K_avx2, cl_dot_q5_K_avx2, cl_dot_q6_K_avx2,
    cl_dot_iq4_xs_avx2, cl_dot_iq2_xxs_avx2, cl_dot_iq2_xs_avx2, cl_dot_iq3_xxs_avx2;

cl_matvec_fn cl_matvec_f16_avx2, cl_matvec_q4_0_avx2, cl_matvec_iq4_nl_avx2, cl_matvec_mxfp4_avx2,
    cl_matvec_iq4_xs_avx2;

cl_gemv_fn cl_gemv_q8_0_avx2, cl_gemv_q4_K_avx2, cl_gemv_q5_K_avx2, cl_gemv_q6_K_avx2;

cl_row_fn cl_rms_norm_f32_avx2, cl_soft_max_f32_avx2, cl_silu_f32_avx2;

extern const cl_tiling cl_tiling_q8_0_avx2, cl_tiling_q4_K_avx2, cl_tiling_q5_K_avx2,
    cl_tiling_q6_K_avx2;

extern const cl_panels cl_panels_f16_avx2, cl_panels_q8_0_avx2, cl_panels_q4_0_avx2,
    cl_panels_iq4_nl_avx2, cl_panels_mxfp4_avx2, cl_panels_q4_K_avx2, cl_panels_q5_K_avx2,
    cl_panels_q6_K_avx2, cl_panels_iq4_xs_avx2, cl_panels_iq2_xxs_avx2, cl_panels_iq2_xs_avx2,
    cl_panels_iq3_xxs_avx2;
