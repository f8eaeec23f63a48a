#include "request.h"

#include <stdbool.h>
#include <string.h>

static bool is_name(const char name[XL_NAME_BYTES]) {
    return memchr(name, 0, XL_NAME_BYTES) != NULL;
}

uint64_t xl_extent(const xl_tensor_spec *tensor) {
    return (uint64_t)(tensor->rows - 1) * tensor->stride + tensor->row_bytes;
}

const char *xl_check_request(const xl_request *request) {
    if (request->magic != XL_MAGIC || request->version != XL_VERSION)
        return "not a request of this protocol version";
    if (!is_name(request->op) || !is_name(request->path))
        return "a name has no end";
    if (request->tensor_count < 2 || request->tensor_count > XL_MAX_TENSORS)
        return "too few or too many tensors";
    if (request->placement > XL_GUARD_START || request->scratch_slack > XL_MAX_SLACK)
        return "an unknown placement";
    if (request->threads < 1 || request->threads > XL_MAX_THREADS || request->repeat < 1)
        return "a thread or repeat count is out of range";
    return NULL;
}

const char *xl_check_tensors(const xl_request *request, const xl_tensor_spec *tensors) {
    uint64_t total = 0;
    for (uint32_t i = 0; i < request->tensor_count; i++) {
        const xl_tensor_spec *tensor = &tensors[i];
        bool is_last = i + 1 == request->tensor_count;
        if (!is_name(tensor->name) || !is_name(tensor->type))
            return "a name has no end";
        if (tensor->role > XL_OUTPUT || (tensor->role == XL_OUTPUT) != is_last)
            return "the last tensor, and no other, must be the output";
        if (tensor->slot >= XL_MAX_SLOTS || (is_last && tensor->slot) ||
            (tensor->role == XL_RESIDENT && !tensor->slot))
            return "a slot is out of range";
        if (!tensor->rows || !tensor->row_elements || !tensor->row_bytes)
            return "a tensor is empty";
        if (tensor->stride < tensor->row_bytes || tensor->slack > XL_MAX_SLACK)
            return "a stride or a slack is out of range";
        if (xl_extent(tensor) > XL_MAX_BYTES - total)
            return "the tensors are too large";
        total += xl_extent(tensor);
    }
    return NULL;
}
