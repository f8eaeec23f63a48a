// The ways into xl_call_kernel: for functions that the linker wraps, for pointers, and for threads.
#include "kernel.h"
#include "spare_threads.h"

#include <err.h>
#include <pthread.h>
#include <stdatomic.h>

#define XL_WRAPPED(name)                                                                           \
    void __real_##name(void), __wrap_##name(void);                                                 \
    void (*const xl_real_##name)(void) = __real_##name;                                            \
    __asm__(".pushsection .text\n" XL_FUNCTION("__wrap_" #name) XL_ENTER_THROUGH("xl_real_" #name) \
                XL_END("__wrap_" #name) ".popsection\n");
#include "wrapped.inc"
#undef XL_WRAPPED

uintptr_t xl_unwrapped(const void *function) {
    static void (*const pairs[][2])(void) = {
#define XL_WRAPPED(name) {__wrap_##name, __real_##name},
#include "wrapped.inc"
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if ((const void *)pairs[i][0] == function)
            return (uintptr_t)pairs[i][1];
    return (uintptr_t)function;
}

#define TEXT(number) #number
#define NUMBER(macro) TEXT(macro)

// Stub number i enters xl_stub_targets[i].
enum { STUB_COUNT = 512, STUB_BYTES = 32 };
_Atomic(void *) xl_stub_targets[STUB_COUNT];
extern char xl_stubs[];
__asm__(".pushsection .text\n" XL_FUNCTION("xl_stubs") //
        ".set stub, 0\n .rept 512\n .balign 32\n"      //
        XL_ENTER_THROUGH("xl_stub_targets + stub")     //
        ".set stub, stub + " NUMBER(__SIZEOF_POINTER__) "\n .endr\n" XL_END(
            "xl_stubs") ".popsection\n");

void *xl_checked(void *function) {
    if (!function || (uintptr_t)function - (uintptr_t)xl_stubs < STUB_COUNT * STUB_BYTES)
        return function;
    function = (void *)xl_unwrapped(function);
    for (size_t i = 0; i < STUB_COUNT - 1; i++) {
        void *target = xl_stub_targets[i];
        if (!target && atomic_compare_exchange_strong(&xl_stub_targets[i], &target, function))
            target = function;
        if (target == function)
            return xl_stubs + i * STUB_BYTES;
    }
    errx(1, "too many kernels");
}

void *xl_checked_for_now(void *function) {
    xl_stub_targets[STUB_COUNT - 1] = function;
    return xl_stubs + (STUB_COUNT - 1) * STUB_BYTES;
}

enum { LEAST_STACK_BYTES = 1 << 20 }; // room for what xl_call_kernel fills

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *given, void *start(void *),
                          void *argument) {
    pthread_attr_t roomy;
    size_t size;
    if (given && !pthread_attr_getstacksize(given, &size) && size < LEAST_STACK_BYTES) {
        roomy = *given;
        pthread_attr_setstacksize(&roomy, LEAST_STACK_BYTES);
        given = &roomy;
    }
    xl_thread made = xl_with_turns((xl_thread){XL_CHECKED(start), argument});
    if (!given && xl_lend_thread(thread, made))
        return 0;
    return __real_pthread_create(thread, given, made.start, made.argument);
}
