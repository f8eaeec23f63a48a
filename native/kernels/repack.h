// Repacked weights: whole tiles, then the remaining rows, plain and with no gaps.
#pragma once

#include "dispatch.h"
#include "types.h"

enum { CL_TILE_ALIGNMENT = 4 };

// NULL if the type has none.
static inline const cl_tiling *cl_active_tiling(cl_type type) {
    return cl_is_type(type) ? cl_active_kernels()->tiling[type] : NULL;
}

static inline size_t cl_tile_bytes(const cl_tiling *tiling, cl_type type, int64_t k) {
    return (size_t)cl_block_count(type, k) * (size_t)tiling->tile_block_bytes;
}
