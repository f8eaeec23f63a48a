#include "statics.h"
#include "cpu.h"
#include "probes.h"
#include "symbols.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { MAX_BLOCKS = 32 };

typedef struct {
    _Atomic(char *) start;
    size_t size;
    const void *holder; // the static variable that points into it
} block;

extern char xl_statics_start[], xl_statics_end[];

static block blocks[MAX_BLOCKS];
static bool is_allowed;
static atomic_bool is_watching, was_opened;
static _Atomic(const void *) written_variable;
static uint64_t writing_instruction;
static _Thread_local int locks_held;
static _Thread_local bool opened_under_lock;

static void protect(int access) {
    mprotect(xl_statics_start, (size_t)(xl_statics_end - xl_statics_start), access);
    for (block *one = blocks; one < blocks + MAX_BLOCKS; one++)
        if (one->holder)
            mprotect(one->start, one->size, access);
}

static block *block_around(const void *address) {
    for (block *one = blocks; one < blocks + MAX_BLOCKS; one++)
        if (one->start && (uintptr_t)address - (uintptr_t)one->start < one->size)
            return one;
    return NULL;
}

static void find_holders(void) {
    bool any = false;
    for (block *one = blocks; one < blocks + MAX_BLOCKS; one++)
        any |= one->start && !one->holder;
    for (void **word = (void **)xl_statics_start; any && word < (void **)xl_statics_end; word++) {
        block *one = *word ? block_around(*word) : NULL;
        if (one && !one->holder)
            one->holder = word;
    }
}

void xl_allow_static_checks(void) {
    is_allowed = true;
}

void xl_protect_statics(void) {
    is_watching = is_allowed;
    if (is_watching)
        protect(PROT_READ);
}

void xl_release_statics(void) {
    if (!atomic_exchange(&is_watching, false))
        return;
    protect(PROT_READ | PROT_WRITE);
    if (atomic_exchange(&was_opened, false)) {
        find_holders();
        xl_note_lasting_hits();
    }
}

bool xl_handle_static_write(const void *address, const void *context) {
    const block *heap = block_around(address);
    bool is_static = (char *)address >= xl_statics_start && (char *)address < xl_statics_end;
    const void *variable = is_static ? address : heap ? heap->holder : NULL, *none = NULL;
    if (!variable || (uintptr_t)address == xl_interrupted_address(context))
        return false;
    was_opened = true;
    if (locks_held)
        opened_under_lock = true;
    else if (xl_interrupted_atomic(context)) { // the other pages stay watched
        mprotect((void *)((uintptr_t)address & -xl_page_size()), xl_page_size(),
                 PROT_READ | PROT_WRITE);
        return true;
    } else if (atomic_compare_exchange_strong(&written_variable, &none, variable))
        writing_instruction = xl_interrupted_address(context);
    protect(PROT_READ | PROT_WRITE);
    return true;
}

void xl_report_static_write(xl_response *response) {
    const void *variable = atomic_exchange(&written_variable, NULL);
    if (!variable || response->status != XL_DONE)
        return;
    response->status = XL_STATIC_WRITE;
    response->fault_pc = writing_instruction;
    xl_name_address((uintptr_t)variable, response->text, sizeof response->text);
}

void *__real_memalign(size_t alignment, size_t size);
void __real_free(void *start);

void *xl_allocate_apart(size_t alignment, size_t size) {
    if (!is_watching || alignment > XL_HOST_PAGE_BYTES || size > XL_MAX_BYTES)
        return NULL;
    size = (size / XL_HOST_PAGE_BYTES + 1) * XL_HOST_PAGE_BYTES;
    char *start = __real_memalign(XL_HOST_PAGE_BYTES, size);
    for (block *one = blocks; start && one < blocks + MAX_BLOCKS; one++)
        if (atomic_compare_exchange_strong(&one->start, &(char *){NULL}, start)) {
            one->size = size;
            return start;
        }
    __real_free(start);
    return NULL;
}

void xl_forget_block(const void *start) {
    block *one = (uintptr_t)start % XL_HOST_PAGE_BYTES ? NULL : block_around(start);
    if (!one)
        return;
    if (one->holder)
        mprotect(one->start, one->size, PROT_READ | PROT_WRITE);
    one->holder = NULL;
    one->size = 0;
    one->start = NULL;
}

// What is written under a lock is no race, and nor is the lock itself.
int __real_pthread_mutex_lock(pthread_mutex_t *), __real_pthread_mutex_trylock(pthread_mutex_t *),
    __real_pthread_mutex_unlock(pthread_mutex_t *);

static int count_lock(int take(pthread_mutex_t *), pthread_mutex_t *mutex) {
    locks_held++;
    int error = take(mutex);
    locks_held -= error != 0;
    return error;
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex) {
    return count_lock(__real_pthread_mutex_lock, mutex);
}

int __wrap_pthread_mutex_trylock(pthread_mutex_t *mutex) {
    return count_lock(__real_pthread_mutex_trylock, mutex);
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex) {
    int error = __real_pthread_mutex_unlock(mutex);
    locks_held -= locks_held > 0;
    if (!locks_held && opened_under_lock) {
        opened_under_lock = false;
        if (is_watching && !written_variable)
            protect(PROT_READ);
        if (!is_watching) // the call may have ended meanwhile
            protect(PROT_READ | PROT_WRITE);
    }
    return error;
}
