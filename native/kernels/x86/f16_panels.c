// f16 weights with many activation rows.
//
// Converting a weight takes the place of a multiply-add on Intel's cores, so each is converted once
// for many columns, and stays in the L1 cache while they pass by. Element i adds to float lane
// i % 32. A pass does four of those lanes, and a vector holds them for two columns: that halves
// what must come from the L2 cache.
#include "tiles.h"

enum { ROWS = 6, COLUMNS = 4, PAIRS = COLUMNS / 2, PARTS = ROWS * PAIRS };
enum { STEP = 32, QUAD = 4, PASSES = STEP / QUAD, UNROLLED = 4 };
enum { CHUNK = 2048, BLOCK_PANELS = 2, BLOCK_TILES = 8, CACHE_LINE = 64 };

typedef __m256 tile_sums[PASSES][PARTS];

// The rest of a row from some element on, as far as one chunk goes.
typedef struct {
    int64_t elements, steps; // the steps are padded with zeros, which change no sum
} chunk;

INLINE int64_t at_most(int64_t limit, int64_t value) {
    return value < limit ? value : limit;
}

INLINE chunk chunk_at(int64_t at, int64_t k) {
    const int64_t elements = at_most(CHUNK, k - at);
    return (chunk){elements, (elements + UNROLLED * STEP - 1) / (UNROLLED * STEP) * UNROLLED};
}

// Copies those of `count` elements from `at` on that lie before `end`.
INLINE void copy_inside(void *target, const void *row, size_t size, int64_t at, int64_t count,
                        int64_t end) {
    if (at < end)
        memcpy(target, (const char *)row + at * size, at_most(count, end - at) * size);
}

// By chunk, pass, step and column.
static void pack_columns(const float *source, size_t stride, int64_t k, void *tile) {
    for (int64_t at = 0; at < k; at += CHUNK) {
        const chunk part = chunk_at(at, k);
        for (int64_t step = 0; step < part.steps; step++) {
            UNROLL
            for (int c = 0; c < COLUMNS; c++) {
                const float *x = (const float *)row_at(source, stride, c) + at;
                float padded[STEP], *next = (float *)tile + (at + step * QUAD) * COLUMNS + c * QUAD;
                if ((step + 1) * STEP <= part.elements) {
                    x += step * STEP;
                } else {
                    memset(padded, 0, sizeof padded);
                    copy_inside(padded, x, sizeof *x, step * STEP, STEP, part.elements);
                    x = padded;
                }
                UNROLL
                for (int pass = 0; pass < PASSES; pass++, next += part.steps * QUAD * COLUMNS)
                    _mm_storeu_ps(next, _mm_loadu_ps(x + pass * QUAD));
            }
        }
    }
}

// Eight lanes, which serve two passes.
INLINE void convert_lanes(__m256 *panel, const char *weights, size_t stride, chunk part, int lane) {
    const int64_t whole = part.elements / STEP;
    for (int64_t step = 0; step < whole; step++) {
        UNROLL
        for (int r = 0; r < ROWS; r++)
            *panel++ = load_f16((const cl_half *)row_at(weights, stride, r) + step * STEP + lane);
    }
    for (int64_t step = whole; step < part.steps; step++)
        for (int r = 0; r < ROWS; r++) {
            cl_half padded[2 * QUAD] = {0};
            copy_inside(padded, row_at(weights, stride, r), sizeof *padded, step * STEP + lane,
                        2 * QUAD, part.elements);
            *panel++ = load_f16(padded);
        }
}

// It also fetches a quarter of a chunk of two rows. One row at a time would be slower to come.
INLINE void add_pass(__m256 *sums, bool is_first, const __m128 *w, const float *x, int64_t steps,
                     uintptr_t ahead, size_t stride) {
    __m256 parts[PARTS];
    UNROLL
    for (int i = 0; i < PARTS; i++)
        parts[i] = is_first ? _mm256_setzero_ps() : sums[i];
    for (; steps > 0; steps -= UNROLLED, ahead += CACHE_LINE) {
        __builtin_prefetch((const void *)ahead, 0, 2);
        __builtin_prefetch((const void *)(ahead + ROWS / 2 * stride), 0, 2);
        UNROLL
        for (int step = 0; step < UNROLLED; step++, x += COLUMNS * QUAD) {
            const __m256 pairs[PAIRS] = {settle_floats(_mm256_loadu_ps(x)),
                                         settle_floats(_mm256_loadu_ps(x + 2 * QUAD))};
            UNROLL
            for (int r = 0; r < ROWS; r++, w += 2) {
                const __m256 weights = settle_floats(_mm256_broadcast_ps(w));
                UNROLL
                for (int i = r * PAIRS; i < (r + 1) * PAIRS; i++)
                    parts[i] = _mm256_fmadd_ps(weights, pairs[i % PAIRS], parts[i]);
            }
        }
    }
    UNROLL
    for (int i = 0; i < PARTS; i++)
        sums[i] = parts[i];
}

// One panel with some tiles. `next` is where the weights of the call after this one start.
static void add_chunk(tile_sums *sums, const cl_patch *p, const char *weights, const char *columns,
                      int64_t tiles, int64_t at, uintptr_t next) {
    __m256 panel[CHUNK / STEP * ROWS];
    const chunk part = chunk_at(at, p->k);
    int64_t turn = 0;
    for (int first = 0; first < PASSES; first += 2) {
        convert_lanes(panel, weights + at * sizeof(cl_half), p->weight_stride, part, first * QUAD);
        for (int64_t tile = 0; tile < tiles; tile++)
            for (int pass = first; pass < first + 2; pass++) {
                const float *x = row_at(columns, p->activation_stride, tile);
                const size_t ahead = turn % (ROWS / 2) * p->weight_stride +
                                     turn / (ROWS / 2) * part.steps / UNROLLED * CACHE_LINE;
                add_pass(sums[tile][pass], at == 0, (const __m128 *)panel + pass % 2,
                         x + (at + pass * part.steps * QUAD) * COLUMNS, part.steps, next + ahead,
                         p->weight_stride);
                turn = at_most(2 * ROWS - 1, turn + 1);
            }
    }
}

// The tree of fold32, for two columns at once.
static void store_tile(tile_sums sums, float *output, size_t stride) {
    for (int i = 0; i < PARTS; i++) {
        __m256 quads[PASSES];
        UNROLL
        for (int pass = 0; pass < PASSES; pass++)
            quads[pass] = sums[pass][i];
        __m256 sum = fold_vectors(quads, PASSES);
        sum = _mm256_add_ps(sum, _mm256_permute_ps(sum, 0xEE));
        sum = _mm256_add_ps(_mm256_add_ps(sum, _mm256_movehdup_ps(sum)), _mm256_setzero_ps());
        char *column = (char *)output + i % PAIRS * 2 * stride;
        ((float *)column)[i / PAIRS] = _mm256_cvtss_f32(sum);
        ((float *)(column + stride))[i / PAIRS] = _mm_cvtss_f32(_mm256_extractf128_ps(sum, 1));
    }
}

// Its panels share each chunk of its tiles while that is in the L2 cache.
static void multiply_block(const cl_patch *p, int64_t row, int64_t column) {
    tile_sums sums[BLOCK_PANELS][BLOCK_TILES];
    const int64_t panels = at_most(BLOCK_PANELS, (p->m - row) / ROWS);
    const int64_t tiles = at_most(BLOCK_TILES, (p->n - column) / COLUMNS);
    const char *weights = row_at(p->weights, p->weight_stride, row);
    const char *columns = row_at(p->activations, p->activation_stride, column / COLUMNS);
    const size_t panel_bytes = ROWS * p->weight_stride;
    for (int64_t at = 0; at < p->k; at += CHUNK)
        for (int64_t i = 0; i < panels; i++) {
            const size_t next = i + 1 < panels      ? (i + 1) * panel_bytes + at * sizeof(cl_half)
                                : at + CHUNK < p->k ? (at + CHUNK) * sizeof(cl_half)
                                                    : panels * panel_bytes;
            add_chunk(sums[i], p, weights + i * panel_bytes, columns, tiles, at,
                      (uintptr_t)weights + next);
        }
    for (int64_t i = 0; i < panels; i++)
        for (int64_t tile = 0; tile < tiles; tile++) {
            char *output = (char *)p->output + (column + tile * COLUMNS) * p->output_stride;
            store_tile(sums[i][tile], (float *)output + row + i * ROWS, p->output_stride);
        }
}

void cl_matmul_f16_avx2(const cl_patch *patch) {
    for (int64_t column = 0; column < patch->n; column += BLOCK_TILES * COLUMNS)
        for (int64_t row = 0; row < patch->m; row += BLOCK_PANELS * ROWS)
            multiply_block(patch, row, column);
}

const cl_panels cl_panels_f16_avx2 = {.rows = ROWS,
                                      .columns = COLUMNS,
                                      .activation_block_bytes = COLUMNS * sizeof(float),
                                      .padded_blocks = UNROLLED * STEP,
                                      .patch_rows = 768,
                                      .pack_activations = pack_columns,
                                      CL_PLAIN(cl_matmul_f16_avx2)};
