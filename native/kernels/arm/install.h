// Fills the slots whose kernels differ between the Arm tiers only in their suffix.
#pragma once

#include "arm/arm.h"
#include "arm/tiles.h"

#define ARM_INSTALL_DOTS(kernels, tier)                                                            \
    do {                                                                                           \
        CL_INSTALL((kernels)->dot[CL_Q8_0], cl_dot_q8_0_##tier);                                   \
        CL_INSTALL((kernels)->dot[CL_Q4_0], cl_dot_q4_0_##tier);                                   \
        CL_INSTALL((kernels)->dot[CL_IQ4_NL], cl_dot_iq4_nl_##tier);                               \
        CL_INSTALL((kernels)->dot[CL_MXFP4], cl_dot_mxfp4_##tier);                                 \
        CL_INSTALL((kernels)->dot[CL_Q4_K], cl_dot_q4_K_##tier);                                   \
        CL_INSTALL((kernels)->dot[CL_Q5_K], cl_dot_q5_K_##tier);                                   \
        CL_INSTALL((kernels)->dot[CL_Q6_K], cl_dot_q6_K_##tier);                                   \
        CL_INSTALL((kernels)->dot[CL_IQ4_XS], cl_dot_iq4_xs_##tier);                               \
        CL_INSTALL((kernels)->dot[CL_IQ2_XXS], cl_dot_iq2_xxs_##tier);                             \
        CL_INSTALL((kernels)->dot[CL_IQ2_XS], cl_dot_iq2_xs_##tier);                               \
        CL_INSTALL((kernels)->dot[CL_IQ3_XXS], cl_dot_iq3_xxs_##tier);                             \
    } while (0)

#define ARM_INSTALL_TILING(kernels, type, format, activation, gemv_tier, gemm_tier)                \
    do {                                                                                           \
        static const cl_tiling tiling = {                                                          \
            .layout = #format "_8x8",                                                              \
            .rows = CL_TILE_ROWS,                                                                  \
            .columns = TILE_COLUMNS,                                                               \
            .tile_block_bytes = sizeof(cl_block_##format##_8x8),                                   \
            .activation_block_bytes = sizeof(activation##_tile_block),                             \
            .pack_weights = cl_pack_##format##_8x8,                                                \
            .pack_activations = cl_pack_activations_##activation##_neon,                           \
            CL_GEMV(cl_gemv_##format##_##gemv_tier),                                               \
            CL_GEMM(cl_gemm_##format##_##gemm_tier),                                               \
        };                                                                                         \
        (kernels)->tiling[type] = &tiling;                                                         \
    } while (0)

#define ARM_INSTALL_TILINGS(kernels, gemv_tier, gemm_tier)                                         \
    do {                                                                                           \
        ARM_INSTALL_TILING(kernels, CL_Q8_0, q8_0, q8_0, gemv_tier, gemm_tier);                    \
        ARM_INSTALL_TILING(kernels, CL_Q4_K, q4_K, q8_K, gemv_tier, gemm_tier);                    \
        ARM_INSTALL_TILING(kernels, CL_Q5_K, q5_K, q8_K, gemv_tier, gemm_tier);                    \
        ARM_INSTALL_TILING(kernels, CL_Q6_K, q6_K, q8_K, gemv_tier, gemm_tier);                    \
    } while (0)
