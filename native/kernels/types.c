#include "types.h"

#include "blocks.h"

#define TYPE(label, elements, block)                                                               \
    .name = label, .block_elements = elements, .block_bytes = sizeof(block),                       \
    .alignment = _Alignof(block)

// A block of weights is as long as one of its activations.
#define MEETS_q8_0(format) TYPE(#format, CL_BLOCK, cl_block_##format), .activation = CL_Q8_0
#define MEETS_q8_K(format) TYPE(#format, CL_SUPER_BLOCK, cl_block_##format), .activation = CL_Q8_K
#define WEIGHT(format, id, activation, ...) [id] = {MEETS_##activation(format), .is_weight = true},
#define REPACKED_WEIGHT(format, id, activation, ...)                                               \
    [id] = {MEETS_##activation(format), .is_weight = true, .can_repack = true},

const cl_type_info cl_types[CL_TYPE_LIMIT] = {
    [CL_F32] = {TYPE("f32", 1, float), .activation = CL_F32},
    [CL_F16] = {TYPE("f16", 1, cl_half), .activation = CL_F32, .is_weight = true},
    [CL_Q8_K] = {TYPE("q8_K", CL_SUPER_BLOCK, cl_block_q8_K), .activation = CL_Q8_K},
    CL_TYPE_TABLE(WEIGHT, WEIGHT, REPACKED_WEIGHT)};

const cl_type_info *cl_describe_type(cl_type type) {
    return cl_is_type(type) ? &cl_types[type] : NULL;
}

const char *cl_status_text(cl_status status) {
    switch (status) {
    case CL_OK:
        return "success";
    case CL_ERROR_TYPE:
        return "the type is unknown, or this operation does not take it";
    case CL_ERROR_SIZE:
        return "a size is out of range or no whole number of blocks, or a stride does not fit its "
               "row";
    case CL_ERROR_ARGUMENT:
        return "a pointer is null or misaligned, an index is out of range, or scratch is too small";
    case CL_ERROR_TIER:
        return "there is no such tier, or this CPU cannot run it";
    case CL_ERROR_SYSTEM:
        return "out of memory";
    }
    return "unknown status";
}
