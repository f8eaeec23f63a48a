// The 8x8 layouts: one block of each of 8 weight rows, with the codes interleaved in 8-byte chunks.
// Byte b of row r lies at (b / 8) * 64 + r * 8 + b % 8. The three K layouts are ggml's.
#pragma once

#include <stddef.h>

#include "blocks.h"

enum { CL_TILE_ROWS = 8, CL_TILE_CHUNK = 8 };

// scales[g] holds the scales and minimums of group g, packed as in a plain block but indexed by
// row.
typedef struct {
    cl_half d[8], dmin[8];
    uint8_t scales[8][12];
    uint8_t qs[1024];
} cl_block_q4_K_8x8;

typedef struct {
    cl_half d[8], dmin[8];
    uint8_t scales[8][12];
    uint8_t qh[256];
    uint8_t qs[1024];
} cl_block_q5_K_8x8;

typedef struct {
    cl_half d[8];
    int8_t scales[16][8]; // by group, then by row
    uint8_t ql[1024];
    uint8_t qh[512];
} cl_block_q6_K_8x8;

typedef struct {
    cl_half d[8];
    int8_t qs[256];
} cl_block_q8_0_8x8;

// Each packs 8 rows of `k` elements into one tile.
void cl_pack_q4_K_8x8(const void *weights, size_t stride, int64_t k, void *tile);
void cl_pack_q5_K_8x8(const void *weights, size_t stride, int64_t k, void *tile);
void cl_pack_q6_K_8x8(const void *weights, size_t stride, int64_t k, void *tile);
void cl_pack_q8_0_8x8(const void *weights, size_t stride, int64_t k, void *tile);
