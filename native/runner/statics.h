// Sees a kernel write to memory that every thread would share: the subject's static data, which
// statics.ld gathers, and the heap blocks that it points to. Both are read-only while a kernel
// runs, so the write shows on one thread as on many, whatever it writes.
#pragma once

#include "call.h"

void xl_allow_static_checks(void); // they need the fault handler
void xl_protect_statics(void);
void xl_release_statics(void);

// Whether this was such a write, which may now go ahead.
bool xl_handle_static_write(const void *address, const void *context);

// Changes the status if there was one. The first may only fill a table: the host calls again.
void xl_report_static_write(xl_response *response);

// A heap block on pages of its own, in case static data comes to point to it. NULL when no kernel
// is running, or too many are in use.
void *xl_allocate_apart(size_t alignment, size_t size);
void xl_forget_block(const void *block);
