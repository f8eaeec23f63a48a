// The "lanes8" layouts. A tile has eight weight rows, one to each 32-bit lane, so a product needs
// no sum across lanes: four activation bytes are repeated over the vector and meet all eight rows.
//
// A tile block holds the f16 scales of its eight blocks, then their other fields, interleaved four
// bytes at a time. An activation tile has plain blocks: the first of every column, then the second.
#pragma once

#include "vectors.h"

enum { TILE_ROWS = 8 };

// The same four bytes of each row.
typedef uint8_t tile_lanes[4 * TILE_ROWS];

// Spreads the `bytes` bytes of a block's field over lane `row`.
INLINE void interleave(tile_lanes *target, int row, const void *field, size_t bytes) {
    for (size_t i = 0; i < bytes / 4; i++)
        memcpy(&target[i][4 * row], (const uint8_t *)field + 4 * i, 4);
}

INLINE const void *row_at(const void *rows, size_t stride, int row) {
    return (const uint8_t *)rows + row * stride;
}

INLINE float *output_row(float *output, size_t stride, int column) {
    return (float *)((uint8_t *)output + column * stride);
}
