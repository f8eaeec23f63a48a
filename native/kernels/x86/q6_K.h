// Unpacks plain q6_K blocks.
#pragma once

#include "vectors.h"

// The codes, 0 to 63, of elements 128 * part to 128 * part + 127.
INLINE void load_codes(const cl_block_q6_K *w, int part, __m256i codes[4]) {
    const __m256i low[2] = {settle(load32(w->ql + 64 * part)),
                            settle(load32(w->ql + 64 * part + 32))};
    const __m256i high = settle(load32(w->qh + 32 * part));
    UNROLL
    for (int t = 0; t < 4; t++)
        codes[t] =
            _mm256_or_si256(bit_field(low[t % 2], 4 * (t / 2), 4, 0), bit_field(high, 2 * t, 2, 4));
}
