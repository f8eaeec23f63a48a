#include "generic.h"
#include "tiles.h"

#define TILING(format, id, activation, ...)                                                        \
    static const cl_tiling cl_tiling_##format##_generic = {                                        \
        .layout = #format "_8x8",                                                                  \
        .rows = CL_TILE_ROWS,                                                                      \
        .columns = CL_GENERIC_COLUMNS,                                                             \
        .tile_block_bytes = sizeof(cl_block_##format##_8x8),                                       \
        .activation_block_bytes = CL_GENERIC_COLUMNS * sizeof(cl_block_##activation),              \
        .pack_weights = cl_pack_##format##_8x8,                                                    \
        .pack_activations = cl_pack_activations_##activation##_generic,                            \
        CL_GEMV(cl_gemv_##format##_generic),                                                       \
        CL_GEMM(cl_gemm_##format##_generic),                                                       \
    };

CL_EACH_REPACKED(TILING)

void cl_install_generic(cl_kernels *kernels) {
    CL_INSTALL(kernels->quantize[CL_Q8_0], cl_quantize_q8_0_generic);
    CL_INSTALL(kernels->quantize[CL_Q8_K], cl_quantize_q8_K_generic);

    CL_INSTALL(kernels->dequantize[CL_F16], cl_dequantize_f16_generic);
    CL_INSTALL(kernels->dot[CL_F16], cl_dot_f16_generic);
    CL_INSTALL(kernels->dot_f16, cl_dot_f16_f16_generic);

    CL_EACH_QUANTIZED(CL_INSTALL_KERNEL, dequantize, generic)
    CL_EACH_QUANTIZED(CL_INSTALL_KERNEL, dot, generic)
    CL_EACH_REPACKED(CL_INSTALL_RECORD, tiling, generic)

    CL_INSTALL(kernels->rms_norm, cl_rms_norm_f32_generic);
    CL_INSTALL(kernels->soft_max, cl_soft_max_f32_generic);
    CL_INSTALL(kernels->silu, cl_silu_f32_generic);
}
