// The kernels that are built once for each VLEN. The including file defines VLEN and TIER.
#pragma once

#include "dot_block32_template.h"
#include "dot_f16_template.h"
#include "dot_grid_template.h"
#include "dot_iq4_xs_template.h"
#include "dot_q4_K_template.h"
#include "dot_q6_K_template.h"
#include "forms.h"
#include "quantize_template.h"

// The library's macros take a name as it is written; these expand KERNEL() first.
#define INSTALL(slot, function) CL_INSTALL(kernels->slot, function)
#define TEXT(value) #value
#define LAYOUT(type, rows) #type "_" TEXT(rows) "x1_rvv"

#if VLEN == 128
#define TILE_ROWS 16
#else
#define TILE_ROWS 32
#endif

#define TILING(type, activation, bytes)                                                            \
    static const cl_tiling tiling_##type = {                                                       \
        .layout = LAYOUT(type, TILE_ROWS),                                                         \
        .rows = TILE_ROWS,                                                                         \
        .columns = TILE_COLUMNS,                                                                   \
        .tile_block_bytes = TILE_ROWS * (bytes),                                                   \
        .activation_block_bytes = TILE_COLUMNS * sizeof(cl_block_##activation),                    \
        .pack_weights = cl_pack_##type##_rvv,                                                      \
        .pack_activations = pack_##activation,                                                     \
        CL_GEMV(cl_gemv_##type##_rvv),                                                             \
        CL_GEMM(cl_gemm_##type##_rvv),                                                             \
    }

static void pack_q8_0(const float *source, size_t stride, int64_t k, void *tile) {
    for (int c = 0; c < TILE_COLUMNS; c++) {
        cl_block_q8_0 *row = (cl_block_q8_0 *)tile + c * (k / CL_BLOCK);
        KERNEL(quantize_q8_0)(source + c * (stride / sizeof(float)), row, k);
    }
}

static void pack_q8_K(const float *source, size_t stride, int64_t k, void *tile) {
    for (int c = 0; c < TILE_COLUMNS; c++) {
        cl_block_q8_K *row = (cl_block_q8_K *)tile + c * (k / CL_SUPER_BLOCK);
        KERNEL(quantize_q8_K)(source + c * (stride / sizeof(float)), row, k);
    }
}

TILING(q4_K, q8_K, Q4_K_TILE_BYTES);
TILING(q5_K, q8_K, Q5_K_TILE_BYTES);
TILING(q6_K, q8_K, Q6_K_TILE_BYTES);
TILING(q8_0, q8_0, Q8_0_TILE_BYTES);

static void interleave_q8_0(const float *source, size_t stride, int64_t k, void *tile) {
    enum { BLOCKS = 32 };
    cl_block_q8_0 plain[BLOCKS], *blocks = tile;
    for (int64_t first = 0; first < k / CL_BLOCK; first += BLOCKS) {
        const int64_t count = (int64_t)at_most(BLOCKS, k / CL_BLOCK - first);
        for (int c = 0; c < TILE_COLUMNS; c++) {
            const float *x = source + c * (stride / sizeof(float)) + first * CL_BLOCK;
            KERNEL(quantize_q8_0)(x, plain, count * CL_BLOCK);
            for (int64_t b = 0; b < count; b++) {
                cl_block_q8_0 *block = blocks + (first + b) * TILE_COLUMNS + c;
                block->d = plain[b].d;
                __riscv_vse8(block->qs, __riscv_vle8_v_i8m2(plain[b].qs, CL_BLOCK), CL_BLOCK);
            }
        }
    }
}

static void interleave_q8_K(const float *source, size_t stride, int64_t k, void *tile) {
    for (cl_block_q8_K *block = tile; k > 0; k -= CL_SUPER_BLOCK, source += CL_SUPER_BLOCK) {
        for (int c = 0; c < TILE_COLUMNS; c++) {
            KERNEL(quantize_q8_K)(source + c * (stride / sizeof(float)), block++, CL_SUPER_BLOCK);
        }
    }
}

#define PANELS(name, id, activation, ...)                                                          \
    static const cl_panels panels_##name = {                                                       \
        .rows = TILE_ROWS,                                                                         \
        .columns = TILE_COLUMNS,                                                                   \
        .activation_block_bytes = TILE_COLUMNS * sizeof(cl_block_##activation),                    \
        .pack_activations = interleave_##activation,                                               \
        CL_PLAIN(cl_matmul_##name##_rvv),                                                          \
    };

CL_EACH_TUNED(PANELS)

#define INSTALL_TYPE(name, id, ...)                                                                \
    INSTALL(dot[id], KERNEL(dot_##name));                                                          \
    kernels->panels[id] = &panels_##name;
#define INSTALL_TILING(name, id, ...) kernels->tiling[id] = &tiling_##name;

void KERNEL(install_sized)(cl_kernels *kernels) {
    INSTALL(quantize[CL_Q8_0], KERNEL(quantize_q8_0));
    INSTALL(quantize[CL_Q8_K], KERNEL(quantize_q8_K));
    INSTALL(dot_f16, KERNEL(dot_f16_f16));
    INSTALL(dot[CL_F16], KERNEL(dot_f16));
    CL_EACH_TUNED(INSTALL_TYPE)
    CL_EACH_REPACKED(INSTALL_TILING)
}
