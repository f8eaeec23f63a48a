// One pool of threads that lasts between calls, shared by all callers.
#pragma once

#include <stdint.h>

enum { CL_MAX_THREADS = 256 };

typedef void cl_task_fn(const void *context, int64_t index);

void cl_run_on_pool(int threads, int64_t count, cl_task_fn *task, const void *context);

// Runs task(context, 0 .. count-1) on at most `threads` threads, the caller among them, and
// returns when all are done. The caller never waits for a worker that has not started a task.
static inline void cl_parallel_for(int threads, int64_t count, cl_task_fn *task,
                                   const void *context) {
    if (threads > 1 && count > 1)
        cl_run_on_pool(threads, count, task, context);
    else
        for (int64_t index = 0; index < count; index++)
            task(context, index);
}
