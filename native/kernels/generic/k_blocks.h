// One block of q4_K, q5_K or q6_K: its codes, and its step of a dot product.
// The plain and the tiled kernels share these.
#pragma once

#include "generic.h"

// q4_K and q5_K pack eight 6-bit scales and eight 6-bit minimums into 12 bytes.
static inline int cl_packed_scale(const uint8_t packed[12], int i) {
    return i < 4 ? packed[i] & 63 : (packed[i + 4] & 15) | (packed[i - 4] >> 6) << 4;
}

static inline int cl_packed_minimum(const uint8_t packed[12], int i) {
    return i < 4 ? packed[i + 4] & 63 : packed[i + 4] >> 4 | (packed[i] >> 6) << 4;
}

static inline void cl_pack_scales(uint8_t packed[12], const uint8_t scales[8],
                                  const uint8_t minimums[8]) {
    for (int i = 0; i < 4; i++) {
        packed[i] = (uint8_t)(scales[i] | (scales[i + 4] >> 4) << 6);
        packed[i + 4] = (uint8_t)(minimums[i] | (minimums[i + 4] >> 4) << 6);
        packed[i + 8] = (uint8_t)((scales[i + 4] & 15) | minimums[i + 4] << 4);
    }
}

// Element i (0-31) of group 2 * pair + upper. `fifth_bits` is NULL for q4_K.
CL_INLINE int cl_q45_K_code(const uint8_t *nibbles, const uint8_t *fifth_bits, int pair, int upper,
                            int i) {
    const int low = nibbles[32 * pair + i] >> 4 * upper & 15;
    return fifth_bits ? low | (fifth_bits[i] >> 2 * pair >> upper & 1) << 4 : low;
}

// Element i (0-31) of quarter `quarter` of half `half`.
CL_INLINE int cl_q6_K_code(const cl_block_q6_K *w, int half, int quarter, int i) {
    const int low = w->ql[64 * half + 32 * (quarter % 2) + i] >> 4 * (quarter / 2) & 15;
    return (low | (w->qh[32 * half + i] >> 2 * quarter & 3) << 4) - 32;
}

// Returns `total` with the product of one weight block and one activation block added.
typedef float cl_add_block_fn(float total, const void *block, const cl_block_q8_K *a);

CL_INLINE float cl_add_q45_K(float total, cl_half d, cl_half dmin, const uint8_t *scales,
                             const uint8_t *nibbles, const uint8_t *fifth_bits,
                             const cl_block_q8_K *a) {
    int32_t sum = 0, offsets = 0;
    for (int pair = 0; pair < 4; pair++) {
        const int8_t *q = a->qs + 64 * pair;
        int32_t lower = 0, upper = 0;
        CL_UNROLL
        for (int i = 0; i < 32; i++) {
            lower += cl_q45_K_code(nibbles, fifth_bits, pair, 0, i) * q[i];
            upper += cl_q45_K_code(nibbles, fifth_bits, pair, 1, i) * q[i + 32];
        }
        sum += cl_packed_scale(scales, 2 * pair) * lower +
               cl_packed_scale(scales, 2 * pair + 1) * upper;
    }
    CL_UNROLL
    for (int group = 0; group < 8; group++)
        offsets +=
            cl_packed_minimum(scales, group) * (a->bsums[2 * group] + a->bsums[2 * group + 1]);
    const float offset = cl_half_to_float(dmin) * (float)offsets;
    return cl_fma(cl_fma(cl_half_to_float(d), (float)sum, -offset), a->d, total);
}

CL_INLINE float cl_add_q4_K(float total, const void *block, const cl_block_q8_K *a) {
    const cl_block_q4_K *w = block;
    return cl_add_q45_K(total, w->d, w->dmin, w->scales, w->qs, NULL, a);
}

CL_INLINE float cl_add_q5_K(float total, const void *block, const cl_block_q8_K *a) {
    const cl_block_q5_K *w = block;
    return cl_add_q45_K(total, w->d, w->dmin, w->scales, w->qs, w->qh, a);
}

CL_INLINE float cl_add_q6_K(float total, const void *block, const cl_block_q8_K *a) {
    const cl_block_q6_K *w = block;
    int32_t sum = 0;
    for (int half = 0; half < 2; half++) {
        for (int side = 0; side < 2; side++) { // each 16 elements have their own scale
            int32_t products[4] = {0};
            for (int i = 16 * side; i < 16 * side + 16; i++) {
                CL_UNROLL
                for (int quarter = 0; quarter < 4; quarter++)
                    products[quarter] +=
                        cl_q6_K_code(w, half, quarter, i) * a->qs[128 * half + 32 * quarter + i];
            }
            CL_UNROLL
            for (int quarter = 0; quarter < 4; quarter++)
                sum += w->scales[8 * half + 2 * quarter + side] * products[quarter];
        }
    }
    return cl_add_super_block(total, w->d, sum, a);
}
