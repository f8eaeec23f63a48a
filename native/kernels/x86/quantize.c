// Activations to q8_0 and q8_K.
#include <math.h>

#include "vectors.h"

// 32 values times `factor`, rounded to even and narrowed to bytes.
INLINE __m256i round_to_bytes(const float *x, __m256 factor) {
    __m256i q[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        q[i] = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(x + 8 * i), factor));
    const __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(q[0], q[1]), _mm256_packs_epi32(q[2], q[3]));
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

// Magnitudes order as their bits do, and the integer maximum runs on more ports.
INLINE __m256 larger(__m256 a, __m256 b) {
    return _mm256_castsi256_ps(_mm256_max_epi32(_mm256_castps_si256(a), _mm256_castps_si256(b)));
}

INLINE __m256 load_magnitudes(const float *x) {
    return _mm256_andnot_ps(_mm256_set1_ps(-0.0f), _mm256_loadu_ps(x));
}

INLINE __m256 block_magnitudes(const float *x, int block, int count) {
    if (block >= count)
        return _mm256_setzero_ps();
    x += CL_BLOCK * block;
    return larger(larger(load_magnitudes(x), load_magnitudes(x + 8)),
                  larger(load_magnitudes(x + 16), load_magnitudes(x + 24)));
}

// Lane b is the largest magnitude of block b, for up to eight blocks.
INLINE __m256 largest_magnitudes(const float *x, int count) {
    __m256 two[4], four[2];
    UNROLL
    for (int i = 0; i < 4; i++) {
        const __m256 a = block_magnitudes(x, 2 * i, count);
        const __m256 b = block_magnitudes(x, 2 * i + 1, count);
        two[i] = larger(_mm256_blend_ps(a, b, 0xCC), _mm256_shuffle_ps(a, b, 0x4E));
    }
    UNROLL
    for (int i = 0; i < 2; i++)
        four[i] = larger(_mm256_shuffle_ps(two[2 * i], two[2 * i + 1], 0x88),
                         _mm256_shuffle_ps(two[2 * i], two[2 * i + 1], 0xDD));
    return larger(_mm256_blend_ps(four[0], four[1], 0xF0),
                  _mm256_permute2f128_ps(four[0], four[1], 0x21));
}

// Up to eight blocks share the two divisions.
INLINE void quantize_q8_0_blocks(const float *x, cl_block_q8_0 *blocks, int count) {
    const __m256 d = _mm256_div_ps(largest_magnitudes(x, count), _mm256_set1_ps(127));
    const __m256 reciprocals = _mm256_div_ps(_mm256_set1_ps(1), d);
    // A zero block, or one so small that its reciprocal overflows, gets codes of zero.
    const __m256 finite = _mm256_cmp_ps(reciprocals, _mm256_set1_ps(INFINITY), _CMP_LT_OQ);
    float factors[8];
    cl_half scales[8];
    _mm256_storeu_ps(factors, _mm256_and_ps(reciprocals, finite));
    _mm_storeu_si128((__m128i_u *)scales, _mm256_cvtps_ph(d, _MM_FROUND_TO_NEAREST_INT));
    for (int b = 0; b < count; b++, blocks++) {
        blocks->d = scales[b];
        store32(blocks->qs, round_to_bytes(x + CL_BLOCK * b, _mm256_set1_ps(factors[b])));
    }
}

void cl_quantize_q8_0_avx2(const float *source, void *blocks, int64_t n) {
    cl_block_q8_0 *target = blocks;
    for (; n >= 8 * CL_BLOCK; n -= 8 * CL_BLOCK, source += 8 * CL_BLOCK, target += 8)
        quantize_q8_0_blocks(source, target, 8);
    if (n > 0)
        quantize_q8_0_blocks(source, target, (int)(n / CL_BLOCK));
}

static float first_with_magnitude(const float *x, float magnitude) {
    for (;; x += 8) {
        const __m256 below =
            _mm256_cmp_ps(load_magnitudes(x), _mm256_set1_ps(magnitude), _CMP_LT_OQ);
        const int found = ~_mm256_movemask_ps(below) & 0xFF;
        if (found)
            return x[__builtin_ctz(found)];
    }
}

// The first element of largest magnitude in a block of 256. Only a tie needs a search.
INLINE float extreme_element(const float *x) {
    __m256 high[2], low[2];
    high[0] = high[1] = low[0] = low[1] = _mm256_setzero_ps();
    UNROLL
    for (int i = 0; i < CL_SUPER_BLOCK; i += 16) {
        UNROLL
        for (int j = 0; j < 2; j++) {
            const __m256 values = settle_floats(_mm256_loadu_ps(x + i + 8 * j));
            high[j] = _mm256_max_ps(values, high[j]);
            low[j] = _mm256_min_ps(values, low[j]);
        }
    }
    const float above = largest_lane(_mm256_max_ps(high[0], high[1]));
    const float below =
        largest_lane(_mm256_xor_ps(_mm256_min_ps(low[0], low[1]), _mm256_set1_ps(-0.0f)));
    if (above == below)
        return first_with_magnitude(x, above);
    return __builtin_copysignf(above > below ? above : below, above - below);
}

INLINE __m256i add_neighbours(__m256i a, __m256i b) {
    return _mm256_packs_epi32(widen_pairs(a), widen_pairs(b));
}

INLINE void quantize_q8_K_block(const float *x, float extreme, cl_block_q8_K *block) {
    if (extreme == 0) {
        memset(block, 0, sizeof *block);
        return;
    }
    const float reciprocal = -127 / extreme;
    const float factor = isinf(reciprocal) ? 0 : reciprocal;
    block->d = 1 / reciprocal;
    __m256i sums[8];
    UNROLL
    for (int g = 0; g < 8; g++) {
        const __m256i bytes = round_to_bytes(x + 32 * g, _mm256_set1_ps(factor));
        store32(block->qs + 32 * g, bytes);
        sums[g] = _mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes);
    }
    // The even sums end in the low half, and the odd ones in the high half.
    const __m256i split = add_neighbours(
        add_neighbours(add_neighbours(sums[0], sums[1]), add_neighbours(sums[2], sums[3])),
        add_neighbours(add_neighbours(sums[4], sums[5]), add_neighbours(sums[6], sums[7])));
    static const int8_t zip[16] = {0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15};
    store32(block->bsums,
            _mm256_shuffle_epi8(_mm256_permute4x64_epi64(split, 0xD8), repeat16(zip)));
}

void cl_quantize_q8_K_avx2(const float *source, void *blocks, int64_t n) {
    cl_block_q8_K *block = blocks;
    // Looking one block ahead hides the latency of the reduction.
    float extreme = extreme_element(source);
    for (; n > 0; n -= CL_SUPER_BLOCK, source += CL_SUPER_BLOCK, block++) {
        const float next = n > CL_SUPER_BLOCK ? extreme_element(source + CL_SUPER_BLOCK) : 0;
        quantize_q8_K_block(source, extreme, block);
        extreme = next;
    }
}
