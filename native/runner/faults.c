#include "faults.h"
#include "cpu.h"
#include "kernel.h"
#include "phantom.h"
#include "statics.h"
#include "symbols.h"
#include "traps.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

// Wall time is counted in ticks, so that a process that is stopped for long loses only one.
enum { WALL_TICKS = 8 };
// An imitated instruction takes a thousand times as long, so its call gets several time limits.
enum { IMITATING_TURNS = 8 };
enum { RECORDING_MS = 5000 };

static atomic_int ticks, turns;
static xl_call *volatile watched;
static volatile bool *kernel_is_running;
static atomic_flag recorded = ATOMIC_FLAG_INIT, recording = ATOMIC_FLAG_INIT;
static _Atomic(const void *) undefined_caller;
static char undefined_text[XL_TEXT_BYTES];
static _Thread_local uintptr_t last_opened_page, lent_page;

void xl_record_access(xl_response *response, uint32_t status, const xl_buffer *buffer,
                      const void *address) {
    response->status = status;
    response->fault_offset = (intptr_t)address - (intptr_t)buffer->data;
    response->fault_extent = buffer->size;
    memcpy(response->fault_buffer, buffer->name, sizeof buffer->name);
}

static const xl_buffer *buffer_around(const xl_call *call, const void *address) {
    for (uint32_t i = 0; i < call->request.tensor_count; i++)
        if (xl_buffer_surrounds(&call->inputs[i]->buffer, address))
            return &call->inputs[i]->buffer;
    for (uint32_t i = 0; i < call->scratch_count; i++)
        if (xl_buffer_surrounds(&call->scratch[i], address))
            return &call->scratch[i];
    return NULL;
}

// Opens a guard page for one instruction, or with 0 closes it again.
static void lend_page(void *context, uintptr_t page) {
    (void)context;
    mprotect((void *)(page ? page : lent_page), xl_page_size(), page ? PROT_READ : PROT_NONE);
    xl_single_step(context, page != 0);
    lent_page = page;
}

__attribute__((weak)) void *xl_faulting_address(const void *context, void *reported) {
    (void)context;
    return reported;
}

__attribute__((weak)) bool xl_needs_a_real_cpu(const uint8_t *instruction) {
    (void)instruction;
    return false;
}

// Threads often fail together, and none may end the process while another is writing down why.
// The wait has a limit, since a timer's signal may interrupt the writer itself.
static void begin_recording(void) {
    for (int waited = 0; atomic_flag_test_and_set(&recording) && waited < RECORDING_MS; waited++)
        usleep(1000);
}

// Not every CPU tells a read from a write. So the page is opened for reading and the instruction
// is tried again: only a write faults a second time.
static void on_signal(int signal, siginfo_t *info, void *context) {
    xl_call *call = watched;
    if (signal == SIGTRAP && lent_page) {
        lend_page(context, 0);
        return;
    }
    // QEMU gives LoongArch's SIGILL the code of a signal that a process has sent.
    bool is_illegal =
        signal == SIGILL &&
        (info->si_code > 0 || (uintptr_t)info->si_addr == xl_interrupted_address(context));
    if (!is_illegal && info->si_code <= 0 && info->si_pid != getpid()) // another process sent it
        raise(SIGKILL);
    if (signal == SIGALRM && ++ticks < WALL_TICKS)
        return;
    if (!call)
        _exit(128 + signal);
    if (signal == SIGPROF && xl_has_imitated() && ++turns < IMITATING_TURNS)
        return;
    if (is_illegal && xl_handle_trap((uintptr_t)info->si_addr, context))
        return;
    if (is_illegal && xl_needs_a_real_cpu(info->si_addr))
        xl_end_call(XL_NO_STAND_IN, info->si_addr, "assembly for AVX-512 or AMX has no stand-in");
    void *address = signal == SIGSEGV ? xl_faulting_address(context, info->si_addr) : info->si_addr;
    if (signal == SIGSEGV && xl_handle_static_write(address, context))
        return;
    xl_response *response = call->response;
    const xl_buffer *buffer = signal == SIGSEGV ? buffer_around(call, address) : NULL;
    uintptr_t page = (uintptr_t)address / xl_page_size() * xl_page_size();
    if (buffer && xl_is_phantom_read(context, page)) {
        lend_page(context, page);
        return;
    }
    bool is_write = buffer && page == last_opened_page;
    begin_recording();
    if (!atomic_flag_test_and_set(&recorded) || is_write) {
        response->signal = (uint32_t)signal;
        // On some CPUs the program counter has moved past an illegal instruction.
        response->fault_pc = is_illegal ? (uintptr_t)address : xl_interrupted_address(context);
        response->status = signal == SIGPROF || signal == SIGALRM ? XL_TIMEOUT : XL_SIGNAL;
        if (buffer)
            xl_record_access(response, is_write ? XL_BAD_WRITE : XL_BAD_READ, buffer, address);
    }
    if (!buffer || is_write)
        _exit(128 + signal);
    atomic_flag_clear(&recording);
    last_opened_page = page;
    mprotect((void *)page, xl_page_size(), PROT_READ);
}

static void blame(xl_response *response, uint32_t status, const void *caller, const char *text) {
    response->status = status;
    response->fault_pc = (uintptr_t)caller - 2; // inside the call instruction, on every CPU
    XL_SET_TEXT(response->text, text);
}

void xl_end_call(uint32_t status, const void *caller, const char *text) {
    xl_call *call = watched;
    if (!call) { // a debugger stops here
        fprintf(stderr, "%s\n", text);
        abort();
    }
    begin_recording();
    if (!atomic_flag_test_and_set(&recorded))
        blame(call->response, status, caller, text);
    _exit(1);
}

void xl_note_undefined(const void *caller, const char *text) {
    if (watched && atomic_compare_exchange_strong(&undefined_caller, &(const void *){NULL}, caller))
        XL_SET_TEXT(undefined_text, text);
}

void __wrap___stack_chk_fail(void) {
    xl_end_call(XL_STACK_OVERRUN, __builtin_return_address(0), "writes past a local array");
}

void xl_catch_faults(volatile bool *in_call) {
    static const int signals[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,
                                  SIGTRAP, SIGABRT, SIGPROF, SIGALRM};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &action, NULL);
    kernel_is_running = in_call;
    xl_allow_static_checks();
}

static void set_timer(int which, uint32_t milliseconds) {
    struct timeval period = {milliseconds / 1000, milliseconds % 1000 * 1000};
    setitimer(which, &(struct itimerval){period, period}, NULL);
}

// Starts the time limits of a call, or stops them when given NULL.
static void watch(xl_call *call) {
    if (!kernel_is_running)
        return;
    // CPU time catches a loop however busy the machine is, and wall time catches a deadlock.
    set_timer(ITIMER_PROF, call ? call->request.cpu_milliseconds : 0);
    set_timer(ITIMER_REAL, call ? call->request.wall_milliseconds / WALL_TICKS + 1 : 0);
    ticks = turns = 0;
    xl_has_imitated();
    if (call)
        xl_set_traps(!(call->request.options & XL_BARE));
    // A thread that outlives the call would remember an opened page, so start afresh.
    if (!call && watched->response->status == XL_BAD_READ)
        _exit(1);
    watched = call;
    *kernel_is_running = call != NULL;
}

void xl_perform_watched(xl_call *call, void perform(xl_call *)) {
    watch(call);
    xl_begin_kernel_checks(&call->request);
    XL_CHECKED(perform)(call);
    watch(NULL);
    xl_end_kernel_checks(call->response);
    const void *caller = atomic_exchange(&undefined_caller, NULL);
    if (caller && call->response->status == XL_DONE)
        blame(call->response, XL_UNDEFINED, caller, undefined_text);
    uintptr_t lucky = xl_take_unimitated();
    if (lucky && call->response->status == XL_DONE) {
        call->response->status = XL_BY_LUCK;
        call->response->fault_pc = lucky;
        xl_name_address(lucky, call->response->kernel, sizeof call->response->kernel);
    }
}
