// For a build in which crosslane has put probes into the changed code.
#pragma once

#include "call.h"

enum { XL_MAX_PROBES = 1 << 16 };

extern unsigned char *xl_hits; // a probe sets its own byte

// Before the first fork, so that a call's hits outlive its crash.
void xl_share_hits(void);

// After a call that wrote static data. What was hit so far may have left something there.
void xl_note_lasting_hits(void);

// The operation "hits". Its output is the first bytes of xl_hits, with 2 added to those that may
// last. It then clears them.
void xl_take_hits(xl_call *call);

// Hides from the compiler what it points to.
void *xl_opaque(const volatile void *data);

// Says where a changed entry of a table lies. A local one is made anew each time.
void xl_entry(unsigned number, const volatile void *data, size_t size, int is_local);

// The operation "spoil". Its input has a byte for each entry. Those with 1 get other bits, and the
// others their own.
void xl_spoil_entries(xl_call *call);
