#include "arm/install.h"

void cl_install_neon(cl_kernels *kernels) {
    CL_INSTALL(kernels->quantize[CL_Q8_0], cl_quantize_q8_0_neon);
    CL_INSTALL(kernels->quantize[CL_Q8_K], cl_quantize_q8_K_neon);

    CL_INSTALL(kernels->dequantize[CL_F16], cl_dequantize_f16_neon);
    CL_INSTALL(kernels->dot[CL_F16], cl_dot_f16_neon);
    CL_INSTALL(kernels->dot_f16, cl_dot_f16_f16_neon);
    CL_INSTALL(kernels->matvec[CL_F16], cl_matvec_f16_neon);

    CL_EACH_TUNED(CL_INSTALL_KERNEL, dequantize, neon)
    CL_EACH_TUNED(CL_INSTALL_KERNEL, dot, neon)
    CL_EACH_REPACKED(ARM_INSTALL_TILING, neon, neon)

    CL_INSTALL(kernels->rms_norm, cl_rms_norm_f32_neon);
    CL_INSTALL(kernels->soft_max, cl_soft_max_f32_neon);
    CL_INSTALL(kernels->silu, cl_silu_f32_neon);
    kernels->panels[CL_F16] = &cl_panels_f16_neon;
}
