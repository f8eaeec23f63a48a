// Poisoned memory between two guard areas.
#pragma once

#include "protocol.h"

#include <stdbool.h>
#include <stddef.h>

enum { XL_POISON = 0xff }; // a NaN in every float format

typedef struct {
    char name[XL_NAME_BYTES];
    uint8_t *data;
    size_t size;
    uint8_t *pages; // those that hold the data
    size_t page_bytes;
} xl_buffer;

xl_buffer xl_buffer_map(const char *name, size_t size, uint32_t placement, size_t slack);
void xl_buffer_unmap(xl_buffer *buffer);
void xl_buffer_make_read_only(const xl_buffer *buffer);

// Whether the address is in the buffer's pages or its guard areas.
bool xl_buffer_surrounds(const xl_buffer *buffer, const void *address);

// The first byte in [from, to) that is no longer poison, or NULL.
const uint8_t *xl_first_written(const uint8_t *from, const uint8_t *to);

size_t xl_page_size(void);
