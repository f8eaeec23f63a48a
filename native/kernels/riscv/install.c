#include <riscv_vector.h>

#include "rvv.h"

void cl_install_rvv(cl_kernels *kernels) {
    CL_INSTALL(kernels->dequantize[CL_F16], cl_dequantize_f16_rvv);
    CL_EACH_TUNED(CL_INSTALL_KERNEL, dequantize, rvv)
    CL_INSTALL(kernels->matvec[CL_F16], cl_matvec_f16_rvv);
    kernels->panels[CL_F16] = &cl_panels_f16_rvv;
    CL_INSTALL(kernels->rms_norm, cl_rms_norm_f32_rvv);
    CL_INSTALL(kernels->soft_max, cl_soft_max_f32_rvv);
    CL_INSTALL(kernels->silu, cl_silu_f32_rvv);

    const size_t vlen = 8 * __riscv_vsetvlmax_e8m1();
    if (vlen == 128) {
        cl_install_sized_rvv_vl128(kernels);
    } else if (vlen == 256) {
        cl_install_sized_rvv_vl256(kernels);
    } else {
        cl_install_sized_rvv(kernels);
    }
}
