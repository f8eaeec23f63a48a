// The Arm kernels. A tier's install function relies on those of the tiers below having run.
#pragma once

#include "kernels.h"

cl_quantize_fn cl_quantize_q8_0_neon, cl_quantize_q8_K_neon;
void cl_pack_activations_q8_0_neon(const float *source, size_t stride, int64_t k, void *tile);
void cl_pack_activations_q8_K_neon(const float *source, size_t stride, int64_t k, void *tile);

cl_dequantize_fn cl_dequantize_f16_neon;
cl_dot_fn cl_dot_f16_neon, cl_dot_f16_f16_neon;
cl_matvec_fn cl_matvec_f16_neon;
cl_row_fn cl_rms_norm_f32_neon, cl_soft_max_f32_neon, cl_silu_f32_neon;

CL_EACH_TUNED(CL_DECLARE_KERNEL, dequantize, neon)
CL_EACH_TUNED(CL_DECLARE_KERNEL, dot, neon)
CL_EACH_TUNED(CL_DECLARE_KERNEL, dot, dotprod)
CL_EACH_REPACKED(CL_DECLARE_KERNEL, gemv, neon)
CL_EACH_REPACKED(CL_DECLARE_KERNEL, gemv, dotprod)
CL_EACH_REPACKED(CL_DECLARE_KERNEL, gemm, neon)
CL_EACH_REPACKED(CL_DECLARE_KERNEL, gemm, dotprod)
CL_EACH_REPACKED(CL_DECLARE_KERNEL, gemm, i8mm)

extern const cl_panels cl_panels_f16_neon;
void cl_install_panels_dotprod(cl_kernels *kernels);
void cl_install_panels_i8mm(cl_kernels *kernels);
