#include "traps.h"
#include "cpu.h"
#include "faults.h"
#include "kernel.h"
#include "notes.h"

#include <err.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const uint8_t illegal[] = {XL_ILLEGAL};
enum { LONGEST_INSTRUCTION = 15 };

typedef struct {
    uintptr_t address;
    uint8_t original[sizeof illegal];
    bool is_set;
} trap;

typedef struct {
    trap *traps; // in rising order
    size_t count;
} trap_list;

static trap_list imitated, shortened, stack_uses, below_stack, watched;
static atomic_bool has_imitated;
static atomic_uintptr_t unimitated;

static void set(trap *one, bool wanted) {
    if (one->is_set == wanted)
        return;
    char *code = (char *)one->address;
    if (wanted)
        memcpy(one->original, code, sizeof illegal);
    memcpy(code, wanted ? illegal : one->original, sizeof illegal);
    __builtin___clear_cache(code, code + sizeof illegal);
    one->is_set = wanted;
}

static void set_all(trap_list list, bool wanted) {
    for (size_t i = 0; i < list.count; i++)
        set(&list.traps[i], wanted);
}

static void make_writable(trap_list list) {
    if (!list.count)
        return;
    uintptr_t start = list.traps[0].address & -xl_page_size();
    uintptr_t end = list.traps[list.count - 1].address + sizeof illegal;
    if (mprotect((void *)start, end - start, PROT_READ | PROT_WRITE | PROT_EXEC))
        err(1, "the runner cannot change its own code");
}

static trap_list noted(const char *kind) {
    trap_list list = {0};
    for (const char *note = NULL; (note = xl_next_note(kind, note));) {
        list.traps = realloc(list.traps, ++list.count * sizeof *list.traps);
        list.traps[list.count - 1] = (trap){.address = strtoul(note, NULL, 16)};
    }
    make_writable(list);
    return list;
}

void xl_distrust_emulator(void) {
    imitated = noted("imitate");
    shortened = noted("shorten");
    stack_uses = noted("stack");
    below_stack = noted("below");
}

void xl_set_traps(bool wanted) {
    if (watched.count) // two lists must not take each other's traps for the subject's code
        wanted = false;
    set_all(imitated, wanted);
    set_all(shortened, wanted);
    set_all(stack_uses, wanted);
    set_all(below_stack, wanted);
}

void xl_watch_code(xl_call *call) {
    const uint64_t *addresses = (const uint64_t *)call->inputs[0]->buffer.data;
    size_t count = call->inputs[0]->buffer.size / sizeof *addresses;
    if (call->output->buffer.size != count || (watched.count && watched.count != count))
        errx(2, "bad request: it does not fit the watched code");
    xl_set_traps(false);
    for (size_t i = 0; i < count; i++)
        call->output->buffer.data[i] = watched.count && !watched.traps[i].is_set;
    if (!watched.count) {
        watched = (trap_list){calloc(count, sizeof *watched.traps), count};
        for (size_t i = 0; i < count; i++)
            watched.traps[i].address = (uintptr_t)addresses[i];
        make_writable(watched);
    }
    set_all(watched, true);
}

static int by_address(const void *address, const void *one) {
    uintptr_t wanted = *(const uintptr_t *)address, own = ((const trap *)one)->address;
    return (wanted > own) - (wanted < own);
}

static trap *find(trap_list list, uintptr_t address) {
    return list.count ? bsearch(&address, list.traps, list.count, sizeof(trap), by_address) : NULL;
}

static bool imitate(const trap *one, void *context) {
    uint8_t code[LONGEST_INSTRUCTION];
    memcpy(code, (const void *)one->address, sizeof code);
    memcpy(code, one->original, sizeof illegal);
    has_imitated = true;
    return xl_imitate(context, code);
}

bool xl_handle_trap(uintptr_t address, void *context) {
    if (xl_finish_imitation(context))
        return true;
    trap *one = find(watched, address);
    if (one && !one->is_set) // the subject's own instruction is illegal here
        return false;
    if (!one && (one = find(imitated, address))) {
        if (!one->is_set)
            return false;
        if (imitate(one, context))
            return true;
        unimitated = address;
    }
    if (!one && (one = find(shortened, address))) {
        if (!one->is_set)
            return false;
        has_imitated = true;
        xl_shorten_load(context);
        set(one, false);
        return true;
    }
    if (!one && find(below_stack, address))
        xl_end_call(XL_BROKEN_ABI, (char *)address + 2,
                    "keeps data so far below the stack pointer that a signal would destroy it");
    // Once is enough: at one instruction, a function's stack is always aligned or never.
    if (!one && (one = find(stack_uses, address)) && xl_has_misaligned_stack(context))
        xl_end_call(XL_BROKEN_ABI, (char *)address + 2,
                    "uses sp while it is no multiple of 16, which faults on a real CPU");
    if (one) {
        set(one, false);
        xl_resume_at(context, address);
    }
    return one;
}

bool xl_has_imitated(void) {
    return atomic_exchange(&has_imitated, false);
}

uintptr_t xl_take_unimitated(void) {
    return atomic_exchange(&unimitated, 0);
}

double xl_estimate(double input, bool of_root, double error) {
    uint64_t bits;
    memcpy(&bits, &input, sizeof bits);
    // Real estimates come from a table of the significand, and of an exponent's lowest bit.
    bits &= (1ull << (52 + of_root)) - 1;
    bool is_above = xl_mixed(bits) >> 63;
    return (1 + 0.99 * (is_above ? error : -error)) / (of_root ? __builtin_sqrt(input) : input);
}

__attribute__((weak)) bool xl_imitate(void *context, const uint8_t *code) {
    (void)context, (void)code;
    return false;
}

__attribute__((weak)) bool xl_finish_imitation(void *context) {
    (void)context;
    return false;
}

__attribute__((weak)) void xl_shorten_load(void *context) {
    (void)context;
}

__attribute__((weak)) void xl_resume_at(void *context, uintptr_t address) {
    (void)context, (void)address;
}

__attribute__((weak)) bool xl_has_misaligned_stack(const void *context) {
    (void)context;
    return false;
}
