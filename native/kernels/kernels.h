// What a tier gives the dispatcher. Arguments are checked before they reach a kernel, and n > 0.
//
// Kernels are named cl_<operation>_<type>_<tier>[_vl<bits>], such as cl_dot_q6_K_avx2,
// cl_gemm_q4_K_i8mm, cl_dot_f16_f16_neon, cl_silu_f32_rvv or cl_dot_q8_0_rvv_vl128.
//
// A *_template.h defines its kernels once for each file that includes it. That file defines TIER,
// and the template writes cl_dot_q8_0_rvv_vl128 as KERNEL(dot_q8_0).
#pragma once

#include "blocks.h"
#include "crosslane_kernels.h"

#define KERNEL(name) CL_SYMBOL(name, TIER)
#define CL_SYMBOL(name, tier) CL_PASTED_SYMBOL(name, tier)
#define CL_PASTED_SYMBOL(name, tier) cl_##name##_##tier

typedef void cl_quantize_fn(const float *source, void *blocks, int64_t n);
typedef void cl_dequantize_fn(const void *blocks, float *values, int64_t n);
typedef float cl_dot_fn(const void *weights, const void *activations, int64_t n);
typedef void cl_matvec_fn(const void *weights, size_t weight_stride, const void *activations,
                          int64_t k, int64_t m, float *output);
// `parameter` is the epsilon of rms_norm or the scale of soft_max; silu ignores it.
typedef void cl_row_fn(const float *x, float *y, int64_t n, float parameter);

// `tiles` consecutive weight tiles with one plain row of quantized activations.
typedef void cl_gemv_fn(const void *packed, const void *activations, int64_t k, int64_t tiles,
                        float *output);
// `tiles` consecutive weight tiles with one activation tile.
typedef void cl_gemm_fn(const void *packed, const void *activation_tile, int64_t k, int64_t tiles,
                        float *output, size_t output_stride);

// Quantizes as cl_quantize does, and interleaves. The rows of `source` are `stride` bytes apart.
typedef void cl_pack_activations_fn(const float *source, size_t stride, int64_t k, void *tile);

// A repacked layout and the kernels that read it. A tile is `rows` whole weight rows; an
// activation tile is `columns` whole activation rows. Both start on 4-byte alignment.
typedef struct {
    const char *layout;
    int32_t rows;
    int32_t columns;
    int32_t tile_block_bytes;       // of one block of each of the `rows` rows
    int32_t activation_block_bytes; // of one block of each of the `columns` rows
    void (*pack_weights)(const void *weights, size_t stride, int64_t k, void *tile);
    cl_pack_activations_fn *pack_activations;
    cl_gemv_fn *gemv;
    cl_gemm_fn *gemm; // NULL if the type's panels take tiles
    const char *gemv_name;
    const char *gemm_name;
} cl_tiling;

#define CL_GEMV(function) .gemv = function, .gemv_name = #function
#define CL_GEMM(function) .gemm = function, .gemm_name = #function

// Part of a product: whole panels of weight rows, with whole tiles of activation rows.
typedef struct {
    const char *weights;
    size_t weight_stride; // from row to row; in tiles, the bytes of one row
    const char *activations;
    size_t activation_stride; // from tile to tile
    int64_t k, m, n;
    float *output;
    size_t output_stride;
} cl_patch;

typedef void cl_patch_fn(const cl_patch *patch);

// The product of many activation rows with weights that need no repacking. See panels.h.
typedef struct {
    int32_t rows;    // of a panel
    int32_t columns; // of an activation tile
    int32_t activation_block_bytes;
    int32_t patch_rows;                       // 0 for the usual number
    int32_t padded_blocks;                    // at most so many more than a row has
    cl_pack_activations_fn *pack_activations; // NULL if floats are read where they are
    cl_patch_fn *plain;
    cl_patch_fn *tiled; // from repacked weights; NULL leaves those to their gemm
    const char *plain_name;
    const char *tiled_name;
} cl_panels;

#define CL_PLAIN(function) .plain = function, .plain_name = #function
#define CL_TILED(function) .tiled = function, .tiled_name = #function
#define CL_EXPANDED_PLAIN(function) CL_PLAIN(function) // for a name that a macro makes
#define CL_HAS_PANELS // the runner's adapter also serves copies of the library that have none

#define CL_SLOT(signature)                                                                         \
    struct {                                                                                       \
        signature *run;                                                                            \
        const char *name;                                                                          \
    }

typedef struct {
    CL_SLOT(cl_quantize_fn) quantize[CL_TYPE_LIMIT];
    CL_SLOT(cl_dequantize_fn) dequantize[CL_TYPE_LIMIT];
    CL_SLOT(cl_dot_fn) dot[CL_TYPE_LIMIT];
    CL_SLOT(cl_dot_fn) dot_f16;
    CL_SLOT(cl_matvec_fn) matvec[CL_TYPE_LIMIT];
    CL_SLOT(cl_row_fn) rms_norm, soft_max, silu;
    const cl_tiling *tiling[CL_TYPE_LIMIT];
    const cl_panels *panels[CL_TYPE_LIMIT];
} cl_kernels;

#define CL_INSTALL(slot, function) ((slot).run = function, (slot).name = #function)

// For the type table, as in CL_EACH_TUNED(CL_INSTALL_KERNEL, dot, avx2). A record is a type's
// `tiling` or `panels`. Those that install expect `kernels` in scope.
#define CL_DECLARE_KERNEL(name, id, activation, op, tier) cl_##op##_fn cl_##op##_##name##_##tier;
#define CL_INSTALL_KERNEL(name, id, activation, op, tier)                                          \
    CL_INSTALL(kernels->op[id], cl_##op##_##name##_##tier);
#define CL_DECLARE_RECORD(name, id, activation, kind, tier)                                        \
    extern const cl_##kind cl_##kind##_##name##_##tier;
#define CL_INSTALL_RECORD(name, id, activation, kind, tier)                                        \
    kernels->kind[id] = &cl_##kind##_##name##_##tier;

// Each tier overwrites the slots that it serves, on top of the tiers below it.
void cl_install_generic(cl_kernels *kernels);
void cl_install_avx2(cl_kernels *kernels);
void cl_install_avx512(cl_kernels *kernels);
void cl_install_avx512vnni(cl_kernels *kernels);
void cl_install_neon(cl_kernels *kernels);
void cl_install_dotprod(cl_kernels *kernels);
void cl_install_i8mm(cl_kernels *kernels);
void cl_install_rvv(cl_kernels *kernels);
