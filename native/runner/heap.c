// The linker sends every allocation here, C++'s too, so that new memory holds xl_unset.
#include "kernel.h"
#include "sanitizers.h"
#include "statics.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t),
    *__real_memalign(size_t, size_t), __real_free(void *);

// All of it, since realloc copies more than was asked for.
static void *unset(uint64_t *block) {
    size_t words = xl_checks_kernels ? malloc_usable_size(block) / sizeof *block : 0;
    uint64_t pattern = xl_unset;
#pragma GCC unroll 8
    for (size_t word = 0; word < words; word++)
        block[word] = pattern;
    return block;
}

static size_t with_fence(size_t size) {
    return size > SIZE_MAX / 2 ? size : size + XL_FENCE_BYTES;
}

static void *allocate(size_t alignment, size_t size) {
    void *block = xl_allocate_apart(alignment, size);
    return block ? block : alignment > 1 ? __real_memalign(alignment, size) : __real_malloc(size);
}

void *__wrap_memalign(size_t alignment, size_t size) {
    return xl_fence(unset(allocate(alignment, with_fence(size))), size);
}

void *__wrap_malloc(size_t size) {
    return __wrap_memalign(1, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return __wrap_memalign(alignment, size);
}

int __wrap_posix_memalign(void **result, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || alignment & (alignment - 1))
        return EINVAL;
    void *block = __wrap_memalign(alignment, size);
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}

void *__wrap_calloc(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return __real_calloc(count, size);
    void *block = xl_allocate_apart(1, with_fence(bytes));
    block = block ? memset(unset(block), 0, bytes) : __real_calloc(1, with_fence(bytes));
    return xl_fence(block, bytes);
}

void __wrap_free(void *block) {
    xl_unfence(block);
    xl_forget_block(block);
    __real_free(block);
}

void *__wrap_realloc(void *old, size_t size) {
    if (!xl_checks_kernels || (old && !size)) {
        xl_unfence(old);
        xl_forget_block(old);
        return xl_fence(__real_realloc(old, size ? with_fence(size) : 0), size);
    }
    void *block = __wrap_malloc(size);
    if (block && old) {
        size_t kept = malloc_usable_size(old);
        memcpy(block, old, kept < size ? kept : size);
        __wrap_free(old);
    }
    return block;
}
