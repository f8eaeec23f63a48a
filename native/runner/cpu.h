// What the running CPU has, asked of it directly and not of the subject.
//
// cpu/<processor>.c is also built alone, with this header and no other of the runner's.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// Writes the JSON members "arch", "features" and "vlen".
void xl_describe_cpu(FILE *json);

// The program counter in a signal handler's context.
uint64_t xl_interrupted_address(const void *context);

// The byte that an access faulted at, given the signal's si_addr. Most CPUs need not define it.
void *xl_faulting_address(const void *context, void *reported);

// Whether the interrupted instruction is an atomic update of memory.
bool xl_interrupted_atomic(const void *context);

// Only for a CPU that has already moved past an illegal instruction when it signals.
void xl_resume_at(void *context, uintptr_t address);

// Only for a CPU that faults on that.
bool xl_has_misaligned_stack(const void *context);
