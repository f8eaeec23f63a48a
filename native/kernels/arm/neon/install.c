#include "arm/install.h"

void cl_install_neon(cl_kernels *kernels) {
    CL_INSTALL(kernels->quantize[CL_Q8_0], cl_quantize_q8_0_neon);
    CL_INSTALL(kernels->quantize[CL_Q8_K], cl_quantize_q8_K_neon);

    CL_INSTALL(kernels->dequantize[CL_F16], cl_dequantize_f16_neon);
    CL_INSTALL(kernels->dequantize[CL_Q8_0], cl_dequantize_q8_0_neon);
    CL_INSTALL(kernels->dequantize[CL_Q4_0], cl_dequantize_q4_0_neon);
    CL_INSTALL(kernels->dequantize[CL_IQ4_NL], cl_dequantize_iq4_nl_neon);
    CL_INSTALL(kernels->dequantize[CL_MXFP4], cl_dequantize_mxfp4_neon);
    CL_INSTALL(kernels->dequantize[CL_Q4_K], cl_dequantize_q4_K_neon);
    CL_INSTALL(kernels->dequantize[CL_Q5_K], cl_dequantize_q5_K_neon);
    CL_INSTALL(kernels->dequantize[CL_Q6_K], cl_dequantize_q6_K_neon);
    CL_INSTALL(kernels->dequantize[CL_IQ4_XS], cl_dequantize_iq4_xs_neon);
    CL_INSTALL(kernels->dequantize[CL_IQ2_XXS], cl_dequantize_iq2_xxs_neon);
    CL_INSTALL(kernels->dequantize[CL_IQ2_XS], cl_dequantize_iq2_xs_neon);
    CL_INSTALL(kernels->dequantize[CL_IQ3_XXS], cl_dequantize_iq3_xxs_neon);

    CL_INSTALL(kernels->dot[CL_F16], cl_dot_f16_neon);
    CL_INSTALL(kernels->dot_f16, cl_dot_f16_f16_neon);
    CL_INSTALL(kernels->matvec[CL_F16], cl_matvec_f16_neon);
    ARM_INSTALL_DOTS(kernels, neon);
    ARM_INSTALL_TILINGS(kernels, neon, neon);

    CL_INSTALL(kernels->rms_norm, cl_rms_norm_f32_neon);
    CL_INSTALL(kernels->soft_max, cl_soft_max_f32_neon);
    CL_INSTALL(kernels->silu, cl_silu_f32_neon);
    kernels->panels[CL_F16] = &cl_panels_f16_neon;
}
