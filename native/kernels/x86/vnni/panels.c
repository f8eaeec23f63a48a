// Two panels times a tile of activations.
#define TIER avx512vnni
#include "../avx512/two_panels.h"

#include "forms.h"

// Two runs go side by side, to keep sixteen vpdpbusd in flight.
enum { RUNS = 2 };

typedef struct {
    const __m256i (*codes)[HALVES];
    const int8_t *activations;
    const int32_t *starts; // NULL for codes without a bias
} run_operands;

INLINE void sum_runs(integer_sums sums[], const run_operands runs[], int count, int length) {
    UNROLL
    for (int r = 0; r < count; r++) {
        EACH_SUM(c, h)
        sums[r][c][h] = runs[r].starts ? in_each_row(runs[r].starts + c) : (ints){0};
    }
    UNROLL
    for (int i = 0; i < length / 4; i++) {
        UNROLL
        for (int r = 0; r < count; r++) {
            const ints w[PARTS] = {held(part(runs[r].codes[i], 0)),
                                   held(part(runs[r].codes[i], 1))};
            UNROLL
            for (int c = 0; c < COLUMNS; c++) {
                const ints a = held(in_each_row(runs[r].activations + 32 * c + 4 * i));
                UNROLL
                for (int h = 0; h < PARTS; h++)
                    sums[r][c][h] = in_order(_mm512_dpbusd_epi32(sums[r][c][h], w[h], a));
            }
        }
    }
}

INLINE void add_small_blocks(const narrow_small_panel *w, const narrow_small_tile *a, int count,
                             float_sums *sums, cl_ahead *ahead) {
    integer_sums totals[RUNS];
    run_operands runs[RUNS];
    UNROLL
    for (int b = 0; b < count; b++) {
        fetch_group(ahead, 1);
        runs[b] = (run_operands){w[b].codes, a[b].qs[0], a[b].starts};
    }
    sum_runs(totals, runs, count, CL_BLOCK);
    UNROLL
    for (int b = 0; b < count; b++)
        add_small_block(sums[b], totals[b], w[b].d, a[b].d);
}

INLINE void multiply_small(const void *panel, const void *tile, int64_t blocks, float *sums,
                           cl_ahead ahead) {
    const narrow_small_panel *w = panel;
    const narrow_small_tile *a = tile;
    float_sums *lanes = (void *)sums;
    int64_t b = 0;
    for (; b + RUNS <= blocks; b += RUNS)
        add_small_blocks(w + b, a + b, RUNS, lanes + b % CL_SMALL_LANES, &ahead);
    if (b < blocks)
        add_small_blocks(w + b, a + b, 1, lanes + b % CL_SMALL_LANES, &ahead);
}

// Adds runs `first` and `first + 1` of a block, each times its scale.
INLINE void add_runs(integer_sums totals, const narrow_super_panel *w, const narrow_super_tile *a,
                     int first, int length, bool is_biased) {
    integer_sums sums[RUNS];
    run_operands runs[RUNS];
    UNROLL
    for (int r = 0; r < RUNS; r++) {
        const int g = first * length / 32 + r * length / 32, at = r * length % 32;
        runs[r] = (run_operands){w->codes + 8 * g + at / 4, a->qs[g][0] + at,
                                 is_biased ? a->starts[first + r] : NULL};
    }
    sum_runs(sums, runs, RUNS, length);
    UNROLL
    for (int r = 0; r < RUNS; r++) {
        EACH_SUM(c, h) {
            const ints scale =
                _mm512_srai_epi32(part(w->scales[(first + r) * (length / 16)], h), 16);
            totals[c][h] =
                in_order(_mm512_add_epi32(totals[c][h], _mm512_mullo_epi32(sums[r][c][h], scale)));
        }
    }
}

INLINE void multiply_runs(const narrow_super_panel *w, const narrow_super_tile *a, int64_t blocks,
                          float_sums sums, cl_ahead ahead, int run, bool has_minimums) {
    for (; blocks > 0; blocks--, w++, a++) {
        integer_sums totals;
        EACH_SUM(c, h)
        totals[c][h] = (ints){0};
        for (int first = 0; first < CL_SUPER_BLOCK / run; first += RUNS) {
            fetch_group(&ahead, CL_SUPER_BLOCK / run / RUNS);
            add_runs(totals, w, a, first, run, !has_minimums);
        }
        EACH_SUM(c, h) {
            const floats sum = _mm512_cvtepi32_ps(totals[c][h]);
            floats term = _mm512_mul_ps(float_part(w->d, h), sum);
            if (has_minimums) {
                ints offset = {0};
                UNROLL
                for (int i = 0; i < 4; i++)
                    offset = _mm512_dpwssd_epi32(offset, part(w->minimums[i], h),
                                                 in_each_row(&a->starts[i][c]));
                term = _mm512_fmsub_ps(
                    float_part(w->d, h), sum,
                    _mm512_mul_ps(float_part(w->dmin, h), _mm512_cvtepi32_ps(offset)));
            }
            sums[c][h] = _mm512_fmadd_ps(term, _mm512_set1_ps(a->d[c]), sums[c][h]);
        }
    }
}

#define RUNS_FORM(form, run, has_minimums)                                                         \
    INLINE void multiply_##form(const void *panel, const void *tile, int64_t blocks, float *sums,  \
                                cl_ahead ahead) {                                                  \
        multiply_runs(panel, tile, blocks, (void *)sums, ahead, run, has_minimums);                \
    }                                                                                              \
    SUPER_FORM(form, narrow_super)

SMALL_FORM(small, narrow_small)
RUNS_FORM(minimums, 32, true)
RUNS_FORM(run16, 16, false)
RUNS_FORM(run32, 32, false)

#define FIELDS(type, kind, pack)                                                                   \
    TWO_PANEL_FIELDS(sizeof(narrow_##kind##_tile), cl_pack_##pack),                                \
        CL_PLAIN(cl_matmul_##type##_avx512vnni)

// `tier` is that of the type's unpacker.
#define PLAIN_TYPE(type, tier, kind, form, pack, unit)                                             \
    TWO_PANELS(cl_matmul_##type##_avx512vnni, cl_unpack_##type##_##tier, form, unit)               \
    const cl_panels cl_panels_##type##_avx512vnni = {FIELDS(type, kind, pack)}

#define TILED_TYPE(type, tier, kind, form, pack)                                                   \
    TWO_PANELS(cl_matmul_##type##_avx512vnni, cl_unpack_##type##_##tier, form, 1)                  \
    TWO_PANELS(cl_gemm_##type##_avx512vnni, cl_unpack_##type##_tile_##tier, form, 1)               \
    const cl_panels cl_panels_##type##_avx512vnni = {FIELDS(type, kind, pack),                     \
                                                     CL_TILED(cl_gemm_##type##_avx512vnni)}

TILED_TYPE(q8_0, avx512vnni, small, small, small128_avx512vnni);
PLAIN_TYPE(q4_0, avx2, small, small, small16_avx512vnni, 1);
PLAIN_TYPE(iq4_nl, avx512vnni, small, small, small128_avx512vnni, 1);
PLAIN_TYPE(mxfp4, avx2, small, small, small16_avx512vnni, 1);
TILED_TYPE(q4_K, avx2, super, minimums, run32_minimums_avx2);
TILED_TYPE(q5_K, avx2, super, minimums, run32_minimums_avx2);
TILED_TYPE(q6_K, avx2, super, run16, run16_32_avx512vnni);
PLAIN_TYPE(iq4_xs, avx512vnni, super, run32, run32_128_avx512vnni, 1);
PLAIN_TYPE(iq2_xxs, avx2, super, run32, run32_64_avx512vnni, 0.125f);
PLAIN_TYPE(iq2_xs, avx2, super, run16, run16_64_avx512vnni, 0.125f);
PLAIN_TYPE(iq3_xxs, avx2, super, run32, run32_64_avx512vnni, 0.25f);
