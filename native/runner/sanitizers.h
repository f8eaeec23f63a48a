// With SANITIZE, the compiler adds the checks of AddressSanitizer and UBSan to the subject, and
// the runner answers them. The sanitizers' own libraries cannot be part of a static program.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef XL_SHADOW
enum { XL_FENCE_BYTES = 32 }; // to add to each heap block

// Forbids the bytes around the `size` that was asked for, and returns the block.
void *xl_fence(void *block, size_t size);
void xl_unfence(void *block);
// Forbids the bytes from `from` to `to`, which is a multiple of 8, or allows them again.
void xl_fence_padding(const void *from, const void *to, bool forbids);
#else
enum { XL_FENCE_BYTES = 0 };
#define xl_fence(block, size) (block)
#define xl_unfence(block) ((void)(block))
#define xl_fence_padding(from, to, forbids) ((void)(from), (void)(to), (void)(forbids))
#endif
