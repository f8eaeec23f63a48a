// Every entry into a kernel passes through xl_call_kernel, which cpu/ has for each architecture:
//
//   1. It stores the words that a function must keep, in an xl_kernel_record.
//   2. It fills as many bytes of stack with xl_unset as xl_before_kernel asks for. That function
//      may change the stored arguments, which lie as cpu/ says, in bytes from the record.
//   3. It loads xl_marks into the first XL_MARKED_WORDS, and calls with the caller's arguments.
//   4. It stores the words again, puts the caller's back, and calls xl_after_kernel.
//
// XL_KEPT_PARTS in cpu/<processor>.h names those registers and float modes. The flags that record
// float exceptions are not among them.
//
// So a kernel is judged before any caller can hide the damage, or suffer from it.
#pragma once

#include "call.h"

#define XL_PART(name, word, bits) {name, word, bits, XL_CLOBBERED}
#define XL_REGISTER(name, word) XL_PART(name, word, UINT64_MAX)
#define XL_MODE(name, word, bits) {name, word, bits, XL_FLOAT_MODE}
#include XL_CPU_HEADER

#ifndef XL_FUNCTION
#define XL_FUNCTION(name) XL_LABEL(name)
#endif
#ifndef XL_CODE_AT
#define XL_CODE_AT(pointer) (pointer)
#endif

#define XL_LABEL(name) ".balign 32\n .globl " name "\n .type " name ", %function\n" name ":\n"
#define XL_END(name) ".size " name ", . - " name "\n"

// The same function, entered through xl_call_kernel. NULL stays NULL.
#define XL_CHECKED(function) ((__typeof__(&*(function)))xl_checked((void *)(function)))
void *xl_checked(void *function);
// The same for any number of functions. The result holds until this is called again.
void *xl_checked_for_now(void *function);

// The function behind an address that the linker has wrapped.
uintptr_t xl_unwrapped(const void *function);

void xl_begin_kernel_checks(const xl_request *request);
// Changes the status if a kernel did damage.
void xl_end_kernel_checks(xl_response *response);

// ---- Between kernel.c and cpu/ ----

typedef struct {
    uintptr_t kernel;
    uint64_t before[XL_KEPT_WORDS], after[XL_KEPT_WORDS];
} xl_kernel_record;

extern bool xl_checks_kernels; // if false, xl_call_kernel only jumps to the kernel
extern uint64_t xl_unset;      // what memory holds that nobody has set
extern uint64_t xl_junk;       // what else a caller may leave as it likes
extern uint64_t xl_marks[XL_MARKED_WORDS];

size_t xl_before_kernel(xl_kernel_record *record);
void xl_after_kernel(const xl_kernel_record *record);
void xl_restore_float_modes(const uint64_t *kept);
// With xl_unset, and what goes with them, such as masks and modes, with xl_junk.
void xl_fill_vectors(uint64_t pattern);
// Clears state that no function may return with, and says what it was. Most CPUs have none.
const char *xl_state_left_behind(void);
