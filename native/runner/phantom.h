// QEMU reads more memory than hardware does for a few x86 instructions. A kernel whose last load
// ends exactly at a guard page is right, and must not be blamed for that.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__
// Whether hardware would run the interrupted instruction without touching `page` or beyond.
bool xl_is_phantom_read(const void *context, uintptr_t page);
// Asks for a SIGTRAP after the next instruction, or stops asking.
void xl_single_step(void *context, bool enabled);
#else
#define xl_is_phantom_read(context, page) false
#define xl_single_step(context, enabled) ((void)0)
#endif
