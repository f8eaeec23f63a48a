#include "turns.h"
#include "kernel.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

// The subject may wait in a way that passes no turn on. Its threads then run freely after this.
enum { PATIENCE_SECONDS = 2 };

static atomic_int step;
static sem_t turns[XL_MAX_THREADS];
static xl_thread threads[XL_MAX_THREADS];
static int thread_count;
static _Thread_local int own_number;

bool xl_begin_turns(const xl_request *request) {
    step = request->options & XL_RISING ? 1 : request->options & XL_FALLING ? -1 : 0;
    thread_count = 1;
    for (int i = 0; step && i < XL_MAX_THREADS; i++)
        sem_init(turns + i, 0, 0);
    return step != 0;
}

void xl_end_turns(void) {
    if (atomic_exchange(&step, 0))
        for (int i = 0; i < XL_MAX_THREADS; i++)
            xl_give_turn(i);
}

int xl_turn_step(void) {
    return step;
}

void xl_wait_for_turn(int thread) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    while (step && sem_timedwait(turns + thread, &deadline))
        if (errno == ETIMEDOUT)
            xl_end_turns();
}

void xl_give_turn(int thread) {
    sem_post(turns + thread);
}

// Where threads outnumber the cores, their spinning would take a third of an audit.
void xl_let_others_run(void) {
    if (step && thread_count > 1) {
        xl_give_turn((own_number + thread_count + step) % thread_count);
        xl_wait_for_turn(own_number);
    } else if (xl_checks_kernels) // and so nothing is measured
        sched_yield();
}

static void *start_in_turn(void *given) {
    xl_thread *thread = given;
    xl_wait_for_turn(own_number = (int)(thread - threads));
    return thread->start(thread->argument);
}

xl_thread xl_with_turns(xl_thread thread) {
#ifdef XL_OPENMP // whose threads outlive the call
    return thread;
#endif
    if (!step || thread_count == XL_MAX_THREADS)
        return thread;
    threads[thread_count] = thread;
    return (xl_thread){start_in_turn, threads + thread_count++};
}

int __real_pthread_cond_broadcast(pthread_cond_t *);

// The first thread announces the work in this way, and would otherwise always begin it.
int __wrap_pthread_cond_broadcast(pthread_cond_t *condition) {
    int error = __real_pthread_cond_broadcast(condition);
    if (step < 0 && !own_number)
        xl_let_others_run();
    return error;
}
