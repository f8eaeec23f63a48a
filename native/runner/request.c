#include "request.h"
#include "layout.h"

#include <stdbool.h>
#include <string.h>

static bool is_name(const char name[XL_NAME_BYTES]) {
    return memchr(name, 0, XL_NAME_BYTES) != NULL;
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

static const char *check_shape(const xl_tensor_spec *tensor) {
    if (!tensor->shape[0] && !tensor->row_bytes && tensor->shape[1] == 1 && xl_is_matrix(tensor))
        return NULL; // one row without elements
    for (int i = 0; i < XL_DIMENSIONS; i++)
        if (!tensor->shape[i] || !tensor->row_bytes)
            return "a tensor is empty";
    if (tensor->strides[0] && tensor->row_bytes % tensor->shape[0])
        return "a row of blocks must lie in one piece";
    xl_layout layout = xl_in_memory_order(tensor);
    uint64_t extent = layout.piece_bytes;
    for (int i = 0; i < XL_DIMENSIONS; i++) {
        if (layout.counts[i] > 1 && layout.strides[i] < extent)
            return "a tensor overlaps itself";
        // The extent is below 2^32 here, so this cannot wrap.
        extent += (uint64_t)(layout.counts[i] - 1) * layout.strides[i];
        if (extent > XL_MAX_BYTES)
            return "a tensor is too large";
    }
    return NULL;
}

const char *xl_check_tensors(const xl_request *request, const xl_tensor_spec *tensors) {
    if (tensors[0].role == XL_OUTPUT || tensors[request->tensor_count - 1].role != XL_OUTPUT)
        return "a call needs an input and an output";
    uint64_t total = 0;
    for (uint32_t i = 0; i < request->tensor_count; i++) {
        const xl_tensor_spec *tensor = &tensors[i];
        bool is_output = tensor->role == XL_OUTPUT;
        if (!is_name(tensor->name) || !is_name(tensor->type))
            return "a name has no end";
        if (tensor->role > XL_OUTPUT || (i && tensors[i - 1].role == XL_OUTPUT && !is_output))
            return "the outputs must come last";
        if (tensor->slot >= XL_MAX_SLOTS || (is_output && tensor->slot) ||
            (tensor->role == XL_RESIDENT && !tensor->slot))
            return "a slot is out of range";
        if (tensor->slack > XL_MAX_SLACK)
            return "a slack is out of range";
        const char *problem = check_shape(tensor);
        if (problem)
            return problem;
        total += xl_extent(tensor);
        if (total > XL_MAX_BYTES)
            return "the tensors are too large";
    }
    return NULL;
}
