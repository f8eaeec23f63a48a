// iq4_xs weights.
#include "iq4_xs.h"
#include "forms.h"
#include "nibble_pairs.h"
#include "super_blocks.h"
#include "tables.h"

// The eight group scales, -32 to 31, as the words of each half. Multiplying shifts each word by
// its own count, which puts the wanted field at the top.
INLINE __m256i load_scales(const cl_block_iq4_xs *w) {
    static const int16_t low_shifts[8] = {4096, 256, 16, 1, 4096, 256, 16, 1};
    static const int16_t high_shifts[8] = {16384, 4096, 1024, 256, 64, 16, 4, 1};
    const __m256i head = repeat8(w);
    const __m256i low = _mm256_mullo_epi16(
        choose_words(head, _mm256_setr_epi16(2, 2, 2, 2, 3, 3, 3, 3, 2, 2, 2, 2, 3, 3, 3, 3)),
        repeat16(low_shifts));
    const __m256i high = _mm256_mullo_epi16(spread_word(head, 1), repeat16(high_shifts));
    const __m256i scales = _mm256_or_si256(_mm256_srli_epi16(low, 12),
                                           _mm256_slli_epi16(_mm256_srli_epi16(high, 14), 4));
    return _mm256_sub_epi16(scales, _mm256_set1_epi16(32));
}

INLINE __m256i load_values(const cl_block_iq4_xs *w, int group) {
    return _mm256_shuffle_epi8(repeat16(cl_iq4_values), load_nibbles(w->qs + 16 * group));
}

INLINE __m256i block_sums(const void *block, const cl_block_q8_K *a) {
    const cl_block_iq4_xs *w = block;
    const __m256i scales = load_scales(w);
    __m256i products[8], sums = _mm256_setzero_si256();
    UNROLL
    for (int g = 0; g < 8; g++)
        products[g] = settle(signed_products(load_values(w, g), load_group(a, g)));
    UNROLL
    for (int g = 0; g < 8; g++)
        sums = add_scaled(sums, products[g], spread_word(scales, g));
    return sums;
}

float cl_dot_iq4_xs_avx2(const void *weights, const void *activations, int64_t n) {
    const super_format format = {sizeof(cl_block_iq4_xs), 0, block_sums};
    return dot_super_blocks(format, weights, activations, n) + 0.0f;
}

INLINE __m256i paired_sums(const cl_block_iq4_xs *w, const paired_activations *a) {
    const __m256i scales = load_scales(w);
    __m256i sums = _mm256_setzero_si256();
    fetch_ahead(w, sizeof *w);
    UNROLL
    for (int i = 0; i < 4; i++) {
        const __m256i groups = _mm256_set_m128i(_mm_set1_epi16(i + 4), _mm_set1_epi16(i));
        sums = _mm256_add_epi32(
            sums, iq4_pair_sums(w->qs + 16 * i, 64, a, i, choose_words(scales, groups)));
    }
    return sums;
}

// Four rows at a time share the steps after their integer sums. They come from distant parts of
// the matrix, since neighbours would make short streams.
void cl_matvec_iq4_xs_avx2(const void *weights, size_t stride, const void *activations, int64_t k,
                           int64_t m, float *output) {
    const cl_block_q8_K *a = activations;
    const int64_t blocks = k / CL_SUPER_BLOCK, apart = is_worth_pairing(k, m) ? m / 4 : 0;
    paired_activations paired[MOST_PAIRED / CL_SUPER_BLOCK];
    for (int64_t b = 0; b < blocks && apart; b++)
        pair_codes(a[b].qs, 32, 0, paired + b);
    for (int64_t row = 0; row < apart; row++) {
        const cl_block_iq4_xs *w = (const void *)((const char *)weights + row * stride);
        __m128 sums = _mm_setzero_ps();
        for (int64_t b = 0; b < blocks; b++, w++) {
            __m256i parts[4];
            int16_t d[4];
            UNROLL
            for (int r = 0; r < 4; r++) {
                const cl_block_iq4_xs *block = row_at(w, apart * stride, r);
                forget_loads();
                parts[r] = paired_sums(block, paired + b);
                d[r] = (int16_t)block->d;
            }
            const __m128i totals = add_halves(
                merge_four(merge_two(parts[0], parts[1]), merge_two(parts[2], parts[3])));
            const __m128 scales = _mm_cvtph_ps(_mm_setr_epi16(d[0], d[1], d[2], d[3], 0, 0, 0, 0));
            sums = _mm_fmadd_ps(_mm_mul_ps(scales, _mm_cvtepi32_ps(totals)), _mm_set1_ps(a[b].d),
                                sums);
        }
        for (int r = 0; r < 4; r++)
            output[row + r * apart] = sums[r] + 0.0f;
    }
    for (int64_t row = 4 * apart; row < m; row++)
        output[row] = cl_dot_iq4_xs_avx2((const char *)weights + row * stride, a, k);
}

void cl_dequantize_iq4_xs_avx2(const void *blocks, float *values, int64_t n) {
    for (const cl_block_iq4_xs *w = blocks; n > 0; n -= CL_SUPER_BLOCK, w++) {
        int16_t scales[16];
        store32(scales, load_scales(w));
        for (int g = 0; g < 8; g++, values += 32) {
            const float d = half_to_float(w->d) * scales[g];
            store_scaled(values, load_values(w, g), d, d);
        }
    }
}

INLINE void unpack_iq4_xs(const void *block, size_t stride, void *target, int half) {
    const cl_block_iq4_xs *w = block;
    wide_super_panel *panel = target;
    __m256i scales[8];
    gather_iq4_xs_scales(w, stride, scales);
    panel->d[half] = _mm256_cvtph_ps(gather_halves(&w->d, stride));
    for (int g = 0; g < 8; g++) {
        __m256i values[8], words[2][HALVES];
        look_up_lanes(repeat16(cl_iq4_values), w->qs + 16 * g, stride, values);
        UNROLL
        for (int i = 0; i < 16; i++) {
            store_words(words, 0, values[i / 2]);
            panel->codes[16 * g + i][half] = _mm256_mullo_epi16(words[i % 2][0], scales[g]);
        }
    }
}

PANELS(iq4_xs, wide_super, wide_super, 1);
