#include "buffer.h"

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD_BYTES = 1 << 20, MAX_SPARES = 48, MAX_SPARE_BYTES = 256 << 10 };

// Mappings to use again, since new ones cost more than most kernels.
static xl_buffer spares[MAX_SPARES];

size_t xl_page_size(void) {
    return (size_t)getpagesize();
}

static size_t mapping_bytes(const xl_buffer *buffer) {
    return buffer->page_bytes + 2 * GUARD_BYTES + XL_HOST_PAGE_BYTES;
}

// The end that touches the guard lies on a border of the host's pages.
static void map_pages(xl_buffer *buffer) {
    for (xl_buffer *spare = spares; spare < spares + MAX_SPARES; spare++)
        if (spare->pages && spare->page_bytes == buffer->page_bytes &&
            spare->placement == buffer->placement) {
            buffer->mapping = spare->mapping;
            buffer->pages = spare->pages;
            spare->pages = NULL;
            return;
        }
    buffer->mapping =
        mmap(NULL, mapping_bytes(buffer), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer->mapping == MAP_FAILED)
        err(1, "no memory for %s", buffer->name);
    uint8_t *pages = buffer->mapping + GUARD_BYTES;
    uint8_t *border = buffer->placement == XL_GUARD_START ? pages : pages + buffer->page_bytes;
    buffer->pages = pages + -(uintptr_t)border % XL_HOST_PAGE_BYTES;
}

static uint8_t padding_at(const xl_buffer *buffer, const uint8_t *address) {
    return ((const uint8_t *)&buffer->padding)[(uintptr_t)address % sizeof buffer->padding];
}

// Here and in xl_first_written, eight words at a time: this runs under emulation, for every call.
void xl_pad(const xl_buffer *buffer, uint8_t *from, const uint8_t *to) {
    uint64_t padding = buffer->padding;
    for (; from < to && (uintptr_t)from % 8; from++)
        *from = padding_at(buffer, from);
    for (; to - from >= 64; from += 64)
#pragma GCC unroll 8
        for (int word = 0; word < 8; word++)
            ((uint64_t *)from)[word] = padding;
    for (; from < to; from++)
        *from = padding_at(buffer, from);
}

xl_buffer xl_buffer_map(const char *name, size_t size, uint32_t placement, size_t slack,
                        uint64_t padding) {
    xl_buffer buffer = {.size = size, .placement = placement, .padding = padding};
    strncpy(buffer.name, name, sizeof buffer.name - 1);
    buffer.page_bytes = (size + slack + xl_page_size() - 1) / xl_page_size() * xl_page_size();
    map_pages(&buffer);
    if (mprotect(buffer.pages, buffer.page_bytes, PROT_READ | PROT_WRITE))
        err(1, "no memory for %s", name);
    buffer.data =
        buffer.pages + (placement == XL_GUARD_START ? slack : buffer.page_bytes - size - slack);
    xl_pad(&buffer, buffer.pages, buffer.data);
    xl_pad(&buffer, buffer.data + size, buffer.pages + buffer.page_bytes);
    return buffer;
}

void xl_buffer_unmap(xl_buffer *buffer) {
    static size_t turn;
    xl_buffer *spare = buffer;
    if (buffer->page_bytes <= MAX_SPARE_BYTES) {
        for (spare = spares; spare < spares + MAX_SPARES && spare->pages;)
            spare++;
        if (spare == spares + MAX_SPARES)
            spare = &spares[turn++ % MAX_SPARES];
    }
    if (spare->pages)
        munmap(spare->mapping, mapping_bytes(spare));
    *spare = *buffer;
    buffer->pages = NULL;
}

void xl_buffer_make_read_only(const xl_buffer *buffer) {
    mprotect(buffer->pages, buffer->page_bytes, PROT_READ);
}

bool xl_buffer_surrounds(const xl_buffer *buffer, const void *address) {
    uintptr_t start = (uintptr_t)buffer->pages - GUARD_BYTES;
    return buffer->pages && (uintptr_t)address - start < buffer->page_bytes + 2 * GUARD_BYTES;
}

const uint8_t *xl_first_written(const xl_buffer *buffer, const uint8_t *from, const uint8_t *to) {
    for (; from < to && (uintptr_t)from % 8; from++)
        if (*from != padding_at(buffer, from))
            return from;
    for (uint64_t padding = buffer->padding, changed = 0; to - from >= 64; from += 64) {
#pragma GCC unroll 8
        for (int word = 0; word < 8; word++)
            changed |= ((const uint64_t *)from)[word] ^ padding;
        if (changed)
            break;
    }
    for (; from < to; from++)
        if (*from != padding_at(buffer, from))
            return from;
    return NULL;
}
