// Where the bytes of a tensor lie in its buffer.
#pragma once

#include "protocol.h"

#include <stdbool.h>
#include <stddef.h>

// Equal pieces, each a row or an element. The first count runs fastest.
typedef struct {
    uint32_t piece_bytes;
    uint32_t counts[XL_DIMENSIONS];
    uint32_t strides[XL_DIMENSIONS];
} xl_layout;

xl_layout xl_in_wire_order(const xl_tensor_spec *tensor);
xl_layout xl_in_memory_order(const xl_tensor_spec *tensor);

// The rest are only for tensors that have passed xl_check_tensors.

size_t xl_piece_count(const xl_layout *layout);
size_t xl_piece_offset(const xl_layout *layout, size_t piece);

size_t xl_wire_bytes(const xl_tensor_spec *tensor);
size_t xl_extent(const xl_tensor_spec *tensor);  // from its first byte to its last
bool xl_is_packed(const xl_tensor_spec *tensor); // it lies in memory as on the wire
bool xl_is_matrix(const xl_tensor_spec *tensor); // two dimensions, and each row in one piece
