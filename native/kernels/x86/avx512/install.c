#include "avx512.h"

void cl_install_avx512(cl_kernels *kernels) {
    kernels->panels[CL_F16] = &cl_panels_f16_avx512;
    kernels->panels[CL_Q8_0] = &cl_panels_q8_0_avx512;
    kernels->panels[CL_Q4_0] = &cl_panels_q4_0_avx512;
    kernels->panels[CL_IQ4_NL] = &cl_panels_iq4_nl_avx512;
    kernels->panels[CL_MXFP4] = &cl_panels_mxfp4_avx512;
    kernels->panels[CL_Q4_K] = &cl_panels_q4_K_avx512;
    kernels->panels[CL_Q5_K] = &cl_panels_q5_K_avx512;
    kernels->panels[CL_Q6_K] = &cl_panels_q6_K_avx512;
    kernels->panels[CL_IQ4_XS] = &cl_panels_iq4_xs_avx512;
    kernels->panels[CL_IQ2_XXS] = &cl_panels_iq2_xxs_avx512;
    kernels->panels[CL_IQ2_XS] = &cl_panels_iq2_xs_avx512;
    kernels->panels[CL_IQ3_XXS] = &cl_panels_iq3_xxs_avx512;
}
