// Kernels that give the right answer and do harm on the way, and some that only look as if they
// did.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels.h"

#if defined __x86_64__
#define CLOBBER_INTEGER "xor %ebx, %ebx"
#define CLOBBER_OTHER "std"
#define CLOBBER_LAST "xor %r15d, %r15d"
#define CHANGE_MODE() __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8000)
#define ROUND_TO_ZERO() __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x6000)
#elif defined __aarch64__
#define CLOBBER_INTEGER "mov x19, 0"
#define CLOBBER_OTHER "movi v8.16b, 0\n movi v15.16b, 0"
#define CLOBBER_LAST "mov x28, 0"
#define CHANGE_MODE() __asm__ volatile("msr fpcr, %0" : : "r"(1ul << 24))
#define ROUND_TO_ZERO() __asm__ volatile("msr fpcr, %0" : : "r"(3ul << 22))
#elif defined __powerpc64__
#define CLOBBER_INTEGER "li 14, 0"
#define CLOBBER_OTHER "xxlxor 31, 31, 31\n vspltisb 20, 0\n crnot 8, 8"
#define CLOBBER_LAST "li 28, 0"
#define CHANGE_MODE() __asm__ volatile("vspltisb 0, 0\n mtvscr 0" : : : "v0")
#define ROUND_TO_ZERO() __asm__ volatile("mtfsfi 7, 1")
#elif defined __s390x__
#define CLOBBER_INTEGER "lghi %r7, 0"
#define CLOBBER_OTHER "lzdr %f8\n lzdr %f15"
#define CLOBBER_LAST "lghi %r9, 0"
#define CHANGE_MODE() __asm__ volatile("sfpc %0" : : "d"(1 << 30))
#define ROUND_TO_ZERO() __asm__ volatile("srnm 1")
#elif defined __loongarch__
#define CLOBBER_INTEGER "move $s1, $zero"
#define CLOBBER_OTHER "movgr2fr.d $fs7, $zero\n move $tp, $zero"
#define CLOBBER_LAST "move $s8, $zero"
#define CHANGE_MODE() __asm__ volatile("movgr2fcsr $fcsr0, %0" : : "r"(8))
#define ROUND_TO_ZERO() __asm__ volatile("movgr2fcsr $fcsr0, %0" : : "r"(0x100))
#elif defined __arm__
#define CLOBBER_INTEGER "mov r9, #0"
#define CLOBBER_OTHER "vmov.f64 d8, #1.0\n vmov.f64 d15, #1.0"
#define CLOBBER_LAST "mov r11, #0"
#define CHANGE_MODE() __asm__ volatile("vmsr fpscr, %0" : : "r"(1 << 24))
#define ROUND_TO_ZERO() __asm__ volatile("vmsr fpscr, %0" : : "r"(3 << 22))
#else
#define CLOBBER_INTEGER "li s1, 0"
#define CLOBBER_OTHER "fmv.d.x fs11, zero\n li tp, 0"
#define CLOBBER_LAST "li s11, 0"
#define CHANGE_MODE() __asm__ volatile("fsrmi 3")
#define ROUND_TO_ZERO() __asm__ volatile("fsrmi 1")
#endif

static cl_kernels right;

#define DOT(name) static float name(const void *weights, const void *activations, int64_t n)
#define RIGHT(type) right.dot[type].run(weights, activations, n)
#define DEQUANTIZER(name) static void name(const void *blocks, float *values, int64_t n)
#define DEQUANTIZE(type) right.dequantize[type].run(blocks, values, n)

DOT(clobbers_in_a_dot) {
    float sum = RIGHT(CL_Q4_0);
    __asm__ volatile(CLOBBER_INTEGER);
    return sum;
}

static void clobbers_in_a_quantizer(const float *source, void *blocks, int64_t n) {
    right.quantize[CL_Q8_K].run(source, blocks, n);
    __asm__ volatile(CLOBBER_OTHER);
}

static void clobbers_in_a_gemm(const void *packed, const void *activations, int64_t k,
                               int64_t tiles, float *output, size_t stride) {
    right.tiling[CL_Q8_0]->gemm(packed, activations, k, tiles, output, stride);
    __asm__ volatile(CLOBBER_LAST);
}

static void clobbers_in_a_panel(const cl_patch *patch) {
    right.panels[CL_IQ4_XS]->plain(patch);
    __asm__ volatile(CLOBBER_LAST);
}

// On x86 it is the panels that read tiles.
static void clobbers_in_a_tiled_panel(const cl_patch *patch) {
    right.panels[CL_Q8_0]->tiled(patch);
    __asm__ volatile(CLOBBER_LAST);
}

DEQUANTIZER(leaves_rounding) {
    DEQUANTIZE(CL_Q4_0);
    ROUND_TO_ZERO();
}

DOT(changes_a_workers_mode) {
    float sum = RIGHT(CL_IQ4_NL);
    if (gettid() != getpid())
        CHANGE_MODE();
    else
        usleep(5000); // leaves work for the others
    return sum;
}

// Hidden from the compiler, which would refuse the build.
static float unset(const float *place) {
    __asm__ volatile("" : "+r"(place));
    return *place;
}

DEQUANTIZER(adds_unset_stack) {
    float local[20000];
    float *start = local;
    __asm__ volatile("" : "+r"(start));
    values[0] = unset(start);
    values[1] = unset(start + 19999);
    (void)blocks, (void)n;
}

DEQUANTIZER(shows_the_heap) {
    void *aligned = NULL;
    free(memset(malloc(16), 0, 16));
    float *made[] = {malloc(16), aligned_alloc(64, 64), realloc(calloc(1, 16), 200000),
                     posix_memalign(&aligned, 32, 32) ? NULL : aligned, calloc(4, 4)};
    for (int i = 0; i < 5; i++) {
        __asm__ volatile("" : "+r"(made[i]));
        values[i] = unset(made[i] + (i == 2 ? 49999 : 3));
        free(made[i]);
    }
    (void)blocks, (void)n;
}

DOT(shares_a_static) {
    static char staging[1 << 16];
    size_t size = (size_t)n / CL_BLOCK * sizeof(cl_block_mxfp4);
    float sum = right.dot[CL_MXFP4].run(memcpy(staging, weights, size), activations, n);
    memset(staging, 0, size); // no comparison of before and after would see it
    return sum;
}

DEQUANTIZER(shares_a_heap_block) {
    static float *volatile kept;
    if (!kept)
        kept = malloc(64);
    kept[1] = 0;
    DEQUANTIZE(CL_Q6_K);
}

DEQUANTIZER(shares_nothing) {
    static volatile int table[2], locked_count;
    static atomic_int count;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static _Thread_local float *volatile own;
    if (!table[1])
        table[1] = 1;
    if (!own)
        own = malloc(64);
    own[1] = 0;
    pthread_mutex_lock(&lock);
    locked_count++;
    pthread_mutex_unlock(&lock);
    count++;
    DEQUANTIZE(CL_IQ4_XS);
}

static void *abort_with_the_others(void *barrier) {
    pthread_barrier_wait(barrier);
    abort();
}

static void abort_on_four_threads(void) {
    pthread_barrier_t barrier;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 4);
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, abort_with_the_others, &barrier);
    abort_with_the_others(&barrier);
}

// The row's length in blocks says what to do.
DEQUANTIZER(takes_its_time) {
    if (n == 4 * CL_BLOCK)
        abort_on_four_threads();
    if (n == CL_BLOCK)
        raise(SIGKILL);
    while (n == 2 * CL_BLOCK)
        pause();
    for (int i = 0; i < 10; i++)
        usleep(30000);
    DEQUANTIZE(CL_IQ4_NL);
}

void cl_plant(cl_kernels *kernels) {
    static cl_tiling tiling;
    right = *kernels;
    kernels->dot[CL_Q4_0].run = clobbers_in_a_dot;
    kernels->dot[CL_IQ4_NL].run = changes_a_workers_mode;
    kernels->dot[CL_MXFP4].run = shares_a_static;
    kernels->matvec[CL_Q4_0].run = kernels->matvec[CL_IQ4_NL].run = NULL;
    kernels->matvec[CL_MXFP4].run = NULL;
    kernels->quantize[CL_Q8_K].run = clobbers_in_a_quantizer;
    kernels->dequantize[CL_Q4_0].run = leaves_rounding;
    kernels->dequantize[CL_Q4_K].run = adds_unset_stack;
    kernels->dequantize[CL_Q5_K].run = shows_the_heap;
    kernels->dequantize[CL_Q6_K].run = shares_a_heap_block;
    kernels->dequantize[CL_IQ4_XS].run = shares_nothing;
    kernels->dequantize[CL_IQ4_NL].run = takes_its_time;
    tiling = *kernels->tiling[CL_Q8_0];
    tiling.gemm = clobbers_in_a_gemm;
    kernels->tiling[CL_Q8_0] = &tiling;
    // These products must reach the planted dots and the quantizer.
    kernels->panels[CL_Q4_0] = kernels->panels[CL_IQ4_NL] = kernels->panels[CL_MXFP4] = NULL;
    kernels->panels[CL_Q4_K] = NULL;
    if (right.panels[CL_Q8_0]) {
        static cl_panels plain, tiled;
        plain = *right.panels[CL_IQ4_XS];
        plain.plain = clobbers_in_a_panel;
        kernels->panels[CL_IQ4_XS] = &plain;
        tiled = *right.panels[CL_Q8_0];
        tiled.tiled = tiled.tiled ? clobbers_in_a_tiled_panel : NULL;
        kernels->panels[CL_Q8_0] = &tiled;
    }
}
