// A block of each of eight rows of q8_0.
#pragma once

#include "tiles.h"

typedef struct {
    cl_half d[TILE_ROWS];
    tile_lanes qs[8];
} q8_0_tile;

INLINE void pack_block(const cl_block_q8_0 *w, size_t stride, q8_0_tile *tile) {
    store_halves(tile->d, &w->d, stride);
    interleave(tile->qs, w->qs, stride, sizeof w->qs);
}
