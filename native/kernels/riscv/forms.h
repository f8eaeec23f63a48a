// Panels on RVV. As in a tile, each row has a lane, and a block is a sequence of vectors: the codes
// as signed bytes, then the other fields. A tile of activations has the first plain block of each
// column, then the second.
#pragma once

#include "tiles.h"

#include "panels.h"

// Where each field starts, in bytes of one row.
enum { SMALL_D = CL_BLOCK, SMALL_BYTES = SMALL_D + 4 };
enum {
    SUPER_SCALES = CL_SUPER_BLOCK, // of each 16 elements
    SUPER_MINIMUMS = SUPER_SCALES + 16,
    SUPER_D = SUPER_MINIMUMS + 8,
    SUPER_DMIN = SUPER_D + 4,
    SUPER_BYTES = SUPER_DMIN + 4,
};

typedef void form_fn(cl_unpack_fn *unpack, float unit, const cl_patch *patch);

// A run is as many products as surely fit in 16 bits: 256 over the largest magnitude of a code.
form_fn cl_multiply_small_run2_rvv, cl_multiply_small_run16_rvv, cl_multiply_run2_rvv,
    cl_multiply_run4_rvv, cl_multiply_run8_rvv, cl_multiply_minimums_run8_rvv,
    cl_multiply_minimums_run16_rvv;

#define DECLARE_MATMUL(name, ...) cl_patch_fn cl_matmul_##name##_rvv;
CL_EACH_TUNED(DECLARE_MATMUL)
