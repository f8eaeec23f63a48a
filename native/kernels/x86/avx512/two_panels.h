// Kernels that take two of AVX2's panels at once, so that a 512-bit tier needs no unpackers.
#pragma once

#define PANEL_BITS 512
#include "../form_vectors.h"

#define TWO_PANELS(name, unpack, form, unit)                                                       \
    cl_unpack_fn unpack;                                                                           \
    static void name##_unpack(const char *rows, size_t stride, int64_t first, int64_t blocks,      \
                              void *panel) {                                                       \
        unpack(rows, stride, first, blocks, panel);                                                \
        unpack(rows + PANEL_ROWS * stride, stride, first, blocks, (char *)panel + PART_BYTES);     \
    }                                                                                              \
    void name(const cl_patch *patch) {                                                             \
        KERNEL(multiply_##form)(name##_unpack, unit, patch);                                       \
    }

#define TWO_PANEL_FIELDS(tile, pack)                                                               \
    .rows = PARTS * PART_ROWS, .columns = COLUMNS, .activation_block_bytes = tile,                 \
    .pack_activations = pack
