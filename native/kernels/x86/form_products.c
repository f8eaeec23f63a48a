// A panel of each form times a tile of activations.
#include "forms.h"

typedef __m256i integer_sums[COLUMNS][HALVES];
typedef __m256 float_sums[COLUMNS][HALVES];

#define EACH_SUM(c, h)                                                                             \
    UNROLL                                                                                         \
    for (int c = 0; c < COLUMNS; c++)                                                              \
    UNROLL for (int h = 0; h < HALVES; h++)

// Enough for the largest types with two tiles. With more tiles, a line is asked for several times.
INLINE void fetch_group(cl_ahead *ahead, int groups) {
    UNROLL
    for (int i = 0; i < 4; i++, ahead->at += ahead->step / (4 * groups))
        __builtin_prefetch((const void *)ahead->at, 0, 2);
}

// The products of `count` vectors of each half with four bytes of each column, in 16 bits for
// bytes and in 32 for words. They are added to `sums`, or else replace them.
INLINE void add_products(integer_sums sums, bool adds, const __m256i codes[][HALVES], int count,
                         const void *activations, bool is_wide) {
    UNROLL
    for (int i = 0; i < count; i++) {
        const __m256i w[HALVES] = {settle(codes[i][0]), settle(codes[i][1])};
        UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            const __m256i a = repeat4((const char *)activations + (32 * c << is_wide) + 4 * i);
            UNROLL
            for (int h = 0; h < HALVES; h++) {
                __m256i sum = is_wide ? _mm256_madd_epi16(w[h], a) : _mm256_maddubs_epi16(w[h], a);
                if (adds || i)
                    sum = is_wide ? _mm256_add_epi32(sum, sums[c][h])
                                  : _mm256_add_epi16(sum, sums[c][h]);
                sums[c][h] = in_order(sum);
            }
        }
    }
}

INLINE void add_small_block(float_sums sums, integer_sums totals, const __m256 dw[HALVES],
                            const float da[COLUMNS]) {
    EACH_SUM(c, h) {
        const __m256 scale = _mm256_mul_ps(dw[h], _mm256_set1_ps(da[c]));
        sums[c][h] = _mm256_fmadd_ps(scale, _mm256_cvtepi32_ps(totals[c][h]), sums[c][h]);
    }
}

INLINE void multiply_narrow_small(const void *panel, const void *tile, int64_t blocks, float *sums,
                                  cl_ahead ahead) {
    const narrow_small_panel *w = panel;
    const narrow_small_tile *a = tile;
    for (int64_t b = 0; b < blocks; b++, w++, a++) {
        integer_sums totals;
        fetch_group(&ahead, 1);
        EACH_SUM(c, h)
        totals[c][h] = repeat4(a->starts + c);
        add_products(totals, true, w->codes, 8, a->qs, false);
        EACH_SUM(c, h)
        totals[c][h] = widen_pairs(totals[c][h]);
        add_small_block(((float_sums *)sums)[b % CL_SMALL_LANES], totals, w->d, a->d);
    }
}

INLINE void multiply_wide_small(const void *panel, const void *tile, int64_t blocks, float *sums,
                                cl_ahead ahead) {
    const wide_small_panel *w = panel;
    const wide_small_tile *a = tile;
    for (int64_t b = 0; b < blocks; b++, w++, a++) {
        integer_sums totals;
        fetch_group(&ahead, 1);
        add_products(totals, false, w->codes, 16, a->qs, true);
        add_small_block(((float_sums *)sums)[b % CL_SMALL_LANES], totals, w->d, a->d);
    }
}

INLINE void add_group(integer_sums totals, const narrow_super_panel *w, const narrow_super_tile *a,
                      int g, int run, bool is_biased) {
    UNROLL
    for (int at = 0; at < 32; at += run) {
        integer_sums words;
        EACH_SUM(c, h)
        if (is_biased)
            words[c][h] = repeat4(&a->starts[g * (32 / run) + at / run][c]);
        add_products(words, is_biased, w->codes + 8 * g + at / 4, run / 4, a->qs[g][0] + at, false);
        EACH_SUM(c, h)
        totals[c][h] = add_scaled(totals[c][h], words[c][h], w->scales[2 * g + at / 16][h]);
        keep_in_memory(totals);
    }
}

// The runs are so short that the totals stay in registers, and the columns take turns.
INLINE void add_short_runs(integer_sums totals, const narrow_super_panel *w,
                           const narrow_super_tile *a, int g) {
    UNROLL
    for (int run = 0; run < 4; run++) {
        __m256i codes[2][HALVES];
        UNROLL
        for (int i = 0; i < 2 * HALVES; i++)
            codes[i / 2][i % 2] = in_order(w->codes[8 * g + 2 * run + i / 2][i % 2]);
        UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            __m256i words[HALVES] = {repeat4(&a->starts[4 * g + run][c])};
            words[1] = words[0];
            UNROLL
            for (int i = 0; i < 2; i++) {
                const __m256i x = repeat4(a->qs[g][c] + 8 * run + 4 * i);
                UNROLL
                for (int h = 0; h < HALVES; h++)
                    words[h] =
                        in_order(_mm256_add_epi16(words[h], _mm256_maddubs_epi16(codes[i][h], x)));
            }
            forget_loads();
            UNROLL
            for (int h = 0; h < HALVES; h++)
                totals[c][h] =
                    in_order(add_scaled(totals[c][h], words[h], w->scales[2 * g + run / 2][h]));
        }
    }
}

INLINE void multiply_runs(const narrow_super_panel *w, const narrow_super_tile *a, int64_t blocks,
                          float_sums sums, cl_ahead ahead, int run, bool has_minimums) {
    for (; blocks > 0; blocks--, w++, a++) {
        integer_sums totals;
        EACH_SUM(c, h)
        totals[c][h] = _mm256_setzero_si256();
        for (int g = 0; g < 8; g++) {
            fetch_group(&ahead, 8);
            if (run == 8)
                add_short_runs(totals, w, a, g);
            else
                add_group(totals, w, a, g, run, !has_minimums);
        }
        EACH_SUM(c, h) {
            const __m256 sum = _mm256_cvtepi32_ps(totals[c][h]);
            __m256 term = _mm256_mul_ps(w->d[h], sum);
            if (has_minimums) {
                __m256i offset = _mm256_madd_epi16(w->minimums[0][h], repeat4(&a->starts[0][c]));
                UNROLL
                for (int i = 1; i < 4; i++)
                    offset = add_scaled(offset, w->minimums[i][h], repeat4(&a->starts[i][c]));
                term = _mm256_fmsub_ps(w->d[h], sum,
                                       _mm256_mul_ps(w->dmin[h], _mm256_cvtepi32_ps(offset)));
            }
            sums[c][h] = _mm256_fmadd_ps(term, _mm256_set1_ps(a->d[c]), sums[c][h]);
        }
    }
}

#define MULTIPLY_RUNS(form, run, has_minimums)                                                     \
    INLINE void multiply_##form(const void *panel, const void *tile, int64_t blocks, float *sums,  \
                                cl_ahead ahead) {                                                  \
        multiply_runs(panel, tile, blocks, (void *)sums, ahead, run, has_minimums);                \
    }

MULTIPLY_RUNS(run32_minimums, 32, true)
MULTIPLY_RUNS(run16_minimums, 16, true)
MULTIPLY_RUNS(run16, 16, false)
MULTIPLY_RUNS(run8, 8, false)

INLINE void multiply_wide_super(const void *panel, const void *tile, int64_t blocks, float *target,
                                cl_ahead ahead) {
    const wide_super_panel *w = panel;
    __m256(*sums)[HALVES] = (void *)target;
    for (const wide_super_tile *a = tile; blocks > 0; blocks--, w++, a++) {
        integer_sums totals;
        EACH_SUM(c, h)
        totals[c][h] = _mm256_setzero_si256();
        for (int g = 0; g < 8; g++) {
            fetch_group(&ahead, 8);
            add_products(totals, true, w->codes + 16 * g, 16, a->qs[g], true);
        }
        EACH_SUM(c, h) {
            const __m256 term = _mm256_mul_ps(w->d[h], _mm256_cvtepi32_ps(totals[c][h]));
            sums[c][h] = _mm256_fmadd_ps(term, _mm256_set1_ps(a->d[c]), sums[c][h]);
        }
    }
}

INLINE void finish(const float_sums *sums, int lanes, float unit, float *output, size_t stride) {
    EACH_SUM(c, h) {
        __m256 parts[CL_SMALL_LANES];
        UNROLL
        for (int lane = 0; lane < lanes; lane++)
            parts[lane] = sums[lane][c][h];
        const __m256 sum = _mm256_mul_ps(fold_vectors(parts, lanes), _mm256_set1_ps(unit));
        _mm256_storeu_ps(output_row(output, stride, c) + h * TILE_ROWS,
                         _mm256_add_ps(sum, _mm256_setzero_ps()));
    }
}

static void finish_small(const float *sums, float unit, float *output, size_t stride) {
    finish((const void *)sums, CL_SMALL_LANES, unit, output, stride);
}

static void finish_super(const float *sums, float unit, float *output, size_t stride) {
    finish((const void *)sums, 1, unit, output, stride);
}

#define FORM(name, panel, elements, sums, last_step)                                               \
    void cl_multiply_##name##_avx2(cl_unpack_fn *unpack, float unit, const cl_patch *patch) {      \
        const cl_panel_form form = {                                                               \
            .rows = PANEL_ROWS,                                                                    \
            .columns = COLUMNS,                                                                    \
            .block = elements,                                                                     \
            .lanes = sums,                                                                         \
            .panel_block_bytes = sizeof(panel),                                                    \
            .activation_block_bytes = name##_tile_bytes,                                           \
            .multiply = multiply_##name,                                                           \
            .finish = last_step,                                                                   \
        };                                                                                         \
        cl_multiply_panels(form, unpack, unit, patch);                                             \
    }

FORM(narrow_small, narrow_small_panel, CL_BLOCK, CL_SMALL_LANES, finish_small)
FORM(wide_small, wide_small_panel, CL_BLOCK, CL_SMALL_LANES, finish_small)
FORM(run32_minimums, narrow_super_panel, CL_SUPER_BLOCK, 1, finish_super)
FORM(run16_minimums, narrow_super_panel, CL_SUPER_BLOCK, 1, finish_super)
FORM(run16, narrow_super_panel, CL_SUPER_BLOCK, 1, finish_super)
FORM(run8, narrow_super_panel, CL_SUPER_BLOCK, 1, finish_super)
FORM(wide_super, wide_super_panel, CL_SUPER_BLOCK, 1, finish_super)
