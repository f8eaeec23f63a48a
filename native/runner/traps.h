// Illegal instructions that the runner puts in the place of some of the subject's own. They tell
// which code a call reached, and make up for QEMU being kinder than a real CPU.
#pragma once

#include "call.h"

// Takes the places from the runner's notes. Only an emulated runner needs them.
void xl_distrust_emulator(void);

// Before a call. One that is measured runs the subject's own code.
void xl_set_traps(bool wanted);

// The operation "watch". Its input is addresses of instructions, in rising order. Its output has a
// byte for each, which is 1 if it ran since the last "watch" of the same addresses.
void xl_watch_code(xl_call *call);

// On SIGILL. Returns false if the address has no trap.
bool xl_handle_trap(uintptr_t address, void *context);

// Whether the call has spent time on imitations since this was last asked.
bool xl_has_imitated(void);

// The address of an instruction that the call ran and that nothing could imitate, or 0.
uintptr_t xl_take_unimitated(void);

// ---- Between traps.c and cpu/ ----

// Does what the interrupted instruction may do on a real CPU, and moves past it. `code` is a copy
// of it. Returns false if it is not one that this CPU's file knows.
bool xl_imitate(void *context, const uint8_t *code);
// Makes the interrupted load, which may stop early, do so when it is run again.
void xl_shorten_load(void *context);
// An imitation may leave the handler, and come back by an illegal instruction of its own.
bool xl_finish_imitation(void *context);

// Nearly `error` off, relatively. As on a real CPU, equal inputs give equal estimates.
double xl_estimate(double input, bool of_root, double error);
