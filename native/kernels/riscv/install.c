#include <riscv_vector.h>

#include "rvv.h"

void cl_install_rvv(cl_kernels *kernels) {
    CL_INSTALL(kernels->dequantize[CL_F16], cl_dequantize_f16_rvv);
    CL_INSTALL(kernels->dequantize[CL_Q8_0], cl_dequantize_q8_0_rvv);
    CL_INSTALL(kernels->dequantize[CL_Q4_0], cl_dequantize_q4_0_rvv);
    CL_INSTALL(kernels->dequantize[CL_IQ4_NL], cl_dequantize_iq4_nl_rvv);
    CL_INSTALL(kernels->dequantize[CL_MXFP4], cl_dequantize_mxfp4_rvv);
    CL_INSTALL(kernels->dequantize[CL_IQ4_XS], cl_dequantize_iq4_xs_rvv);
    CL_INSTALL(kernels->dequantize[CL_Q4_K], cl_dequantize_q4_K_rvv);
    CL_INSTALL(kernels->dequantize[CL_Q5_K], cl_dequantize_q5_K_rvv);
    CL_INSTALL(kernels->dequantize[CL_Q6_K], cl_dequantize_q6_K_rvv);
    CL_INSTALL(kernels->dequantize[CL_IQ2_XXS], cl_dequantize_iq2_xxs_rvv);
    CL_INSTALL(kernels->dequantize[CL_IQ2_XS], cl_dequantize_iq2_xs_rvv);
    CL_INSTALL(kernels->dequantize[CL_IQ3_XXS], cl_dequantize_iq3_xxs_rvv);
    CL_INSTALL(kernels->matvec[CL_F16], cl_matvec_f16_rvv);
    kernels->panels[CL_F16] = &cl_panels_f16_rvv;
    CL_INSTALL(kernels->rms_norm, cl_rms_norm_f32_rvv);
    CL_INSTALL(kernels->soft_max, cl_soft_max_f32_rvv);
    CL_INSTALL(kernels->silu, cl_silu_f32_rvv);

    const size_t vlen = 8 * __riscv_vsetvlmax_e8m1();
    if (vlen == 128) {
        cl_install_rvv_vl128(kernels);
    } else if (vlen == 256) {
        cl_install_rvv_vl256(kernels);
    } else {
        cl_install_rvv_wide(kernels);
    }
}
