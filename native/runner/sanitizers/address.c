// What code that is compiled with -fsanitize=kernel-address calls. Each 8 bytes of memory have a
// shadow byte: 0 if all may be used, 1 to 7 if only so many, and else the reason why none.
#include "faults.h"
#include "sanitizers.h"

#include <err.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum { GRAIN = 8, ALLOCA_FENCE = 32 };
enum {
    AROUND_ALLOCA = 0xca,
    OUT_OF_SCOPE = 0xf8,
    AFTER_GLOBAL = 0xf9,
    AROUND_HEAP = 0xfa,
    AFTER_BUFFER = 0xfb
};

static bool has_shadow;

static uint8_t *shadow(uintptr_t address) {
    return (uint8_t *)(address / GRAIN + XL_SHADOW);
}

// For all addresses, or for as many as this CPU has.
static void map_shadow(void) {
    uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
    for (uint64_t top = sizeof top == sizeof stack ? 1ull << 48 : 1ull << 32; top > stack;
         top /= 2) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        void *at = mmap(shadow(0), top / GRAIN, PROT_READ | PROT_WRITE, flags, -1, 0);
        has_shadow = at == shadow(0);
        if (has_shadow)
            return;
        if (at != MAP_FAILED)
            munmap(at, top / GRAIN);
    }
    errx(1, "AddressSanitizer cannot run here: there is no room for its shadow memory");
}

// Before any constructor of the subject.
__attribute__((section(".preinit_array"), used)) static void (*const start)(void) = map_shadow;

static void allow(uintptr_t from, size_t size) {
    memset(shadow(from), 0, size / GRAIN);
    if (size % GRAIN)
        *shadow(from + size) = size % GRAIN;
}

static void forbid(uintptr_t from, uintptr_t to, uint8_t reason) {
    if (from % GRAIN)
        *shadow(from) = from % GRAIN;
    for (uint8_t *byte = shadow(from + GRAIN - 1); byte < shadow(to); byte++)
        *byte = reason;
}

static const char *place(uint8_t reason) {
    return reason == AROUND_HEAP    ? "outside a heap block"
           : reason == AFTER_BUFFER ? "past a buffer, where only its alignment leaves room"
           : reason == AFTER_GLOBAL ? "outside a static variable"
           : reason == OUT_OF_SCOPE ? "in a local variable whose scope has ended"
                                    : "outside a local variable";
}

static inline void check(uintptr_t from, size_t size, const char *verb, void *caller) {
    for (uintptr_t at = from / GRAIN * GRAIN; size && at < from + size; at += GRAIN) {
        uint8_t state = *shadow(at);
        if (state && (state >= GRAIN || from + size > at + state)) {
            char text[100];
            snprintf(text, sizeof text, "%s %zu byte%s %s", verb, size, size > 1 ? "s" : "",
                     place(state < GRAIN ? *shadow(at + GRAIN) : state));
            xl_end_call(XL_BAD_ADDRESS, caller, text);
        }
    }
}

#define CHECK(from, size, verb) check((uintptr_t)(from), size, verb, __builtin_return_address(0))
#define ACCESSES(suffix, size, ...)                                                                \
    void __asan_load##suffix##_noabort(void *from __VA_ARGS__) {                                   \
        CHECK(from, size, "reads");                                                                \
    }                                                                                              \
    void __asan_store##suffix##_noabort(void *from __VA_ARGS__) {                                  \
        CHECK(from, size, "writes");                                                               \
    }
ACCESSES(1, 1)
ACCESSES(2, 2)
ACCESSES(4, 4)
ACCESSES(8, 8)
ACCESSES(16, 16)
ACCESSES(N, size, , size_t size)

void *__asan_memmove(void *to, const void *from, size_t size) {
    CHECK(from, size, "reads");
    CHECK(to, size, "writes");
    return memmove(to, from, size);
}

void *__asan_memcpy(void *, const void *, size_t) __attribute__((alias("__asan_memmove")));

void *__asan_memset(void *to, int byte, size_t size) {
    CHECK(to, size, "writes");
    return memset(to, byte, size);
}

// The C library keeps a block's size in the word before it.
void *xl_fence(void *block, size_t size) {
    uintptr_t from = (uintptr_t)block;
    if (block && has_shadow) {
        forbid(from - GRAIN, from, AROUND_HEAP);
        forbid(from + size, from + malloc_usable_size(block), AROUND_HEAP);
    }
    return block;
}

void xl_unfence(void *block) {
    if (block && has_shadow)
        allow((uintptr_t)block - GRAIN, malloc_usable_size(block) / GRAIN * GRAIN + GRAIN);
}

void xl_fence_padding(const void *from, const void *to, bool forbids) {
    uintptr_t start = (uintptr_t)from / GRAIN * GRAIN;
    if (forbids)
        forbid((uintptr_t)from, (uintptr_t)to, AFTER_BUFFER);
    else
        allow(start, (uintptr_t)to - start);
}

typedef struct {
    uintptr_t start, size, size_with_fence, unused[5];
} global;

void __asan_register_globals(const global *globals, size_t count) {
    for (const global *one = globals; one < globals + count; one++)
        forbid(one->start + one->size, one->start + one->size_with_fence, AFTER_GLOBAL);
}

void __asan_alloca_poison(uintptr_t from, size_t size) {
    uintptr_t end = (from + size + ALLOCA_FENCE - 1) / ALLOCA_FENCE * ALLOCA_FENCE;
    forbid(from - ALLOCA_FENCE, from, AROUND_ALLOCA);
    forbid(from + size, end + ALLOCA_FENCE, AROUND_ALLOCA);
}

void __asan_allocas_unpoison(uintptr_t top, uintptr_t bottom) {
    if (top && top < bottom)
        allow(top, (bottom - top) / GRAIN * GRAIN);
}

void __asan_poison_stack_memory(uintptr_t from, size_t size) {
    forbid(from, from + size + GRAIN - 1, OUT_OF_SCOPE);
}

void __asan_unpoison_stack_memory(uintptr_t from, size_t size) {
    allow(from, size);
}

// Frames that an exception or longjmp leaves would keep their fences.
void __asan_handle_no_return(void) {
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes))
        return;
    if (!pthread_attr_getstack(&attributes, &lowest, &size))
        __asan_allocas_unpoison((uintptr_t)__builtin_frame_address(0), (uintptr_t)lowest + size);
    pthread_attr_destroy(&attributes);
}

#define SETS_SHADOW(state)                                                                         \
    void __asan_set_shadow_##state(void *bytes, size_t count) {                                    \
        memset(bytes, 0x##state, count);                                                           \
    }
SETS_SHADOW(00)
SETS_SHADOW(f1)
SETS_SHADOW(f2)
SETS_SHADOW(f3)
SETS_SHADOW(f8)

void __asan_unregister_globals(void) {}
void __asan_before_dynamic_init(void) {}
void __asan_after_dynamic_init(void) {}
