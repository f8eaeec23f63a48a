// Packs weights into the 8x8 layouts.
#include "tiles.h"

#include <string.h>

#include "k_blocks.h"

static inline const void *row_at(const void *first, size_t stride, int row) {
    return (const char *)first + row * stride;
}

// `field` belongs to the first row's block.
static inline void interleave(void *interleaved, const void *field, size_t bytes, size_t stride) {
    uint8_t *next = interleaved;
    for (size_t at = 0; at < bytes; at += CL_TILE_CHUNK)
        for (int row = 0; row < CL_TILE_ROWS; row++, next += CL_TILE_CHUNK)
            memcpy(next, row_at((const char *)field + at, stride, row), CL_TILE_CHUNK);
}

static void gather_halves(cl_half by_row[8], const cl_half *field, size_t stride) {
    for (int row = 0; row < CL_TILE_ROWS; row++)
        by_row[row] = *(const cl_half *)row_at(field, stride, row);
}

static void transpose_scales(uint8_t by_group[8][12], const uint8_t *field, size_t stride) {
    for (int group = 0; group < 8; group++) {
        uint8_t scales[CL_TILE_ROWS], minimums[CL_TILE_ROWS];
        for (int row = 0; row < CL_TILE_ROWS; row++) {
            scales[row] = (uint8_t)cl_packed_scale(row_at(field, stride, row), group);
            minimums[row] = (uint8_t)cl_packed_minimum(row_at(field, stride, row), group);
        }
        cl_pack_scales(by_group[group], scales, minimums);
    }
}

void cl_pack_q4_K_8x8(const void *weights, size_t stride, int64_t k, void *tile) {
    const cl_block_q4_K *w = weights;
    for (cl_block_q4_K_8x8 *packed = tile; k > 0; k -= CL_SUPER_BLOCK, w++, packed++) {
        gather_halves(packed->d, &w->d, stride);
        gather_halves(packed->dmin, &w->dmin, stride);
        transpose_scales(packed->scales, w->scales, stride);
        interleave(packed->qs, w->qs, sizeof w->qs, stride);
    }
}

void cl_pack_q5_K_8x8(const void *weights, size_t stride, int64_t k, void *tile) {
    const cl_block_q5_K *w = weights;
    for (cl_block_q5_K_8x8 *packed = tile; k > 0; k -= CL_SUPER_BLOCK, w++, packed++) {
        gather_halves(packed->d, &w->d, stride);
        gather_halves(packed->dmin, &w->dmin, stride);
        transpose_scales(packed->scales, w->scales, stride);
        interleave(packed->qh, w->qh, sizeof w->qh, stride);
        interleave(packed->qs, w->qs, sizeof w->qs, stride);
    }
}

void cl_pack_q6_K_8x8(const void *weights, size_t stride, int64_t k, void *tile) {
    const cl_block_q6_K *w = weights;
    for (cl_block_q6_K_8x8 *packed = tile; k > 0; k -= CL_SUPER_BLOCK, w++, packed++) {
        gather_halves(packed->d, &w->d, stride);
        for (int row = 0; row < CL_TILE_ROWS; row++) {
            const int8_t *scales = row_at(w->scales, stride, row);
            for (int group = 0; group < 16; group++)
                packed->scales[group][row] = scales[group];
        }
        interleave(packed->ql, w->ql, sizeof w->ql, stride);
        interleave(packed->qh, w->qh, sizeof w->qh, stride);
    }
}

void cl_pack_q8_0_8x8(const void *weights, size_t stride, int64_t k, void *tile) {
    const cl_block_q8_0 *w = weights;
    for (cl_block_q8_0_8x8 *packed = tile; k > 0; k -= CL_BLOCK, w++, packed++) {
        gather_halves(packed->d, &w->d, stride);
        interleave(packed->qs, w->qs, sizeof w->qs, stride);
    }
}
