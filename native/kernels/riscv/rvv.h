// The RVV tier. Kernels whose best register grouping depends on VLEN are written once, as
// templates, and built by vl128.c, vl256.c and wide.c. Those declared here run unchanged at any
// VLEN.
#pragma once

// GCC reorders vector code with no regard for register groups or for changes of vtype, which adds
// spills and vsetvli instructions. These keep the order of the source until registers are assigned.
// Include this file ahead of others that define inline functions, or they will not be inlined.
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns", "no-tree-ter")
#endif

#include "kernels.h"

#define INLINE static inline __attribute__((always_inline))

// Vectors cannot form arrays, so these repeat a statement with numbered names.
#define REPEAT4(STEP) STEP(0) STEP(1) STEP(2) STEP(3)
#define REPEAT8(STEP) REPEAT4(STEP) STEP(4) STEP(5) STEP(6) STEP(7)

// Activation rows in a tile. They are plain quantized rows, one after another.
enum { TILE_COLUMNS = 4 };

void cl_install_sized_rvv_vl128(cl_kernels *kernels);
void cl_install_sized_rvv_vl256(cl_kernels *kernels);
void cl_install_sized_rvv(cl_kernels *kernels);

cl_dequantize_fn cl_dequantize_f16_rvv;
cl_matvec_fn cl_matvec_f16_rvv;
extern const cl_panels cl_panels_f16_rvv;
cl_row_fn cl_rms_norm_f32_rvv, cl_soft_max_f32_rvv, cl_silu_f32_rvv;

CL_EACH_TUNED(CL_DECLARE_KERNEL, dequantize, rvv)
CL_EACH_REPACKED(CL_DECLARE_KERNEL, gemv, rvv)
CL_EACH_REPACKED(CL_DECLARE_KERNEL, gemm, rvv)

// Lets the compiler load and store a cl_half straight to and from a float register.
typedef _Float16 __attribute__((may_alias)) stored_half;

INLINE float load_half(const cl_half *half) {
    return (float)*(const stored_half *)half;
}

INLINE size_t at_most(size_t limit, int64_t n) {
    return (size_t)n < limit ? (size_t)n : limit;
}
