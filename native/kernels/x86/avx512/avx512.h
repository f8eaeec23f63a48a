// The kernels of the AVX-512 tier, which needs F, DQ, BW and VL.
#pragma once

#include "kernels.h"

extern const cl_panels cl_panels_f16_avx512, cl_panels_q8_0_avx512, cl_panels_q4_0_avx512,
    cl_panels_iq4_nl_avx512, cl_panels_mxfp4_avx512, cl_panels_q4_K_avx512, cl_panels_q5_K_avx512,
    cl_panels_q6_K_avx512, cl_panels_iq4_xs_avx512, cl_panels_iq2_xxs_avx512,
    cl_panels_iq2_xs_avx512, cl_panels_iq3_xxs_avx512;
