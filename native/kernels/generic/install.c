#include "generic.h"
#include "tiles.h"

#define TILING(format, activation)                                                                 \
    {                                                                                              \
        .layout = #format "_8x8",                                                                  \
        .rows = CL_TILE_ROWS,                                                                      \
        .columns = CL_GENERIC_COLUMNS,                                                             \
        .tile_block_bytes = sizeof(cl_block_##format##_8x8),                                       \
        .activation_block_bytes = CL_GENERIC_COLUMNS * sizeof(cl_block_##activation),              \
        .pack_weights = cl_pack_##format##_8x8,                                                    \
        .pack_activations = cl_pack_activations_##activation##_generic,                            \
        CL_GEMV(cl_gemv_##format##_generic),                                                       \
        CL_GEMM(cl_gemm_##format##_generic),                                                       \
    }

static const cl_tiling q8_0_tiling = TILING(q8_0, q8_0);
static const cl_tiling q4_K_tiling = TILING(q4_K, q8_K);
static const cl_tiling q5_K_tiling = TILING(q5_K, q8_K);
static const cl_tiling q6_K_tiling = TILING(q6_K, q8_K);

#define INSTALL_WEIGHT(type, format)                                                               \
    (CL_INSTALL(kernels->dequantize[type], cl_dequantize_##format##_generic),                      \
     CL_INSTALL(kernels->dot[type], cl_dot_##format##_generic))

void cl_install_generic(cl_kernels *kernels) {
    CL_INSTALL(kernels->quantize[CL_Q8_0], cl_quantize_q8_0_generic);
    CL_INSTALL(kernels->quantize[CL_Q8_K], cl_quantize_q8_K_generic);

    INSTALL_WEIGHT(CL_F16, f16);
    INSTALL_WEIGHT(CL_Q4_0, q4_0);
    INSTALL_WEIGHT(CL_Q8_0, q8_0);
    INSTALL_WEIGHT(CL_IQ4_NL, iq4_nl);
    INSTALL_WEIGHT(CL_MXFP4, mxfp4);
    INSTALL_WEIGHT(CL_Q4_K, q4_K);
    INSTALL_WEIGHT(CL_Q5_K, q5_K);
    INSTALL_WEIGHT(CL_Q6_K, q6_K);
    INSTALL_WEIGHT(CL_IQ4_XS, iq4_xs);
    INSTALL_WEIGHT(CL_IQ2_XXS, iq2_xxs);
    INSTALL_WEIGHT(CL_IQ2_XS, iq2_xs);
    INSTALL_WEIGHT(CL_IQ3_XXS, iq3_xxs);
    CL_INSTALL(kernels->dot_f16, cl_dot_f16_f16_generic);

    kernels->tiling[CL_Q8_0] = &q8_0_tiling;
    kernels->tiling[CL_Q4_K] = &q4_K_tiling;
    kernels->tiling[CL_Q5_K] = &q5_K_tiling;
    kernels->tiling[CL_Q6_K] = &q6_K_tiling;

    CL_INSTALL(kernels->rms_norm, cl_rms_norm_f32_generic);
    CL_INSTALL(kernels->soft_max, cl_soft_max_f32_generic);
    CL_INSTALL(kernels->silu, cl_silu_f32_generic);
}
