// One fault of each kind, each in a kernel of its own. The test adds this file to a scratch copy.
#include <math.h>
#include <riscv_vector.h>
#include <stdlib.h>

#include "kernels.h"

void cl_install_unplanted(cl_kernels *kernels);

static cl_kernels right;

static float dot(cl_type type, const void *weights, const void *activations, int64_t n) {
    return right.dot[type].run(weights, activations, n);
}

static float loses_a_remainder(const void *weights, const void *activations, int64_t n) {
    return dot(CL_Q8_0, weights, activations, n / CL_BLOCK % 8 == 7 ? n - CL_BLOCK : n);
}

static float is_slightly_large(const void *weights, const void *activations, int64_t n) {
    return dot(CL_Q4_0, weights, activations, n) * (1 + 0x1p-22f);
}

static float reads_past(const void *weights, const void *activations, int64_t n) {
    (void)((const volatile char *)weights)[n / CL_BLOCK * sizeof(cl_block_mxfp4) + 1];
    return dot(CL_MXFP4, weights, activations, n);
}

static float reads_before(const void *weights, const void *activations, int64_t n) {
    (void)((const volatile char *)activations)[-1];
    return dot(CL_IQ4_NL, weights, activations, n);
}

static float writes_an_input(const void *weights, const void *activations, int64_t n) {
    *(volatile char *)weights = *(const char *)weights;
    return dot(CL_IQ4_XS, weights, activations, n);
}

static float needs_alignment(const void *weights, const void *activations, int64_t n) {
    return dot(CL_IQ3_XXS, weights, activations, n) * ((uintptr_t)weights % 4096 == 2 ? 0 : 1);
}

static float hangs_or_aborts(const void *weights, const void *activations, int64_t n) {
    if (n == 12 * CL_SUPER_BLOCK)
        abort();
    while (*(volatile int64_t *)&n == 11008) {
    }
    return dot(CL_IQ2_XXS, weights, activations, n);
}

static float swaps_two_scales(const void *weights, const void *activations, int64_t n) {
    if (n > CL_SUPER_BLOCK)
        return dot(CL_Q6_K, weights, activations, n);
    cl_block_q6_K block = *(const cl_block_q6_K *)weights;
    block.scales[6] = ((const cl_block_q6_K *)weights)->scales[7];
    block.scales[7] = ((const cl_block_q6_K *)weights)->scales[6];
    return dot(CL_Q6_K, &block, activations, n);
}

static float saturates_at_a_half(const void *weights, const void *activations, int64_t n) {
    float sum = dot(CL_F16, weights, activations, n);
    return isfinite(sum) ? fminf(sum, 65504) : sum;
}

// Sums whole vectors although the last strip is short: right only while its tail is undisturbed.
static float trusts_the_tail(const void *weights, const void *activations, int64_t n) {
    size_t full = __riscv_vsetvlmax_e32m1();
    vfloat32m1_t sums = __riscv_vfmv_v_f_f32m1(0, full), zero = sums;
    __asm__("vsetvli x0, %1, e32, m1, ta, ma\n vfadd.vv %0, %0, %0"
            : "+vr"(sums)
            : "r"((size_t)(n - 1) % full + 1)
            : "vl", "vtype");
    float nothing = __riscv_vfmv_f(__riscv_vfredusum(sums, zero, full));
    return right.dot_f16.run(weights, activations, n) + nothing;
}

static void assumes_256_bits(const void *blocks, float *values, int64_t n) {
    right.dequantize[CL_Q8_0].run(blocks, values, n);
    for (int64_t i = 0; i < n; i += 8) {
        size_t lanes = __riscv_vsetvl_e32m1(8);
        vfloat32m1_t kept = __riscv_vle32_v_f32m1(values + i, lanes);
        __riscv_vse32(values + i, __riscv_vfmv_v_f_f32m2(0, 8), 8);
        __riscv_vse32(values + i, kept, lanes);
    }
}

static void writes_past(const void *blocks, float *values, int64_t n) {
    right.dequantize[CL_Q4_0].run(blocks, values, n);
    values[n] = 0;
}

static void leaves_one_unwritten(const void *blocks, float *values, int64_t n) {
    float old = values[n - 1];
    right.dequantize[CL_Q5_K].run(blocks, values, n);
    values[n - 1] = old;
}

static void has_a_wrong_grid_entry(const void *blocks, float *values, int64_t n) {
    right.dequantize[CL_IQ2_XS].run(blocks, values, n);
    for (int64_t i = 0; i < n / 8; i++)
        if ((((const cl_block_iq2_xs *)blocks)[i / 32].qs[i % 32] & 511) == 377)
            values[8 * i + 3] *= 2;
}

static void rounds_ties_up(const float *source, void *blocks, int64_t n) {
    right.quantize[CL_Q8_0].run(source, blocks, n);
    for (int64_t i = 0; i < n; i++) {
        cl_block_q8_0 *block = (cl_block_q8_0 *)blocks + i / CL_BLOCK;
        _Float16 d;
        __builtin_memcpy(&d, &block->d, sizeof d);
        if (d > 0 && source[i] == (block->qs[i % CL_BLOCK] + 0.5f) * d)
            block->qs[i % CL_BLOCK]++;
    }
}

static void writes_between_rows(const void *packed, const void *activations, int64_t k,
                                int64_t tiles, float *output, size_t stride) {
    right.tiling[CL_Q4_K]->gemm(packed, activations, k, tiles, output, stride);
    int64_t rows = tiles * right.tiling[CL_Q4_K]->rows;
    if (stride == rows * sizeof(float) + 20)
        output[rows] = 0;
}

static void adds_in_another_order(const float *x, float *y, int64_t n, float epsilon) {
    float sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum = fmaf(x[i], x[i], sum);
    for (int64_t i = 0; i < n; i++)
        y[i] = x[i] * (1 / sqrtf(sum / (float)n + epsilon));
}

void cl_install_rvv(cl_kernels *kernels) {
    static cl_tiling tiling;
    cl_install_unplanted(kernels);
    right = *kernels;
    kernels->dot[CL_Q8_0].run = loses_a_remainder;
    kernels->dot[CL_Q4_0].run = is_slightly_large;
    kernels->dot[CL_MXFP4].run = reads_past;
    kernels->dot[CL_IQ4_NL].run = reads_before;
    kernels->dot[CL_IQ4_XS].run = writes_an_input;
    kernels->dot[CL_IQ3_XXS].run = needs_alignment;
    kernels->dot[CL_IQ2_XXS].run = hangs_or_aborts;
    kernels->dot[CL_Q6_K].run = swaps_two_scales;
    kernels->dot[CL_F16].run = saturates_at_a_half;
    kernels->dot_f16.run = trusts_the_tail;
    kernels->dequantize[CL_Q8_0].run = assumes_256_bits;
    kernels->dequantize[CL_Q4_0].run = writes_past;
    kernels->dequantize[CL_Q5_K].run = leaves_one_unwritten;
    kernels->dequantize[CL_IQ2_XS].run = has_a_wrong_grid_entry;
    kernels->quantize[CL_Q8_0].run = rounds_ties_up;
    kernels->rms_norm.run = adds_in_another_order;
    tiling = *kernels->tiling[CL_Q4_K];
    tiling.gemm = writes_between_rows;
    kernels->tiling[CL_Q4_K] = &tiling;
}
