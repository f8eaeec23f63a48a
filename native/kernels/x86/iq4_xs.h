// What the panels of iq4_xs share.
#pragma once

#include "tiles.h"

// The scale of each group of eight rows, in both words of a row's lane.
INLINE void gather_iq4_xs_scales(const cl_block_iq4_xs *first, size_t stride, __m256i scales[8]) {
    __m256i head[4];
    gather_lanes(first, stride, head);
    __m256i low = head[1], high = _mm256_srli_epi32(head[0], 12);
    for (int g = 0; g < 8;
         g++, low = _mm256_srli_epi32(low, 4), high = _mm256_srli_epi32(high, 2)) {
        const __m256i fields = _mm256_or_si256(mask_bytes(low, 0x0F), mask_bytes(high, 0x30));
        scales[g] = _mm256_sub_epi16(pick_bytes(fields, 0, 0), _mm256_set1_epi16(32));
    }
}
