// Kernels that give the right answer, with faults that no guard page sees.
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

static cl_kernels right;
static volatile int one = 1, largest = 0x7fffffff;
static const int table[5] = {1, 2, 3, 4, 5};

#define DEQUANTIZER(name) static void name(const void *blocks, float *values, int64_t n)
#define RIGHT(type) right.dequantize[type].run(blocks, values, n)
#define HIDE(x) __asm__ volatile("" : "+r"(x) : : "memory")

__attribute__((noinline)) static void fill(volatile char *bytes, int count) {
    for (int i = 0; i < count; i++)
        bytes[i] = 'x'; // bad-address q4_0
}

static void overruns_its_frame(const void *blocks, float *values, int64_t n) { // stack-overrun q4_0
    char local[32];
    RIGHT(CL_Q4_0);
    fill(local, 47 + one);
}

DEQUANTIZER(reads_past_a_local) {
    char local[13] = {0}, *bytes = local;
    HIDE(bytes);
    int past = bytes[12 + one]; // bad-address q8_0
    HIDE(past);
    RIGHT(CL_Q8_0);
}

DEQUANTIZER(reads_past_a_table) {
    const int *entries = table;
    HIDE(entries);
    int past = entries[4 + one]; // bad-address q4_K
    HIDE(past);
    RIGHT(CL_Q4_K);
}

DEQUANTIZER(reads_past_a_heap_block) {
    char *bytes = calloc(20, 1);
    HIDE(bytes);
    int past = bytes[19 + one]; // bad-address q5_K
    HIDE(past);
    free(bytes);
    RIGHT(CL_Q5_K);
}

DEQUANTIZER(copies_too_much) {
    char local[24] = {0}, *bytes = local;
    HIDE(bytes);
    memcpy(values, bytes, (size_t)(24 + one)); // bad-address iq4_nl
    HIDE(bytes);
    RIGHT(CL_IQ4_NL);
}

DEQUANTIZER(loads_a_misaligned_word) {
    const char *odd = (const char *)((uintptr_t)blocks | 1);
    HIDE(odd);
    uint32_t word = *(const uint32_t *)odd; // undefined-behavior q6_K
    HIDE(word);
    RIGHT(CL_Q6_K);
}

DEQUANTIZER(overflows) {
    int sum = largest + one; // undefined-behavior mxfp4
    HIDE(sum);
    RIGHT(CL_MXFP4);
}

void cl_plant(cl_kernels *kernels) {
    right = *kernels;
    kernels->dequantize[CL_Q4_0].run = overruns_its_frame;
    kernels->dequantize[CL_Q8_0].run = reads_past_a_local;
    kernels->dequantize[CL_Q4_K].run = reads_past_a_table;
    kernels->dequantize[CL_Q5_K].run = reads_past_a_heap_block;
    kernels->dequantize[CL_IQ4_NL].run = copies_too_much;
    kernels->dequantize[CL_Q6_K].run = loads_a_misaligned_word;
    kernels->dequantize[CL_MXFP4].run = overflows;
}
