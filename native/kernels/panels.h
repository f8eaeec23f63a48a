// The loops of a product by panels, which every tier and quantized type shares.
//
// A panel is a few weight rows, a chunk of their length at a time, unpacked into the form that the
// CPU multiplies fastest. It stays in the L1 cache while the tiles of activations pass by, so the
// cost of unpacking is shared among them. A type brings only its `unpack`. A tier has one
// `multiply` for all types whose codes have a like range.
#pragma once

#include "kernels.h"

// Both are on the stack.
enum { CL_PANEL_BYTES = 24 << 10 };
#ifndef CL_PANEL_SUMS
#define CL_PANEL_SUMS (8 << 10)
#endif

// Running sums of one output: one for each of 8 consecutive small blocks, or one for blocks of 256.
enum { CL_SMALL_LANES = 8 };

// `blocks` blocks of each row, from block `first` on. That is a multiple of the lanes.
typedef void cl_unpack_fn(const char *rows, size_t stride, int64_t first, int64_t blocks,
                          void *panel);

// The next panel's weights, which a kernel may fetch as it works, `step` bytes for each block.
typedef struct {
    uintptr_t at, step;
} cl_ahead;

// Adds a panel times one activation tile to their sums.
typedef void cl_multiply_fn(const void *panel, const void *tile, int64_t blocks, float *sums,
                            cl_ahead ahead);

// Folds the sums of one activation tile, multiplies them by `unit`, and adds +0.
typedef void cl_finish_fn(const float *sums, float unit, float *output, size_t output_stride);

typedef struct {
    int rows, columns;
    int block, lanes;
    size_t panel_block_bytes, activation_block_bytes;
    cl_multiply_fn *multiply;
    cl_finish_fn *finish;
} cl_panel_form;

static inline __attribute__((always_inline)) void
cl_multiply_panels(cl_panel_form form, cl_unpack_fn *unpack, float unit, const cl_patch *patch) {
    _Alignas(64) char panel[CL_PANEL_BYTES];
    _Alignas(64) float sums[CL_PANEL_SUMS];
    const int64_t blocks = patch->k / form.block, all_tiles = patch->n / form.columns;
    const int64_t chunk = CL_PANEL_BYTES / form.panel_block_bytes / form.lanes * form.lanes;
    const int64_t tile_sums = form.rows * form.columns * form.lanes;
    const int64_t most_tiles = CL_PANEL_SUMS / tile_sums;
    const size_t panel_stride = form.rows * patch->weight_stride;

    for (int64_t first_tile = 0; first_tile < all_tiles; first_tile += most_tiles) {
        const int64_t left = all_tiles - first_tile, tiles = left < most_tiles ? left : most_tiles;
        const char *weights = patch->weights;
        cl_ahead ahead = {.step = panel_stride / (size_t)(tiles * blocks)};
        for (int64_t row = 0; row < patch->m; row += form.rows, weights += panel_stride) {
            ahead.at = (uintptr_t)weights + panel_stride;
            __builtin_memset(sums, 0, (size_t)(tiles * tile_sums) * sizeof *sums);
            for (int64_t first = 0; first < blocks; first += chunk) {
                const int64_t count = blocks - first < chunk ? blocks - first : chunk;
                const char *tile = patch->activations + first_tile * patch->activation_stride +
                                   first * form.activation_block_bytes;
                unpack(weights, patch->weight_stride, first, count, panel);
                for (int64_t t = 0; t < tiles; t++, tile += patch->activation_stride) {
                    form.multiply(panel, tile, count, sums + t * tile_sums, ahead);
                    ahead.at += count * ahead.step;
                }
            }
            for (int64_t t = 0; t < tiles; t++) {
                const size_t offset = (first_tile + t) * form.columns * patch->output_stride;
                form.finish(sums + t * tile_sums, unit,
                            (float *)((char *)patch->output + offset) + row, patch->output_stride);
            }
        }
    }
}
