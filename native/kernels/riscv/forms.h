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

// Each type with its activations.
#define EACH_PANEL_TYPE(STEP)                                                                      \
    STEP(q8_0, CL_Q8_0, q8_0)                                                                      \
    STEP(q4_0, CL_Q4_0, q8_0)                                                                      \
    STEP(iq4_nl, CL_IQ4_NL, q8_0)                                                                  \
    STEP(mxfp4, CL_MXFP4, q8_0)                                                                    \
    STEP(q4_K, CL_Q4_K, q8_K)                                                                      \
    STEP(q5_K, CL_Q5_K, q8_K)                                                                      \
    STEP(q6_K, CL_Q6_K, q8_K)                                                                      \
    STEP(iq4_xs, CL_IQ4_XS, q8_K)                                                                  \
    STEP(iq2_xxs, CL_IQ2_XXS, q8_K)                                                                \
    STEP(iq2_xs, CL_IQ2_XS, q8_K)                                                                  \
    STEP(iq3_xxs, CL_IQ3_XXS, q8_K)

#define DECLARE_MATMUL(name, type, activation) cl_patch_fn cl_matmul_##name##_rvv;
EACH_PANEL_TYPE(DECLARE_MATMUL)
