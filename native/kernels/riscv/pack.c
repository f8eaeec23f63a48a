// Writes the layouts of tiles.h. Each function fills one row's lane of one block of a tile.
#include "tiles.h"

#include "generic/k_blocks.h"

typedef struct {
    uint8_t *block;
    size_t rows, row;
} lane;

typedef void pack_fn(const void *source, lane to);

static void put_half(lane to, int index, cl_half value) {
    ((cl_half *)to.block)[index * to.rows + to.row] = value;
}

static void put_bytes(lane to, int offset, const uint8_t *bytes, int count) {
    for (int i = 0; i < count; i++) {
        to.block[(offset + i) * to.rows + to.row] = bytes[i];
    }
}

static void put_minimums_header(lane to, cl_half d, cl_half dmin, const uint8_t *packed) {
    uint8_t fields[16];
    for (int g = 0; g < 8; g++) {
        fields[g] = cl_packed_scale(packed, g);
        fields[8 + g] = cl_packed_minimum(packed, g);
    }
    put_half(to, 0, d);
    put_half(to, 1, dmin);
    put_bytes(to, 4, fields, 16);
}

static int code_at(const uint8_t *nibbles, const uint8_t *fifth_bits, int i) {
    return cl_q45_K_code(nibbles, fifth_bits, i / 64, i / 32 % 2, i % 32);
}

static void pack_q4_K(const void *source, lane to) {
    const cl_block_q4_K *w = source;
    put_minimums_header(to, w->d, w->dmin, w->scales);
    for (int i = 0; i < CL_SUPER_BLOCK; i += 2) {
        const uint8_t bundle = code_at(w->qs, NULL, i) | code_at(w->qs, NULL, i + 1) << 4;
        put_bytes(to, MINIMUMS_HEADER_BYTES + i / 2, &bundle, 1);
    }
}

static void pack_q5_K(const void *source, lane to) {
    const cl_block_q5_K *w = source;
    put_minimums_header(to, w->d, w->dmin, w->scales);
    for (int i = 0; i < CL_SUPER_BLOCK; i += 8) {
        unsigned u[8];
        for (int j = 0; j < 8; j++) {
            u[j] = code_at(w->qs, w->qh, i + j);
        }
        uint8_t b[5] = {u[0] << 3 | (u[5] & 7), u[1] << 3, u[2] << 3 | (u[6] & 7), u[3] << 3,
                        u[4] << 3 | (u[7] & 7)};
        b[1] |= (u[5] - b[0]) >> 3 & 3;
        b[3] |= (u[6] - b[2]) >> 3 & 3;
        const unsigned eights = (u[7] - b[4]) >> 3; // what the last code lacks
        b[1] |= (eights & 1) << 2;
        b[3] |= (eights - (b[1] >> 2)) << 1 & 4;
        put_bytes(to, MINIMUMS_HEADER_BYTES + i / 8 * 5, b, 5);
    }
}

static void pack_q6_K(const void *source, lane to) {
    const cl_block_q6_K *w = source;
    put_half(to, 0, w->d);
    put_bytes(to, 2, (const uint8_t *)w->scales, sizeof w->scales);
    for (int i = 0; i < CL_SUPER_BLOCK; i += 4) {
        unsigned u[4];
        for (int j = 0; j < 4; j++) {
            u[j] = cl_q6_K_code(w, i / 128, i % 128 / 32, i % 32 + j);
        }
        uint8_t b[3] = {u[0] << 2 | (u[3] & 3), u[1] << 2, u[2] << 2};
        b[1] |= (u[3] - b[0]) >> 2 & 3;
        b[2] |= (u[3] - b[0] - 4 * b[1]) >> 4 & 3;
        put_bytes(to, Q6_K_HEADER_BYTES + i / 4 * 3, b, 3);
    }
}

static void pack_q8_0(const void *source, lane to) {
    const cl_block_q8_0 *w = source;
    put_half(to, 0, w->d);
    put_bytes(to, 2, (const uint8_t *)w->qs, CL_BLOCK);
}

static void pack_tile(pack_fn *pack, size_t source_bytes, size_t tile_bytes, const uint8_t *weights,
                      size_t stride, int64_t blocks, uint8_t *tile) {
    const size_t rows = tile_rows();
    for (int64_t b = 0; b < blocks; b++, weights += source_bytes, tile += rows * tile_bytes) {
        for (size_t row = 0; row < rows; row++) {
            pack(weights + row * stride, (lane){tile, rows, row});
        }
    }
}

void cl_pack_q4_K_rvv(const void *weights, size_t stride, int64_t k, void *tile) {
    pack_tile(pack_q4_K, sizeof(cl_block_q4_K), Q4_K_TILE_BYTES, weights, stride,
              k / CL_SUPER_BLOCK, tile);
}

void cl_pack_q5_K_rvv(const void *weights, size_t stride, int64_t k, void *tile) {
    pack_tile(pack_q5_K, sizeof(cl_block_q5_K), Q5_K_TILE_BYTES, weights, stride,
              k / CL_SUPER_BLOCK, tile);
}

void cl_pack_q6_K_rvv(const void *weights, size_t stride, int64_t k, void *tile) {
    pack_tile(pack_q6_K, sizeof(cl_block_q6_K), Q6_K_TILE_BYTES, weights, stride,
              k / CL_SUPER_BLOCK, tile);
}

void cl_pack_q8_0_rvv(const void *weights, size_t stride, int64_t k, void *tile) {
    pack_tile(pack_q8_0, sizeof(cl_block_q8_0), Q8_0_TILE_BYTES, weights, stride, k / CL_BLOCK,
              tile);
}
