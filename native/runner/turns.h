// With XL_RISING or XL_FALLING, one thread runs at a time, until it has to wait for the others. So
// a thread gets as far ahead as the subject's barriers let it, and a missing one shows on every
// run.
#pragma once

#include "protocol.h"

#include <stdbool.h>
#include <stddef.h>

// Before the threads are made. False if the request lets them run freely.
bool xl_begin_turns(const xl_request *request);
void xl_end_turns(void);

// Until the first barrier, no two threads may change the same byte of it. The second function says
// whether they did.
void xl_watch_writers(const void *work, size_t size);
bool xl_has_shared_work(void);

// For a thread that spins until the others have come.
void xl_let_others_run(void);

typedef struct {
    void *(*start)(void *);
    void *argument;
} xl_thread;

// The same thread, which first waits for its turn.
xl_thread xl_with_turns(xl_thread thread);

// ---- Between turns.c and turns_openmp.c ----

int xl_turn_step(void); // from one thread's number to the next one's; 0 if they run freely
void xl_wait_for_turn(int thread);
void xl_give_turn(int thread);
