#include "layout.h"

#include <string.h>

xl_layout xl_in_wire_order(const xl_tensor_spec *tensor) {
    xl_layout layout;
    memcpy(layout.counts, tensor->shape, sizeof layout.counts);
    memcpy(layout.strides, tensor->strides, sizeof layout.strides);
    if (!tensor->strides[0])
        layout.counts[0] = 1;
    layout.piece_bytes = tensor->row_bytes / layout.counts[0];
    return layout;
}

static void swap_with_previous(uint32_t *value) {
    uint32_t previous = value[-1];
    value[-1] = *value;
    *value = previous;
}

xl_layout xl_in_memory_order(const xl_tensor_spec *tensor) {
    xl_layout layout = xl_in_wire_order(tensor);
    for (int sorted = 1; sorted < XL_DIMENSIONS; sorted++)
        for (int i = sorted; i && layout.strides[i] < layout.strides[i - 1]; i--) {
            swap_with_previous(&layout.strides[i]);
            swap_with_previous(&layout.counts[i]);
        }
    return layout;
}

size_t xl_piece_count(const xl_layout *layout) {
    size_t count = 1;
    for (int i = 0; i < XL_DIMENSIONS; i++)
        count *= layout->counts[i];
    return count;
}

size_t xl_piece_offset(const xl_layout *layout, size_t piece) {
    size_t offset = 0;
    for (int i = 0; i < XL_DIMENSIONS; piece /= layout->counts[i++])
        offset += piece % layout->counts[i] * layout->strides[i];
    return offset;
}

size_t xl_wire_bytes(const xl_tensor_spec *tensor) {
    xl_layout layout = xl_in_wire_order(tensor);
    return xl_piece_count(&layout) * layout.piece_bytes;
}

size_t xl_extent(const xl_tensor_spec *tensor) {
    xl_layout layout = xl_in_wire_order(tensor);
    return xl_piece_offset(&layout, xl_piece_count(&layout) - 1) + layout.piece_bytes;
}

bool xl_is_packed(const xl_tensor_spec *tensor) {
    xl_layout layout = xl_in_wire_order(tensor);
    size_t size = layout.piece_bytes;
    for (int i = 0; i < XL_DIMENSIONS; size *= layout.counts[i++])
        if (layout.counts[i] > 1 && layout.strides[i] != size)
            return false;
    return true;
}

bool xl_is_matrix(const xl_tensor_spec *tensor) {
    return !tensor->strides[0] && tensor->shape[2] == 1 && tensor->shape[3] == 1;
}
