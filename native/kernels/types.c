#include "types.h"

#include "blocks.h"

#define TYPE(label, elements, block)                                                               \
    .name = label, .block_elements = elements, .block_bytes = sizeof(block),                       \
    .alignment = _Alignof(block)
#define WEIGHT_32(format)                                                                          \
    TYPE(#format, CL_BLOCK, cl_block_##format), .activation = CL_Q8_0, .is_weight = true
#define WEIGHT_256(format)                                                                         \
    TYPE(#format, CL_SUPER_BLOCK, cl_block_##format), .activation = CL_Q8_K, .is_weight = true

const cl_type_info cl_types[CL_TYPE_LIMIT] = {
    [CL_F32] = {TYPE("f32", 1, float), .activation = CL_F32},
    [CL_F16] = {TYPE("f16", 1, cl_half), .activation = CL_F32, .is_weight = true},
    [CL_Q4_0] = {WEIGHT_32(q4_0)},
    [CL_Q8_0] = {WEIGHT_32(q8_0), .can_repack = true},
    [CL_Q4_K] = {WEIGHT_256(q4_K), .can_repack = true},
    [CL_Q5_K] = {WEIGHT_256(q5_K), .can_repack = true},
    [CL_Q6_K] = {WEIGHT_256(q6_K), .can_repack = true},
    [CL_Q8_K] = {TYPE("q8_K", CL_SUPER_BLOCK, cl_block_q8_K), .activation = CL_Q8_K},
    [CL_IQ2_XXS] = {WEIGHT_256(iq2_xxs)},
    [CL_IQ2_XS] = {WEIGHT_256(iq2_xs)},
    [CL_IQ3_XXS] = {WEIGHT_256(iq3_xxs)},
    [CL_IQ4_NL] = {WEIGHT_32(iq4_nl)},
    [CL_IQ4_XS] = {WEIGHT_256(iq4_xs)},
    [CL_MXFP4] = {WEIGHT_32(mxfp4)},
};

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
