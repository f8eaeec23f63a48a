// Activations: f32 to q8_0 and q8_K, as plain rows or as tiles.
#include "arm/arm.h"
#include "arm/tiles.h"
#include "floats.h"

// Rounds 16 products to bytes. The sum with 1.5 * 2^23 has the nearest integer in its low bits,
// and more ports can add than can convert.
ARM_INLINE int8x16_t round_products(const float32x4_t x[4], float factor) {
    int16x8_t words[4];
    ARM_UNROLL
    for (int i = 0; i < 4; i++) {
        words[i] =
            vreinterpretq_s16_f32(vaddq_f32(vmulq_n_f32(x[i], factor), vdupq_n_f32(0x1.8p23f)));
    }
    return vuzp1q_s8(vreinterpretq_s8_s16(vuzp1q_s16(words[0], words[1])),
                     vreinterpretq_s8_s16(vuzp1q_s16(words[2], words[3])));
}

ARM_INLINE float32x4_t largest_magnitudes(strip x) {
    ARM_UNROLL
    for (int i = 0; i < STRIP_VECTORS; i++) {
        x.val[i] = vabsq_f32(x.val[i]);
    }
    ARM_UNROLL
    for (int i = STRIP_VECTORS - 1; i > 0; i--) {
        x.val[(i - 1) / 2] = vmaxq_f32(x.val[(i - 1) / 2], x.val[i]);
    }
    return x.val[0];
}

ARM_INLINE void store_q8_0(cl_block_q8_0 *block, cl_half d, strip x, float reciprocal) {
    block->d = d;
    vst1q_s8(block->qs, round_products(x.val, reciprocal));
    vst1q_s8(block->qs + 16, round_products(x.val + 4, reciprocal));
}

// Two blocks share their divisions.
ARM_INLINE void quantize_q8_0_pair(strip a, strip b, cl_block_q8_0 *first, cl_block_q8_0 *second) {
    const float32x4_t pairs = vpmaxq_f32(largest_magnitudes(a), largest_magnitudes(b));
    const float32x2_t d = vdiv_f32(vget_low_f32(vpmaxq_f32(pairs, pairs)), vdup_n_f32(127));
    const float32x2_t reciprocals = vreinterpret_f32_u32(
        vbic_u32(vreinterpret_u32_f32(vdiv_f32(vdup_n_f32(1), d)), vceqz_f32(d)));
    const uint16x4_t halves = vreinterpret_u16_f16(vcvt_f16_f32(vcombine_f32(d, vdup_n_f32(0))));
    store_q8_0(first, halves[0], a, reciprocals[0]);
    store_q8_0(second, halves[1], b, reciprocals[1]);
}

void cl_quantize_q8_0_neon(const float *source, void *blocks, int64_t n) {
    cursor x = (cursor)source;
    cl_block_q8_0 *block = blocks;
    for (; n >= 2 * CL_BLOCK; n -= 2 * CL_BLOCK, block += 2) {
        const strip a = take_strip(CL_F32, &x), b = take_strip(CL_F32, &x);
        quantize_q8_0_pair(a, b, block, block + 1);
    }
    if (n > 0) {
        const strip last = take_strip(CL_F32, &x);
        quantize_q8_0_pair(last, last, block, block);
    }
}

// The first element of the largest magnitude. Its place matters only if both signs reach it.
ARM_INLINE float find_extreme(const float *source) {
    cursor at = (cursor)source;
    float32x4x4_t highs = take_floats(&at), lows = highs;
    ARM_UNROLL
    for (int i = 16; i < CL_SUPER_BLOCK; i += 16) {
        const float32x4x4_t x = take_floats(&at);
        ARM_UNROLL
        for (int j = 0; j < 4; j++) {
            highs.val[j] = vmaxq_f32(highs.val[j], x.val[j]);
            lows.val[j] = vminq_f32(lows.val[j], x.val[j]);
        }
    }
    const float high = vmaxvq_f32(
        vmaxq_f32(vmaxq_f32(highs.val[0], highs.val[1]), vmaxq_f32(highs.val[2], highs.val[3])));
    const float low = vminvq_f32(
        vminq_f32(vminq_f32(lows.val[0], lows.val[1]), vminq_f32(lows.val[2], lows.val[3])));
    if (high != -low) {
        return high > -low ? high : low;
    }
    while (__builtin_fabsf(*source) < high) {
        source++;
    }
    return *source;
}

// Quantizes 128 elements, and returns the sum of each 16 codes.
ARM_INLINE int16x8_t quantize_q8_K_half(cursor *x, float reciprocal, int8_t *codes) {
    int16x8_t sums[8];
    ARM_UNROLL
    for (int i = 0; i < 8; i++) {
        const int8x16_t q = round_products(take_floats(x).val, reciprocal);
        vst1q_s8(codes + 16 * i, q);
        sums[i] = vpaddlq_s8(q);
    }
    return vpaddq_s16(vpaddq_s16(vpaddq_s16(sums[0], sums[1]), vpaddq_s16(sums[2], sums[3])),
                      vpaddq_s16(vpaddq_s16(sums[4], sums[5]), vpaddq_s16(sums[6], sums[7])));
}

void cl_quantize_q8_K_neon(const float *source, void *blocks, int64_t n) {
    cursor x = (cursor)source;
    for (cl_block_q8_K *block = blocks; n > 0; n -= CL_SUPER_BLOCK, block++) {
        // No product exceeds 127 by more than two roundings, so none needs clamping.
        const float extreme = find_extreme((const float *)x);
        const float reciprocal = extreme != 0 ? -127.0f / extreme : 0;
        block->d = extreme != 0 ? 1.0f / reciprocal : 0;
        vst1q_s16(block->bsums, quantize_q8_K_half(&x, reciprocal, block->qs));
        vst1q_s16(block->bsums + 8, quantize_q8_K_half(&x, reciprocal, block->qs + 128));
    }
}

// Puts the codes of two neighbouring columns into their 16 bytes of each chunk.
ARM_INLINE void interleave_columns(const int8_t *first, const int8_t *second, int count,
                                   uint8_t *chunks) {
    ARM_UNROLL
    for (int i = 0; i < count; i += 16, chunks += 2 * CHUNK_BYTES) {
        const uint64x2_t a = vreinterpretq_u64_s8(vld1q_s8(first + i));
        const uint64x2_t b = vreinterpretq_u64_s8(vld1q_s8(second + i));
        vst1q_u8(chunks, vreinterpretq_u8_u64(vzip1q_u64(a, b)));
        vst1q_u8(chunks + CHUNK_BYTES, vreinterpretq_u8_u64(vzip2q_u64(a, b)));
    }
}

void cl_pack_activations_q8_0_neon(const float *source, size_t stride, int64_t k, void *tile) {
    for (int column = 0; column < TILE_COLUMNS; column += 2) {
        cursor first = (cursor)source + column * stride, second = first + stride;
        q8_0_tile_block *block = tile;
        for (int64_t left = k; left > 0; left -= CL_BLOCK, block++) {
            cl_block_q8_0 pair[2];
            quantize_q8_0_pair(take_strip(CL_F32, &first), take_strip(CL_F32, &second), &pair[0],
                               &pair[1]);
            block->d[column] = load_half(&pair[0].d);
            block->d[column + 1] = load_half(&pair[1].d);
            interleave_columns(pair[0].qs, pair[1].qs, CL_BLOCK,
                               (uint8_t *)block->chunks + column * CL_TILE_CHUNK);
        }
    }
}

void cl_pack_activations_q8_K_neon(const float *source, size_t stride, int64_t k, void *tile) {
    for (q8_K_tile_block *block = tile; k > 0;
         k -= CL_SUPER_BLOCK, source += CL_SUPER_BLOCK, block++) {
        for (int column = 0; column < TILE_COLUMNS; column += 2) {
            cl_block_q8_K pair[2];
            for (int i = 0; i < 2; i++) {
                const float *x = (const float *)((cursor)source + (column + i) * stride);
                cl_quantize_q8_K_neon(x, &pair[i], CL_SUPER_BLOCK);
                block->d[column + i] = pair[i].d;
                vst1q_s16(block->sums[column + i],
                          vpaddq_s16(vld1q_s16(pair[i].bsums), vld1q_s16(pair[i].bsums + 8)));
            }
            interleave_columns(pair[0].qs, pair[1].qs, CL_SUPER_BLOCK,
                               (uint8_t *)block->chunks + column * CL_TILE_CHUNK);
        }
    }
}
