// Padded memory between two guard areas.
#pragma once

#include "protocol.h"

#include <stdbool.h>
#include <stddef.h>

enum { XL_POISON = 0xff }; // a NaN in every float format

// The largest page that a host may have. QEMU gives a host page the most generous protection of the
// guest's pages in it, and the guest cannot see its size.
enum { XL_HOST_PAGE_BYTES = 64 << 10 };

typedef struct {
    char name[XL_NAME_BYTES];
    uint8_t *data;
    size_t size;
    uint8_t *pages; // those that hold the data
    size_t page_bytes;
    uint32_t placement;
    uint8_t *mapping;
    uint64_t padding; // what its pages held at first
} xl_buffer;

// The padding is there only outside the data, which the caller must fill.
xl_buffer xl_buffer_map(const char *name, size_t size, uint32_t placement, size_t slack,
                        uint64_t padding);
// For the gaps in a strided tensor.
void xl_pad(const xl_buffer *buffer, uint8_t *from, const uint8_t *to);
void xl_buffer_unmap(xl_buffer *buffer);
void xl_buffer_make_read_only(const xl_buffer *buffer);

// Whether the address is in the buffer's pages or its guard areas.
bool xl_buffer_surrounds(const xl_buffer *buffer, const void *address);

// The first byte in [from, to) that is no longer padding, or NULL.
const uint8_t *xl_first_written(const xl_buffer *buffer, const uint8_t *from, const uint8_t *to);

// Every bit of the result depends on every bit of the word.
static inline uint64_t xl_mixed(uint64_t word) {
    for (int round = 0; round < 3; round++)
        word = (word ^ word >> 29) * 0x9e3779b97f4a7c15 + 1;
    return word;
}

// Ends the program unless a stray access next to a buffer really faults.
void xl_prove_guards(void);

size_t xl_page_size(void);
