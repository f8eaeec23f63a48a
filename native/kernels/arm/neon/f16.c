// f16 weights. Products and sums are f32, in eight independent vectors.
#include "arm/arm.h"
#include "floats.h"

void cl_dequantize_f16_neon(const void *blocks, float *values, int64_t n) {
    cursor at = blocks;
    for (; n >= STRIP; n -= STRIP, values += STRIP) {
        store_strip(values, take_strip(CL_F16, &at));
    }
    if (n > 0) {
        store_last_strip(values, load_last_strip(CL_F16, at, n), n);
    }
}

float cl_dot_f16_neon(const void *weights, const void *activations, int64_t n) {
    return dot_floats(CL_F16, weights, CL_F32, activations, n);
}

float cl_dot_f16_f16_neon(const void *weights, const void *activations, int64_t n) {
    return dot_floats(CL_F16, weights, CL_F16, activations, n);
}

typedef struct {
    cursor first, second, x;
    strip first_sums, second_sums;
} row_pair;

// Widens one vector at a time, for which the registers just suffice.
ARM_INLINE void add_row_strip(strip *sums, cursor *row, strip x) {
    const uint8x16x4_t bits = take_64(row);
    ARM_UNROLL
    for (int i = 0; i < STRIP_VECTORS; i++) {
        sums->val[i] = vfmaq_f32(sums->val[i], widen_halves(bits.val[i / 2]).val[i % 2], x.val[i]);
        ARM_SETTLE(sums->val[i]);
    }
}

ARM_INLINE void add_strip(row_pair *rows) {
    const strip x = take_strip(CL_F32, &rows->x);
    add_row_strip(&rows->first_sums, &rows->first, x);
    add_row_strip(&rows->second_sums, &rows->second, x);
}

// Two rows at a time share the loads of the activations. A third would not fit in the registers.
void cl_matvec_f16_neon(const void *weights, size_t weight_stride, const void *activations,
                        int64_t k, int64_t m, float *output) {
    const size_t rest = (size_t)k % STRIP, whole = (size_t)k - rest;
    float last_x[STRIP] = {0};
    cl_half last_weights[2][STRIP] = {0};
    memcpy(last_x, (const float *)activations + whole, rest * sizeof(float));

    cursor row = weights;
    for (; m >= 2; m -= 2, row += 2 * weight_stride, output += 2) {
        // Copied first, because a call would push the sums out of their registers.
        for (int i = 0; i < 2 && rest > 0; i++) {
            memcpy(last_weights[i], (const cl_half *)(row + i * weight_stride) + whole,
                   rest * sizeof(cl_half));
        }
        row_pair rows = {.first = row, .second = row + weight_stride, .x = activations};
        for (size_t left = whole / STRIP; left > 0; left--) {
            add_strip(&rows);
        }
        if (rest > 0) {
            rows.first = (cursor)last_weights[0];
            rows.second = (cursor)last_weights[1];
            rows.x = (cursor)last_x;
            add_strip(&rows);
        }
        output[0] = fold_strip(rows.first_sums);
        output[1] = fold_strip(rows.second_sums);
    }
    if (m > 0) {
        *output = cl_dot_f16_neon(row, activations, k);
    }
}
