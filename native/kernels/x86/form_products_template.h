// A panel of each form times a tile of activations, for a CPU without VNNI.
#pragma once

#include "form_vectors.h"

// sums + words * scales, with neighbouring products added.
INLINE ints add_times(ints sums, ints words, ints scales) {
    return held(V(add_epi32)(sums, V(madd_epi16)(words, scales)));
}

// The products of `count` vectors of each part with four bytes of each column, in 16 bits for
// bytes and in 32 for words. They are added to `sums`, or else replace them.
INLINE void add_products(integer_sums sums, bool adds, const __m256i codes[][HALVES], int count,
                         const void *activations, bool is_wide) {
    UNROLL
    for (int i = 0; i < count; i++) {
        const ints w[PARTS] = {held(part(codes[i], 0)), held(part(codes[i], 1))};
        UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            const ints a = in_each_row((const char *)activations + (32 * c << is_wide) + 4 * i);
            UNROLL
            for (int h = 0; h < PARTS; h++) {
                ints sum = is_wide ? V(madd_epi16)(w[h], a) : V(maddubs_epi16)(w[h], a);
                if (adds || i)
                    sum = is_wide ? V(add_epi32)(sum, sums[c][h]) : V(add_epi16)(sum, sums[c][h]);
                sums[c][h] = in_order(sum);
            }
        }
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
        totals[c][h] = in_each_row(a->starts + c);
        add_products(totals, true, w->codes, 8, a->qs, false);
        EACH_SUM(c, h)
        totals[c][h] = V(madd_epi16)(totals[c][h], V(set1_epi16)(1));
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
            words[c][h] = in_each_row(&a->starts[g * (32 / run) + at / run][c]);
        add_products(words, is_biased, w->codes + 8 * g + at / 4, run / 4, a->qs[g][0] + at, false);
        EACH_SUM(c, h)
        totals[c][h] = add_times(totals[c][h], words[c][h], part(w->scales[2 * g + at / 16], h));
        if (PANEL_BITS == 256) // which has half as many registers
            keep_in_memory(totals);
    }
}

// The runs are so short that the totals stay in registers, and the columns take turns.
INLINE void add_short_runs(integer_sums totals, const narrow_super_panel *w,
                           const narrow_super_tile *a, int g) {
    UNROLL
    for (int run = 0; run < 4; run++) {
        ints codes[2][PARTS];
        UNROLL
        for (int i = 0; i < 2 * PARTS; i++)
            codes[i / 2][i % 2] = in_order(part(w->codes[8 * g + 2 * run + i / 2], i % 2));
        UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            ints words[PARTS] = {in_each_row(&a->starts[4 * g + run][c])};
            words[1] = words[0];
            UNROLL
            for (int i = 0; i < 2; i++) {
                const ints x = in_each_row(a->qs[g][c] + 8 * run + 4 * i);
                UNROLL
                for (int h = 0; h < PARTS; h++)
                    words[h] = in_order(V(add_epi16)(words[h], V(maddubs_epi16)(codes[i][h], x)));
            }
            forget_loads();
            UNROLL
            for (int h = 0; h < PARTS; h++)
                totals[c][h] = in_order(
                    add_times(totals[c][h], words[h], part(w->scales[2 * g + run / 2], h)));
        }
    }
}

INLINE void multiply_runs(const narrow_super_panel *w, const narrow_super_tile *a, int64_t blocks,
                          float_sums sums, cl_ahead ahead, int run, bool has_minimums) {
    for (; blocks > 0; blocks--, w++, a++) {
        integer_sums totals;
        EACH_SUM(c, h)
        totals[c][h] = (ints){0};
        for (int g = 0; g < 8; g++) {
            fetch_group(&ahead, 8);
            if (run == 8)
                add_short_runs(totals, w, a, g);
            else
                add_group(totals, w, a, g, run, !has_minimums);
        }
        EACH_SUM(c, h) {
            const floats sum = V(cvtepi32_ps)(totals[c][h]);
            floats term = V(mul_ps)(float_part(w->d, h), sum);
            if (has_minimums) {
                ints offset = V(madd_epi16)(part(w->minimums[0], h), in_each_row(&a->starts[0][c]));
                UNROLL
                for (int i = 1; i < 4; i++)
                    offset =
                        add_times(offset, part(w->minimums[i], h), in_each_row(&a->starts[i][c]));
                term = V(fmsub_ps)(float_part(w->d, h), sum,
                                   V(mul_ps)(float_part(w->dmin, h), V(cvtepi32_ps)(offset)));
            }
            sums[c][h] = V(fmadd_ps)(term, V(set1_ps)(a->d[c]), sums[c][h]);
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
    floats(*sums)[PARTS] = (void *)target;
    for (const wide_super_tile *a = tile; blocks > 0; blocks--, w++, a++) {
        integer_sums totals;
        EACH_SUM(c, h)
        totals[c][h] = (ints){0};
        for (int g = 0; g < 8; g++) {
            fetch_group(&ahead, 8);
            add_products(totals, true, w->codes + 16 * g, 16, a->qs[g], true);
        }
        EACH_SUM(c, h) {
            const floats term = V(mul_ps)(float_part(w->d, h), V(cvtepi32_ps)(totals[c][h]));
            sums[c][h] = V(fmadd_ps)(term, V(set1_ps)(a->d[c]), sums[c][h]);
        }
    }
}

SMALL_FORM(narrow_small, narrow_small)
SMALL_FORM(wide_small, wide_small)
SUPER_FORM(run32_minimums, narrow_super)
SUPER_FORM(run16_minimums, narrow_super)
SUPER_FORM(run16, narrow_super)
SUPER_FORM(run8, narrow_super)
SUPER_FORM(wide_super, wide_super)
