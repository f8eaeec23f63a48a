#define _POSIX_C_SOURCE 200809L

#include "pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "crosslane_kernels.h"

// Polls before a thread sleeps: some tens of microseconds, which bridges back-to-back products.
enum { POLLS = 1 << 16, MAX_WORKERS = CL_MAX_THREADS - 1 };

// Lives on its caller's stack.
typedef struct job {
    cl_task_fn *task;
    const void *context;
    int64_t count;
    _Atomic int64_t next_index;
    int vacancies;       // workers that may still join; the job is on the open list while > 0
    atomic_uint workers; // that have joined and not yet left
    struct job *next;
} job;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_posted = PTHREAD_COND_INITIALIZER;
static pthread_cond_t worker_left = PTHREAD_COND_INITIALIZER;

// All of these change only under the lock.
static job *open_jobs;
static atomic_uint posts;
static uintptr_t generation; // workers of an earlier one must end
static pthread_t workers[MAX_WORKERS];
static int worker_count;

static void run_tasks(job *work) {
    for (int64_t index; (index = work->next_index++) < work->count;)
        work->task(work->context, index);
}

static void help_first_open_job(void) {
    job *work = open_jobs;
    if (--work->vacancies == 0)
        open_jobs = work->next;
    work->workers++;
    pthread_mutex_unlock(&lock);
    run_tasks(work);
    pthread_mutex_lock(&lock);
    if (--work->workers == 0) // from here on, `work` may be gone
        pthread_cond_broadcast(&worker_left);
}

static void wait_for_post(void) {
    const unsigned seen = posts;
    pthread_mutex_unlock(&lock);
    for (int poll = 0; poll < POLLS && atomic_load_explicit(&posts, memory_order_relaxed) == seen;)
        poll++;
    pthread_mutex_lock(&lock);
    while (posts == seen)
        pthread_cond_wait(&job_posted, &lock);
}

static void *serve(void *own_generation) {
    pthread_mutex_lock(&lock);
    while (generation == (uintptr_t)own_generation) {
        if (open_jobs)
            help_first_open_job();
        else
            wait_for_post();
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void start_workers(int wanted) {
    // The program's signals belong to its own threads. Faults must still reach its handlers.
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGILL);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGTRAP);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    while (worker_count < wanted &&
           pthread_create(&workers[worker_count], NULL, serve, (void *)generation) == 0)
        worker_count++;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void before_fork(void) {
    pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void) {
    pthread_mutex_unlock(&lock);
}

// The child has none of the workers, and none of the callers whose jobs are open.
static void after_fork_in_child(void) {
    open_jobs = NULL;
    worker_count = 0;
    pthread_cond_init(&job_posted, NULL);
    pthread_cond_init(&worker_left, NULL);
    pthread_mutex_unlock(&lock);
}

static void watch_for_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static void enter_pool(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    pthread_mutex_lock(&lock);
}

static void open_job(job *work) {
    const int wanted = work->vacancies;
    enter_pool();
    if (worker_count < wanted)
        start_workers(wanted);
    work->next = open_jobs;
    open_jobs = work;
    posts++;
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < wanted; i++)
        pthread_cond_signal(&job_posted);
}

static void close_job(job *work) {
    pthread_mutex_lock(&lock);
    if (work->vacancies > 0) {
        job **link = &open_jobs;
        while (*link != work)
            link = &(*link)->next;
        *link = work->next;
    }
    pthread_mutex_unlock(&lock);

    for (int poll = 0; poll < POLLS; poll++)
        if (work->workers == 0)
            return;
    pthread_mutex_lock(&lock);
    while (work->workers > 0)
        pthread_cond_wait(&worker_left, &lock);
    pthread_mutex_unlock(&lock);
}

void cl_run_on_pool(int threads, int64_t count, cl_task_fn *task, const void *context) {
    threads = threads < CL_MAX_THREADS ? threads : CL_MAX_THREADS;
    threads = threads < count ? threads : (int)count;
    job work = {.task = task, .context = context, .count = count, .vacancies = threads - 1};
    open_job(&work);
    run_tasks(&work);
    close_job(&work);
}

void cl_release_threads(void) {
    pthread_t ending[MAX_WORKERS];
    enter_pool();
    const int count = worker_count;
    memcpy(ending, workers, (size_t)count * sizeof *ending);
    worker_count = 0;
    generation++;
    posts++;
    pthread_cond_broadcast(&job_posted);
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < count; i++)
        pthread_join(ending[i], NULL);
}
