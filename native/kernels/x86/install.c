// Fills the dispatch table with the AVX2 tier.
#include "avx2.h"

void cl_install_avx2(cl_kernels *kernels) {
    CL_INSTALL(kernels->quantize[CL_Q8_0], cl_quantize_q8_0_avx2);
    CL_INSTALL(kernels->quantize[CL_Q8_K], cl_quantize_q8_K_avx2);

    CL_INSTALL(kernels->dequantize[CL_F16], cl_dequantize_f16_avx2);
    CL_INSTALL(kernels->dot[CL_F16], cl_dot_f16_avx2);
    CL_INSTALL(kernels->dot_f16, cl_dot_f16_f16_avx2);
    kernels->panels[CL_F16] = &cl_panels_f16_avx2;

    CL_EACH_TUNED(CL_INSTALL_KERNEL, dequantize, avx2)
    CL_EACH_TUNED(CL_INSTALL_KERNEL, dot, avx2)
    CL_EACH_TUNED(CL_INSTALL_RECORD, panels, avx2)
    CL_EACH_REPACKED(CL_INSTALL_RECORD, tiling, avx2)

    CL_INSTALL(kernels->matvec[CL_F16], cl_matvec_f16_avx2);
    CL_INSTALL(kernels->matvec[CL_Q4_0], cl_matvec_q4_0_avx2);
    CL_INSTALL(kernels->matvec[CL_IQ4_NL], cl_matvec_iq4_nl_avx2);
    CL_INSTALL(kernels->matvec[CL_MXFP4], cl_matvec_mxfp4_avx2);
    CL_INSTALL(kernels->matvec[CL_IQ4_XS], cl_matvec_iq4_xs_avx2);

    CL_INSTALL(kernels->rms_norm, cl_rms_norm_f32_avx2);
    CL_INSTALL(kernels->soft_max, cl_soft_max_f32_avx2);
    CL_INSTALL(kernels->silu, cl_silu_f32_avx2);
}
