// To append to the RISC-V tier's install.c: dequantizers that each do one kind of harm.
#include <sched.h>
#include <stdlib.h>
#include <string.h>

static cl_kernels right;

#define DEQUANTIZER(name) static void name(const void *blocks, float *values, int64_t n)

DEQUANTIZER(writes_before) {
    right.dequantize[CL_Q4_0].run(blocks, values, n);
    if (n == CL_BLOCK)
        ((volatile float *)values)[-1] = 0;
}

DEQUANTIZER(aborts) {
    abort();
}

DEQUANTIZER(clobbers) {
    right.dequantize[CL_Q4_K].run(blocks, values, n);
    __asm__ volatile("li s11, 0");
}

DEQUANTIZER(rounds_up_from_now_on) {
    right.dequantize[CL_Q5_K].run(blocks, values, n);
    __asm__ volatile("fsrmi 3");
}

DEQUANTIZER(shares_a_static) {
    static float staging[1 << 16];
    right.dequantize[CL_Q6_K].run(blocks, staging, n);
    sched_yield();
    memcpy(values, staging, (size_t)n * sizeof *values);
}

DEQUANTIZER(adds_an_unset_value) {
    float stack[2048], *volatile unset = stack;
    right.dequantize[CL_MXFP4].run(blocks, values, n);
    *values += 0 * *unset;
}

DEQUANTIZER(reads_past) {
    (void)((const volatile char *)blocks)[n / CL_BLOCK * 18];
    right.dequantize[CL_IQ4_NL].run(blocks, values, n);
}

void cl_install_rvv(cl_kernels *kernels) {
    cl_install_unplanted(kernels);
    right = *kernels;
    CL_INSTALL(kernels->dequantize[CL_Q4_0], writes_before);
    CL_INSTALL(kernels->dequantize[CL_Q8_0], aborts);
    CL_INSTALL(kernels->dequantize[CL_Q4_K], clobbers);
    CL_INSTALL(kernels->dequantize[CL_Q5_K], rounds_up_from_now_on);
    CL_INSTALL(kernels->dequantize[CL_Q6_K], shares_a_static);
    CL_INSTALL(kernels->dequantize[CL_MXFP4], adds_an_unset_value);
    CL_INSTALL(kernels->dequantize[CL_IQ4_NL], reads_past);
}
