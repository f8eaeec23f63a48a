// Fills the dispatch table with the AVX2 tier.
#include "avx2.h"

void cl_install_avx2(cl_kernels *kernels) {
    CL_INSTALL(kernels->quantize[CL_Q8_0], cl_quantize_q8_0_avx2);
    CL_INSTALL(kernels->quantize[CL_Q8_K], cl_quantize_q8_K_avx2);

    CL_INSTALL(kernels->dequantize[CL_F16], cl_dequantize_f16_avx2);
    CL_INSTALL(kernels->dequantize[CL_Q8_0], cl_dequantize_q8_0_avx2);
    CL_INSTALL(kernels->dequantize[CL_Q4_0], cl_dequantize_q4_0_avx2);
    CL_INSTALL(kernels->dequantize[CL_IQ4_NL], cl_dequantize_iq4_nl_avx2);
    CL_INSTALL(kernels->dequantize[CL_MXFP4], cl_dequantize_mxfp4_avx2);
    CL_INSTALL(kernels->dequantize[CL_Q4_K], cl_dequantize_q4_K_avx2);
    CL_INSTALL(kernels->dequantize[CL_Q5_K], cl_dequantize_q5_K_avx2);
    CL_INSTALL(kernels->dequantize[CL_Q6_K], cl_dequantize_q6_K_avx2);
    CL_INSTALL(kernels->dequantize[CL_IQ4_XS], cl_dequantize_iq4_xs_avx2);
    CL_INSTALL(kernels->dequantize[CL_IQ2_XXS], cl_dequantize_iq2_xxs_avx2);
    CL_INSTALL(kernels->dequantize[CL_IQ2_XS], cl_dequantize_iq2_xs_avx2);
    CL_INSTALL(kernels->dequantize[CL_IQ3_XXS], cl_dequantize_iq3_xxs_avx2);

    CL_INSTALL(kernels->dot[CL_F16], cl_dot_f16_avx2);
    CL_INSTALL(kernels->dot[CL_Q8_0], cl_dot_q8_0_avx2);
    CL_INSTALL(kernels->dot[CL_Q4_0], cl_dot_q4_0_avx2);
    CL_INSTALL(kernels->dot[CL_IQ4_NL], cl_dot_iq4_nl_avx2);
    CL_INSTALL(kernels->dot[CL_MXFP4], cl_dot_mxfp4_avx2);
    CL_INSTALL(kernels->dot[CL_Q4_K], cl_dot_q4_K_avx2);
    CL_INSTALL(kernels->dot[CL_Q5_K], cl_dot_q5_K_avx2);
    CL_INSTALL(kernels->dot[CL_Q6_K], cl_dot_q6_K_avx2);
    CL_INSTALL(kernels->dot[CL_IQ4_XS], cl_dot_iq4_xs_avx2);
    CL_INSTALL(kernels->dot[CL_IQ2_XXS], cl_dot_iq2_xxs_avx2);
    CL_INSTALL(kernels->dot[CL_IQ2_XS], cl_dot_iq2_xs_avx2);
    CL_INSTALL(kernels->dot[CL_IQ3_XXS], cl_dot_iq3_xxs_avx2);
    CL_INSTALL(kernels->dot_f16, cl_dot_f16_f16_avx2);

    CL_INSTALL(kernels->matvec[CL_F16], cl_matvec_f16_avx2);
    CL_INSTALL(kernels->matvec[CL_Q4_0], cl_matvec_q4_0_avx2);
    CL_INSTALL(kernels->matvec[CL_IQ4_NL], cl_matvec_iq4_nl_avx2);
    CL_INSTALL(kernels->matvec[CL_MXFP4], cl_matvec_mxfp4_avx2);
    CL_INSTALL(kernels->matvec[CL_IQ4_XS], cl_matvec_iq4_xs_avx2);

    CL_INSTALL(kernels->rms_norm, cl_rms_norm_f32_avx2);
    CL_INSTALL(kernels->soft_max, cl_soft_max_f32_avx2);
    CL_INSTALL(kernels->silu, cl_silu_f32_avx2);

    kernels->tiling[CL_Q8_0] = &cl_tiling_q8_0_avx2;
    kernels->tiling[CL_Q4_K] = &cl_tiling_q4_K_avx2;
    kernels->tiling[CL_Q5_K] = &cl_tiling_q5_K_avx2;
    kernels->tiling[CL_Q6_K] = &cl_tiling_q6_K_avx2;

    kernels->panels[CL_F16] = &cl_panels_f16_avx2;
    kernels->panels[CL_Q8_0] = &cl_panels_q8_0_avx2;
    kernels->panels[CL_Q4_0] = &cl_panels_q4_0_avx2;
    kernels->panels[CL_IQ4_NL] = &cl_panels_iq4_nl_avx2;
    kernels->panels[CL_MXFP4] = &cl_panels_mxfp4_avx2;
    kernels->panels[CL_Q4_K] = &cl_panels_q4_K_avx2;
    kernels->panels[CL_Q5_K] = &cl_panels_q5_K_avx2;
    kernels->panels[CL_Q6_K] = &cl_panels_q6_K_avx2;
    kernels->panels[CL_IQ4_XS] = &cl_panels_iq4_xs_avx2;
    kernels->panels[CL_IQ2_XXS] = &cl_panels_iq2_xxs_avx2;
    kernels->panels[CL_IQ2_XS] = &cl_panels_iq2_xs_avx2;
    kernels->panels[CL_IQ3_XXS] = &cl_panels_iq3_xxs_avx2;
}
