// The tile registers and their faults, by Intel's manual, and Linux's rule that a process must ask.
#include "tiles.h"
#include "claims.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { TILES = 8, MOST_ROWS = 16, ROW_BYTES = 64 };

typedef struct {
    uint8_t palette, start_row, reserved[14];
    uint16_t bytes[16];
    uint8_t rows[16];
} configuration;

static _Thread_local configuration shape;
static _Thread_local uint8_t tiles[TILES][MOST_ROWS][ROW_BYTES];
static bool was_configured, was_permitted;

// The adapter of declared functions asks this.
bool xl_has_used_tiles(void) {
    bool has = was_configured || was_permitted != xl_may_use_tiles();
    was_configured = false;
    was_permitted = xl_may_use_tiles();
    return has;
}

static int fault(const char *format, ...) {
    va_list words;
    va_start(words, format);
    vfprintf(stderr, format, words);
    va_end(words);
    return 1;
}

static int check_configuration(const configuration *given) {
    if (given->palette != 1)
        return fault("the tile configuration has the unknown palette %d", given->palette);
    if (memcmp(given->reserved, (uint8_t[14]){0}, sizeof given->reserved))
        return fault("the tile configuration has a reserved byte that is not zero");
    for (int i = 0; i < 16; i++) {
        int rows = given->rows[i], bytes = given->bytes[i];
        if (rows > MOST_ROWS * (i < TILES) || bytes > ROW_BYTES * (i < TILES) || !rows != !bytes)
            return fault("tile %d cannot have %d rows of %d bytes", i, rows, bytes);
    }
    return 0;
}

int xl_configure_tiles(const void *address) {
    configuration given = {0};
    if (address)
        memcpy(&given, address, sizeof given);
    if (given.palette && check_configuration(&given))
        return 1;
    shape = given.palette ? given : (configuration){0};
    was_configured = true;
    memset(tiles, 0, sizeof tiles);
    return 0;
}

void xl_read_tile_configuration(void *address) {
    memcpy(address, &shape, sizeof shape);
}

static int check_tile(int tile) {
    if (!shape.palette)
        return fault("this thread uses tile %d, and has loaded no tile configuration", tile);
    if (tile < 0 || tile >= TILES || !shape.rows[tile])
        return fault("tile %d is not in the configuration", tile);
    return !xl_may_use_tiles() && fault("the process uses tiles, and has not asked Linux for them");
}

static int check_words(int tile) {
    if (check_tile(tile))
        return 1;
    return shape.bytes[tile] % 4 && fault("the rows of tile %d are no whole words", tile);
}

static int check_transfer(int tile) {
    return check_words(tile) ||
           (shape.start_row >= shape.rows[tile] && fault("tile %d starts past its rows", tile));
}

int xl_load_tile(int tile, const void *base, long stride) {
    if (check_transfer(tile))
        return 1;
    for (int row = shape.start_row; row < shape.rows[tile]; row++)
        memcpy(tiles[tile][row], (const char *)base + row * stride, shape.bytes[tile]);
    return shape.start_row = 0;
}

int xl_store_tile(int tile, void *base, long stride) {
    if (check_transfer(tile))
        return 1;
    for (int row = shape.start_row; row < shape.rows[tile]; row++)
        memcpy((char *)base + row * stride, tiles[tile][row], shape.bytes[tile]);
    return shape.start_row = 0;
}

int xl_zero_tile(int tile) {
    if (check_tile(tile))
        return 1;
    memset(tiles[tile], 0, sizeof tiles[tile]);
    return shape.start_row = 0;
}

static float flushed(float value) {
    return fabsf(value) < 0x1p-126f ? copysignf(0, value) : value;
}

static float widened(const uint8_t *half) {
    float value;
    memcpy(&value, &(uint32_t){(uint32_t)(half[1] << 8 | half[0]) << 16}, sizeof value);
    return flushed(value);
}

// `column` is a word in the first row of the second factor.
static void add_halves(uint8_t *sum, const uint8_t *row, const uint8_t *column, int bytes) {
    float parts[2] = {0, 0}, total;
    for (int at = 0; at < bytes; at += 2) {
        float *part = parts + at / 2 % 2, other = widened(column + at / 4 * ROW_BYTES + at % 4);
        *part = flushed(fmaf(widened(row + at), other, *part));
    }
    memcpy(&total, sum, sizeof total);
    total = flushed(flushed(total) + flushed(parts[0] + parts[1]));
    memcpy(sum, &total, sizeof total);
}

static inline void add_bytes(uint8_t *sum, const uint8_t *row, const uint8_t *column, int bytes,
                             bool is_row_signed, bool is_column_signed) {
    uint32_t total;
    memcpy(&total, sum, sizeof total);
    for (int at = 0; at < bytes; at += 4, column += ROW_BYTES)
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            total += (uint32_t)((is_row_signed ? (int8_t)row[at + i] : row[at + i]) *
                                (is_column_signed ? (int8_t)column[i] : column[i]));
    memcpy(sum, &total, sizeof total);
}

int xl_multiply_tiles(enum xl_tile_product kind, int sums, int a, int b) {
    if (check_words(sums) || check_words(a) || check_words(b))
        return 1;
    if (sums == a || sums == b || a == b)
        return fault("a product names one tile twice");
    int rows = shape.rows[sums], bytes = shape.bytes[sums], depth = shape.bytes[a];
    if (shape.rows[a] != rows || shape.bytes[b] != bytes || shape.rows[b] * 4 != depth)
        return fault("tiles of %dx%d and %dx%d bytes have no product of %dx%d", shape.rows[a],
                     depth, shape.rows[b], shape.bytes[b], rows, bytes);
    for (int row = 0; row < rows; row++)
        for (int at = 0; at < bytes; at += 4) {
            uint8_t *sum = tiles[sums][row] + at;
            const uint8_t *column = (const uint8_t *)tiles[b] + at;
            if (kind == XL_TILE_BF16)
                add_halves(sum, tiles[a][row], column, depth);
            else if (kind == XL_TILE_SS) // the usual one gets a loop without choices
                add_bytes(sum, tiles[a][row], column, depth, true, true);
            else
                add_bytes(sum, tiles[a][row], column, depth, kind == XL_TILE_SU,
                          kind == XL_TILE_US);
        }
    return shape.start_row = 0;
}
