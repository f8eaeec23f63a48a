// Repacked weights. A tile has one row in each vector lane, so a product needs no reduction: each
// vector of weights is multiplied by one scalar activation.
//
// A block of a tile is a sequence of vectors, with one element for each of the tile's rows:
//
//   q4_K, q5_K   d, dmin (f16); 8 scales, 8 minimums (u8); the codes
//   q6_K         d (f16); 16 scales (i8); the codes
//   q8_0         d (f16); 32 codes (i8)
//
// Codes are packed in bundles, so that few instructions take them out. With b0, b1, ... the bytes
// of a bundle, and all arithmetic modulo 256:
//
//   q4_K   2 codes in 1 byte    b0 & 15, b0 >> 4
//   q5_K   8 codes in 5 bytes   b0 >> 3 ... b4 >> 3, then the low 5 bits of b0 + 8 b1, of b2 + 8 b3
//                               and of b4 + 8 (b1 >> 2) + 16 (b3 >> 2)
//   q6_K   4 codes in 3 bytes   b0 >> 2 ... b2 >> 2, then the low 6 bits of b0 + 4 b1 + 16 b2; all
//                               signed, with the bias of 32 already taken off
//
// The sums pick up bits of other codes. Packing chooses the spare low bits to make up for that.
#pragma once

#include <riscv_vector.h>

#include "rvv.h"

// Bytes of one block of one row.
enum {
    MINIMUMS_HEADER_BYTES = 20,
    Q6_K_HEADER_BYTES = 18,
    Q4_K_TILE_BYTES = MINIMUMS_HEADER_BYTES + 128,
    Q5_K_TILE_BYTES = MINIMUMS_HEADER_BYTES + 160,
    Q6_K_TILE_BYTES = Q6_K_HEADER_BYTES + 192,
    Q8_0_TILE_BYTES = 34,
};

// As many rows as a register has bytes, up to 32.
INLINE size_t tile_rows(void) {
    return at_most(32, (int64_t)__riscv_vsetvlmax_e8m1());
}

// Adds product `i` of a run.
INLINE vint16m2_t extend(vint16m2_t run, int i, vint8m1_t codes, int8_t q, size_t rows) {
    return i ? __riscv_vwmacc(run, q, codes, rows) : __riscv_vwmul(codes, q, rows);
}

// Repeats STEP(c) for each activation row of a kernel that has `columns`, 1 or TILE_COLUMNS.
#define EACH_COLUMN(STEP)                                                                          \
    do {                                                                                           \
        STEP(0);                                                                                   \
        if (columns > 1) {                                                                         \
            STEP(1);                                                                               \
            STEP(2);                                                                               \
            STEP(3);                                                                               \
        }                                                                                          \
    } while (0)

void cl_pack_q4_K_rvv(const void *weights, size_t stride, int64_t k, void *tile);
void cl_pack_q5_K_rvv(const void *weights, size_t stride, int64_t k, void *tile);
void cl_pack_q6_K_rvv(const void *weights, size_t stride, int64_t k, void *tile);
void cl_pack_q8_0_rvv(const void *weights, size_t stride, int64_t k, void *tile);
