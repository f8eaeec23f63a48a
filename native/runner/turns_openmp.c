// The turns of turns.h, for the threads of GCC's OpenMP library.
#include "turns.h"

#ifndef XL_REPRO // clang comes without it
#include <omp.h>
#endif

void __real_GOMP_parallel(void (*)(void *), void *, unsigned, unsigned), __real_GOMP_barrier(void);

typedef struct {
    void (*body)(void *);
    void *data;
} region;

static bool has_neighbour(int direction) {
    int other = omp_get_thread_num() + direction * xl_turn_step();
    return xl_turn_step() && other >= 0 && other < omp_get_num_threads();
}

static void begin_turn(void) {
    if (has_neighbour(-1))
        xl_wait_for_turn(omp_get_thread_num());
}

static void end_turn(void) {
    if (has_neighbour(1))
        xl_give_turn(omp_get_thread_num() + xl_turn_step());
}

static void run_in_turn(void *given) {
    const region *whole = given;
    begin_turn();
    whole->body(whole->data);
    end_turn();
}

void __wrap_GOMP_parallel(void body(void *), void *data, unsigned threads, unsigned flags) {
    __real_GOMP_parallel(run_in_turn, &(region){body, data}, threads, flags);
}

void __wrap_GOMP_barrier(void) {
    end_turn();
    __real_GOMP_barrier();
    begin_turn();
}
