#include "buffer.h"

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD_BYTES = 1 << 20 };

size_t xl_page_size(void) {
    return (size_t)getpagesize();
}

xl_buffer xl_buffer_map(const char *name, size_t size, uint32_t placement, size_t slack) {
    xl_buffer buffer = {.size = size};
    strncpy(buffer.name, name, sizeof buffer.name - 1);
    buffer.page_bytes = (size + slack + xl_page_size() - 1) / xl_page_size() * xl_page_size();
    uint8_t *area = mmap(NULL, buffer.page_bytes + 2 * GUARD_BYTES, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED ||
        mprotect(area + GUARD_BYTES, buffer.page_bytes, PROT_READ | PROT_WRITE))
        err(1, "no memory for %s", name);
    buffer.pages = area + GUARD_BYTES;
    memset(buffer.pages, XL_POISON, buffer.page_bytes);
    buffer.data =
        buffer.pages + (placement == XL_GUARD_START ? slack : buffer.page_bytes - size - slack);
    return buffer;
}

void xl_buffer_unmap(xl_buffer *buffer) {
    munmap(buffer->pages - GUARD_BYTES, buffer->page_bytes + 2 * GUARD_BYTES);
    buffer->pages = NULL;
}

void xl_buffer_make_read_only(const xl_buffer *buffer) {
    mprotect(buffer->pages, buffer->page_bytes, PROT_READ);
}

bool xl_buffer_surrounds(const xl_buffer *buffer, const void *address) {
    uintptr_t start = (uintptr_t)buffer->pages - GUARD_BYTES;
    return buffer->pages && (uintptr_t)address - start < buffer->page_bytes + 2 * GUARD_BYTES;
}

const uint8_t *xl_first_written(const uint8_t *from, const uint8_t *to) {
    while (from < to) {
        // Whole words where possible: this runs under emulation, after every call.
        if ((uintptr_t)from % 8 == 0)
            while (to - from > 8 && *(const uint64_t *)from == UINT64_MAX)
                from += 8;
        if (*from != XL_POISON)
            return from;
        from++;
    }
    return NULL;
}
