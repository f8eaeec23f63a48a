// q4_K and q5_K weights. Their blocks start alike, and q5_K has a fifth bit for each code.
#include "super_blocks.h"

INLINE const cl_block_q4_K *block_at(const cl_block_q4_K *w, bool fifth_bit, int index) {
    return fifth_bit ? (const cl_block_q4_K *)((const cl_block_q5_K *)w + index) : w + index;
}

// From the first 16 bytes of a block in each half, its eight scales and then its eight minimums.
INLINE __m256i unpack_scales(__m256i head) {
    static const int8_t low_bytes[16] = {4, 5, 6, 7, 12, 13, 14, 15, 8, 9, 10, 11, 12, 13, 14, 15};
    const __m256i low = _mm256_srlv_epi32(_mm256_shuffle_epi8(head, repeat16(low_bytes)),
                                          _mm256_setr_epi32(0, 0, 0, 4, 0, 0, 0, 4));
    const __m256i high = _mm256_srli_epi32(_mm256_shuffle_epi32(head, 0x84), 2);
    return _mm256_or_si256(_mm256_and_si256(low, _mm256_set1_epi64x(0x0F0F0F0F3F3F3F3F)),
                           _mm256_and_si256(high, _mm256_set1_epi64x(0x3030303000000000)));
}

// The codes of groups 2 * pair and 2 * pair + 1.
INLINE void load_codes(const cl_block_q4_K *w, bool fifth_bit, int pair, __m256i codes[2]) {
    const cl_block_q5_K *wide = (const cl_block_q5_K *)w;
    const __m256i bytes = settle(load32((fifth_bit ? wide->qs : w->qs) + 32 * pair));
    UNROLL
    for (int i = 0; i < 2; i++) {
        codes[i] = bit_field(bytes, 4 * i, 4, 0);
        if (fifth_bit)
            codes[i] = _mm256_or_si256(codes[i], bit_field(load32(wide->qh), 2 * pair + i, 1, 4));
    }
}

// In each half, two lanes of the scaled products and two of the minimums times the activations.
INLINE __m256i block_sums(const cl_block_q4_K *w, bool fifth_bit, __m256i scales,
                          const cl_block_q8_K *a) {
    const __m256i minimums = choose_bytes(
        scales, _mm256_setr_epi16(8, 8, 9, 9, 10, 10, 11, 11, 12, 12, 13, 13, 14, 14, 15, 15));
    __m256i sums = _mm256_setzero_si256();
    const __m256i offsets = settle(_mm256_madd_epi16(minimums, load32(a->bsums)));
    UNROLL
    for (int pair = 0; pair < 4; pair++) {
        __m256i codes[2];
        load_codes(w, fifth_bit, pair, codes);
        UNROLL
        for (int g = 2 * pair; g < 2 * pair + 2; g++)
            sums = add_scaled(sums, _mm256_maddubs_epi16(codes[g % 2], load_group(a, g)),
                              spread_byte(scales, g));
    }
    return merge_two(sums, offsets);
}

// Adds one or two blocks. Each half of `lanes` has a part of each block's two sums.
INLINE float add_blocks(float sum, __m256i lanes, const cl_block_q4_K *w, bool fifth_bit,
                        const cl_block_q8_K *a, int count) {
    const __m256i both =
        _mm256_blend_epi32(repeat4(w), repeat4(block_at(w, fifth_bit, count - 1)), 0x2);
    const __m128 d = _mm_cvtph_ps(_mm256_castsi256_si128(both));
    const __m128 totals = _mm_cvtepi32_ps(add_halves(lanes));
    const __m128 terms = _mm_fmsub_ps(d, totals, _mm_movehdup_ps(_mm_mul_ps(d, totals)));
    sum = __builtin_fmaf(terms[0], a[0].d, sum);
    return count == 2 ? __builtin_fmaf(terms[2], a[1].d, sum) : sum;
}

// Two blocks share the unpacking of their scales.
INLINE __m256i pair_sums(const cl_block_q4_K *w, bool fifth_bit, const cl_block_q8_K *a) {
    const cl_block_q4_K *second = block_at(w, fifth_bit, 1);
    const __m256i scales = unpack_scales(_mm256_blend_epi32(repeat16(w), repeat16(second), 0xF0));
    const __m256i first =
        block_sums(w, fifth_bit, _mm256_permute2x128_si256(scales, scales, 0x00), a);
    return merge_four(first, block_sums(second, fifth_bit,
                                        _mm256_permute2x128_si256(scales, scales, 0x11), a + 1));
}

INLINE float dot(const cl_block_q4_K *w, bool fifth_bit, const cl_block_q8_K *a, int64_t n) {
    float sum = 0;
    if (n >= 2 * CL_SUPER_BLOCK) {
        // A pair is added one round late, so that this long chain never waits for its inputs.
        __m256i lanes = pair_sums(w, fifth_bit, a);
        for (; n >= 4 * CL_SUPER_BLOCK;
             n -= 2 * CL_SUPER_BLOCK, w = block_at(w, fifth_bit, 2), a += 2) {
            const __m256i next = pair_sums(block_at(w, fifth_bit, 2), fifth_bit, a + 2);
            sum = add_blocks(sum, lanes, w, fifth_bit, a, 2);
            lanes = next;
        }
        sum = add_blocks(sum, lanes, w, fifth_bit, a, 2);
        n -= 2 * CL_SUPER_BLOCK, w = block_at(w, fifth_bit, 2), a += 2;
    }
    if (n > 0) {
        const __m256i lanes = block_sums(w, fifth_bit, unpack_scales(repeat16(w)), a);
        sum = add_blocks(sum, merge_four(lanes, lanes), w, fifth_bit, a, 1);
    }
    return sum + 0.0f;
}

float cl_dot_q4_K_avx2(const void *weights, const void *activations, int64_t n) {
    return dot(weights, false, activations, n);
}

float cl_dot_q5_K_avx2(const void *weights, const void *activations, int64_t n) {
    return dot(weights, true, activations, n);
}

INLINE void dequantize(const cl_block_q4_K *w, bool fifth_bit, float *values, int64_t n) {
    for (; n > 0; n -= CL_SUPER_BLOCK, w = block_at(w, fifth_bit, 1)) {
        const __m256i bytes = unpack_scales(repeat16(w));
        float scales[8], minimums[8];
        _mm256_storeu_ps(
            scales, _mm256_mul_ps(_mm256_set1_ps(half_to_float(w->d)), bytes_to_floats(bytes, 0)));
        _mm256_storeu_ps(minimums, _mm256_mul_ps(_mm256_set1_ps(half_to_float(w->dmin)),
                                                 bytes_to_floats(bytes, 1)));
        for (int pair = 0; pair < 4; pair++) {
            __m256i codes[2];
            load_codes(w, fifth_bit, pair, codes);
            UNROLL
            for (int part = 0; part < 8; part++, values += 8) {
                const int g = 2 * pair + part / 4;
                const __m256 scaled = _mm256_mul_ps(_mm256_set1_ps(scales[g]),
                                                    bytes_to_floats(codes[part / 4], part % 4));
                _mm256_storeu_ps(values, _mm256_sub_ps(scaled, _mm256_set1_ps(minimums[g])));
            }
        }
    }
}

void cl_dequantize_q4_K_avx2(const void *blocks, float *values, int64_t n) {
    dequantize(blocks, false, values, n);
}

void cl_dequantize_q5_K_avx2(const void *blocks, float *values, int64_t n) {
    dequantize(blocks, true, values, n);
}
