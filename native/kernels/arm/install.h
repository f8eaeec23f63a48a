// The tilings of the Arm tiers, which differ only in the suffixes of their kernels.
#pragma once

#include "arm/arm.h"
#include "arm/tiles.h"

#define ARM_INSTALL_TILING(format, id, activation, gemv_tier, gemm_tier)                           \
    {                                                                                              \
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
        kernels->tiling[id] = &tiling;                                                             \
    }
