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

// Two rows at a time share the loads of the activations. A third would not fit in the registers.
void cl_matvec_f16_neon(const void *weights, size_t weight_stride, const void *activations,
                        int64_t k, int64_t m, float *output) {
    cursor row = weights;
    const size_t rest = (size_t)k % STRIP;
    for (; m >= 2; m -= 2, row += 2 * weight_stride, output += 2) {
        cursor first = row, second = row + weight_stride, x = activations;
        strip first_sums = {0}, second_sums = {0};
        for (size_t left = (size_t)k / STRIP; left > 0; left--) {
            const strip values = take_strip(CL_F32, &x);
            add_products(&first_sums, take_strip(CL_F16, &first), values);
            ARM_SETTLE_4(first_sums.val);
            ARM_SETTLE_4(first_sums.val + 4);
            add_products(&second_sums, take_strip(CL_F16, &second), values);
        }
        if (rest > 0) {
            const strip values = load_last_strip(CL_F32, x, rest);
            add_products(&first_sums, load_last_strip(CL_F16, first, rest), values);
            add_products(&second_sums, load_last_strip(CL_F16, second, rest), values);
        }
        output[0] = fold_strip(first_sums);
        output[1] = fold_strip(second_sums);
    }
    if (m > 0) {
        *output = cl_dot_f16_neon(row, activations, k);
    }
}
