// QEMU takes longer to make a thread than most calls take. So the threads of a pool that lasts for
// one call are lent from those of earlier calls.
#pragma once

#include "turns.h"

#include <pthread.h>

// For an adapter to set while the subject makes threads that return, and that it joins.
extern bool xl_lends_threads;

// False if the thread has to be made in the usual way.
bool xl_lend_thread(pthread_t *id, xl_thread work);
