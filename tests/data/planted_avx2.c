// Loads that end exactly with their buffer, for which QEMU reads on, and two true over-reads.
#include <immintrin.h>

#include "kernels.h"

void cl_install_unplanted(cl_kernels *kernels);

static cl_kernels right;

static void load_masked(const float *x, int lanes) {
    __m256i mask =
        _mm256_cmpgt_epi32(_mm256_set1_epi32(lanes), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    __asm__ volatile("vmaskmovps (%0), %1, %%ymm9" : : "r"(x), "x"(mask) : "xmm9");
}

static void load_the_last_elements(const float *x, int64_t n) {
    load_masked(x + n - n % 8, (int)(n % 8));
    __asm__ volatile("vfmadd231ss -4(%0,%1,4), %%xmm9, %%xmm9" : : "r"(x), "r"(n) : "xmm9");
    if (n >= 4)
        __asm__ volatile("cvtdq2pd -8(%0), %%xmm9\n vcvtdq2pd -16(%0), %%ymm9\n"
                         "vpsrld -16(%0), %%ymm9, %%ymm9"
                         :
                         : "r"(x + n)
                         : "xmm9");
}

static void stays_inside(const float *x, float *y, int64_t n, float parameter) {
    load_the_last_elements(x, n);
    right.silu.run(x, y, n, parameter);
}

static void enables_a_lane_too_many(const float *x, float *y, int64_t n, float parameter) {
    load_masked(x + n - n % 8, (int)(n % 8) + 1);
    right.soft_max.run(x, y, n, parameter);
}

static void reads_on_afterwards(const float *x, float *y, int64_t n, float parameter) {
    load_the_last_elements(x, n);
    __asm__ volatile("vfmadd231ss (%0), %%xmm9, %%xmm9" : : "r"(x + n) : "xmm9");
    right.rms_norm.run(x, y, n, parameter);
}

void cl_install_avx2(cl_kernels *kernels) {
    cl_install_unplanted(kernels);
    right = *kernels;
    kernels->silu.run = stays_inside;
    kernels->soft_max.run = enables_a_lane_too_many;
    kernels->rms_norm.run = reads_on_afterwards;
}
