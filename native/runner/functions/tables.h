// A library with tables of functions keeps its choice in static data. Each way to fill them gives a
// state, which is put back before a call, so that a reference never calls a variant through them.
#pragma once

#include <stdint.h>

typedef void xl_filler(void);

// Runs it on the data as they were before any filler ran, and remembers what it changed.
void xl_record_state(xl_filler *fill);

// NULL stands for the data before any filler.
void xl_enter_state(xl_filler *fill);

// Calls `take` with each word that a filler wrote.
void xl_each_filled_word(void take(uintptr_t word, void *context), void *context);
