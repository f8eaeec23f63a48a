// A guard that lets an access through would make every bounds case pass, so each is tried first.
#include "buffer.h"

#include <err.h>
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf after_fault;

static void on_fault(int signal) {
    siglongjmp(after_fault, signal);
}

static void must_fault(volatile uint8_t *address, bool writes, const char *place) {
    if (sigsetjmp(after_fault, true))
        return;
    if (writes)
        *address = 0;
    else
        (void)*address;
    errx(1, "guard pages do not hold on this machine: a %s %s went unnoticed",
         writes ? "write" : "read", place);
}

void xl_prove_guards(void) {
    signal(SIGSEGV, on_fault);
    xl_buffer last = xl_buffer_map("proof", 1, XL_GUARD_END, 0, 0);
    xl_buffer first = xl_buffer_map("proof", 1, XL_GUARD_START, 0, 0);
    for (int writes = 0; writes < 2; writes++) {
        must_fault(last.data + 1, writes, "past a buffer");
        must_fault(first.data - 1, writes, "before a buffer");
    }
    xl_buffer_make_read_only(&last);
    must_fault(last.data, true, "into an input");
    xl_buffer_unmap(&last);
    xl_buffer_unmap(&first);
    signal(SIGSEGV, SIG_DFL);
}
