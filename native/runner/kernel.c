#include "kernel.h"
#include "arguments.h"
#include "symbols.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

// Of stack to fill: for a thread's first function, for a kernel's first entry, and for the others.
enum { FIRST_BYTES = 256 << 10, NEW_KERNEL_BYTES = 32 << 10, AGAIN_BYTES = 256 };
enum { MAX_SEEN = 16, PAUSED_ENTRIES = 3, PAUSE_MICROSECONDS = 200 };

static const struct {
    const char *name;
    int word;
    uint64_t bits;
    uint32_t status;
} parts[] = {XL_KEPT_PARTS};

enum { PART_COUNT = sizeof parts / sizeof *parts };

bool xl_checks_kernels;
uint64_t xl_unset, xl_junk;
uint64_t xl_marks[XL_MARKED_WORDS];

static uint64_t call_number;
static bool is_threaded;
static atomic_bool is_damaged;
static xl_kernel_record first_damage;
static const char *broken_rule;

static _Thread_local struct {
    uint64_t call_number;
    int count;
    uintptr_t kernels[MAX_SEEN];
    uint64_t entries[MAX_SEEN];
} seen;

void xl_begin_kernel_checks(const xl_request *request) {
    for (uint64_t i = 0; i < XL_MARKED_WORDS; i++)
        xl_marks[i] = 0x7ffa7d007ffa7d00 + i * 0x100000001;
    xl_unset = request->unset;
    xl_junk = request->junk;
    xl_expect_signature(NULL, NULL);
    broken_rule = NULL;
    is_threaded = request->threads > 1 && !(request->options & (XL_RISING | XL_FALLING));
    is_damaged = false;
    call_number++;
    xl_checks_kernels = !(request->options & XL_BARE);
}

size_t xl_before_kernel(xl_kernel_record *record) {
    uintptr_t kernel = record->kernel;
    if (seen.call_number != call_number) {
        seen.call_number = call_number;
        seen.count = 0;
    }
    int i = 0;
    while (i < seen.count && seen.kernels[i] != kernel)
        i++;
    if (i == MAX_SEEN)
        return AGAIN_BYTES;
    if (i == seen.count) {
        seen.kernels[seen.count++] = kernel;
        seen.entries[i] = 0;
    }
    // Even on one core, the other threads then run between a kernel and what prepared its input.
    if (is_threaded && seen.entries[i] < PAUSED_ENTRIES)
        usleep(PAUSE_MICROSECONDS);
    if (seen.entries[i]++)
        return AGAIN_BYTES;
    xl_spoil_arguments(record);
    xl_fill_vectors(xl_unset);
    return i ? NEW_KERNEL_BYTES : FIRST_BYTES;
}

static inline uint64_t changed_bits(const xl_kernel_record *record, int part) {
    int word = parts[part].word;
    uint64_t given = word < XL_MARKED_WORDS ? xl_marks[word] : record->before[word];
    return (record->after[word] ^ given) & parts[part].bits;
}

void xl_after_kernel(const xl_kernel_record *record) {
    const char *problem = xl_result_problem(record);
    if (problem)
        broken_rule = problem;
    uint64_t changed = 0;
#pragma GCC unroll 128
    for (int part = 0; part < PART_COUNT; part++)
        changed |= changed_bits(record, part);
    if (!changed)
        return;
    xl_restore_float_modes(record->before);
    if (!atomic_exchange(&is_damaged, true))
        first_damage = *record;
}

__attribute__((weak)) const char *xl_state_left_behind(void) {
    return NULL;
}

void xl_end_kernel_checks(xl_response *response) {
    const char *problem = xl_checks_kernels ? xl_state_left_behind() : NULL;
    if (problem || broken_rule) {
        response->status = XL_BROKEN_ABI;
        XL_SET_TEXT(response->text, problem ? problem : broken_rule);
    }
    xl_checks_kernels = false;
    response->entry = XL_CODE_AT(response->entry);
    if (!is_damaged)
        return;
    char *text = response->text;
    *text = 0;
    for (int part = PART_COUNT - 1; part >= 0; part--) // a register outranks a mode
        if (changed_bits(&first_damage, part))
            response->status = parts[part].status;
    const char *last = ""; // a wide register is two parts of one name
    for (int part = 0; part < PART_COUNT; part++)
        if (changed_bits(&first_damage, part) && strcmp(last, parts[part].name))
            strcat(strcat(text, *text ? ", " : ""), last = parts[part].name);
    response->fault_pc = XL_CODE_AT(first_damage.kernel);
    xl_name_address(first_damage.kernel, response->kernel, sizeof response->kernel);
}
