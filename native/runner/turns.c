#include "turns.h"
#include "kernel.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

// The subject may wait in a way that passes no turn on. Its threads then run freely after this.
enum { PATIENCE_SECONDS = 2 };
enum { MOST_WATCHED_BYTES = 1 << 16, LINE_BYTES = 64 };

static atomic_int step;
static sem_t turns[XL_MAX_THREADS];
static xl_thread threads[XL_MAX_THREADS];
static int thread_count;
static _Thread_local int own_number;

static struct {
    const unsigned char *data;
    size_t size;
    int turns_left; // the thread that comes last to a barrier goes on past it, so it is left out
    bool is_shared;
    unsigned char before[MOST_WATCHED_BYTES], was_written[MOST_WATCHED_BYTES];
} watched;

void xl_watch_writers(const void *work, size_t size) {
    watched.is_shared = false;
    watched.turns_left = step && thread_count > 2 ? thread_count - (step > 0) : 0;
    watched.data = work;
    watched.size = watched.turns_left ? size < MOST_WATCHED_BYTES ? size : MOST_WATCHED_BYTES : 0;
    memcpy(watched.before, work, watched.size);
    memset(watched.was_written, 0, watched.size);
}

bool xl_has_shared_work(void) {
    watched.turns_left = 0;
    return watched.is_shared;
}

static void note_writes(void) {
    for (size_t line = 0; line < watched.size; line += LINE_BYTES) {
        size_t end = line + LINE_BYTES < watched.size ? line + LINE_BYTES : watched.size;
        if (!memcmp(watched.before + line, watched.data + line, end - line))
            continue;
        for (size_t at = line; at < end; at++)
            if (watched.before[at] != watched.data[at]) {
                watched.is_shared |= watched.was_written[at];
                watched.was_written[at] = true;
                watched.before[at] = watched.data[at];
            }
    }
}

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
        if (watched.turns_left > 0 && watched.turns_left--)
            note_writes();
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
