// The AVX-512 tier, which needs F, DQ, BW and VL.
#include "kernels.h"

extern const cl_panels cl_panels_f16_avx512;
CL_EACH_TUNED(CL_DECLARE_RECORD, panels, avx512)

void cl_install_avx512(cl_kernels *kernels) {
    kernels->panels[CL_F16] = &cl_panels_f16_avx512;
    CL_EACH_TUNED(CL_INSTALL_RECORD, panels, avx512)
}
