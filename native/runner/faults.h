// Turns a crash, a stray access or a hang into the status of the call that caused it.
#pragma once

#include "call.h"

// `in_call` is true while a kernel runs. It may be in memory that a supervising process shares.
void xl_catch_faults(volatile bool *in_call);

// Within the call's time limits, and with the checks of kernel.h.
void xl_perform_watched(xl_call *call, void perform(xl_call *));

// For the checks that the compiler adds. `caller` is where the failed check would return to.
_Noreturn void xl_end_call(uint32_t status, const void *caller, const char *text);
// The call goes on, and fails if nothing else goes wrong.
void xl_note_undefined(const void *caller, const char *text);

void xl_record_access(xl_response *response, uint32_t status, const xl_buffer *buffer,
                      const void *address);

// Whether an illegal instruction is one that the target has, and only a build with stand-ins lacks.
bool xl_needs_a_real_cpu(const uint8_t *instruction);
