// The kernels of the AVX2 tier, which also needs FMA, F16C and BMI2.
#pragma once

#include "kernels.h"

cl_quantize_fn cl_quantize_q8_0_avx2, cl_quantize_q8_K_avx2;

cl_dequantize_fn cl_dequantize_f16_avx2;
cl_dot_fn cl_dot_f16_avx2, cl_dot_f16_f16_avx2;
extern const cl_panels cl_panels_f16_avx2;

CL_EACH_TUNED(CL_DECLARE_KERNEL, dequantize, avx2)
CL_EACH_TUNED(CL_DECLARE_KERNEL, dot, avx2)
CL_EACH_TUNED(CL_DECLARE_RECORD, panels, avx2)
CL_EACH_REPACKED(CL_DECLARE_KERNEL, gemv, avx2)
CL_EACH_REPACKED(CL_DECLARE_RECORD, tiling, avx2)

cl_matvec_fn cl_matvec_f16_avx2, cl_matvec_q4_0_avx2, cl_matvec_iq4_nl_avx2, cl_matvec_mxfp4_avx2,
    cl_matvec_iq4_xs_avx2;

cl_row_fn cl_rms_norm_f32_avx2, cl_soft_max_f32_avx2, cl_silu_f32_avx2;
