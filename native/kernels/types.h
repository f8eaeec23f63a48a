// The facts of each type, and the checks that the public functions make on sizes and buffers.
#pragma once

#include "crosslane_kernels.h"

// Returns from the calling function unless the status is CL_OK.
#define CL_TRY(call)                                                                               \
    do {                                                                                           \
        const cl_status status_ = (call);                                                          \
        if (status_ != CL_OK)                                                                      \
            return status_;                                                                        \
    } while (0)

extern const cl_type_info cl_types[CL_TYPE_LIMIT];

static inline bool cl_is_type(cl_type type) {
    return (unsigned)type < CL_TYPE_LIMIT && cl_types[type].name;
}

static inline bool cl_is_weight(cl_type type) {
    return (unsigned)type < CL_TYPE_LIMIT && cl_types[type].is_weight;
}

// No buffer is this long, and any count below it can be turned into bytes without overflow.
#define CL_SIZE_LIMIT ((uint64_t)1 << 56)

// In the functions below the type is a known one.
static inline int64_t cl_block_count(cl_type type, int64_t n) {
    const int32_t elements = cl_types[type].block_elements;
    return elements == 256 ? n >> 8 : elements == 32 ? n >> 5 : n;
}

static inline size_t cl_row_bytes(cl_type type, int64_t n) {
    return (size_t)cl_block_count(type, n) * (size_t)cl_types[type].block_bytes;
}

static inline bool cl_is_row_length(cl_type type, int64_t n) {
    return (uint64_t)n < CL_SIZE_LIMIT && (n & (cl_types[type].block_elements - 1)) == 0;
}

static inline bool cl_is_extent(int64_t count, size_t stride) {
    uint64_t bytes;
    return (uint64_t)count < CL_SIZE_LIMIT &&
           !__builtin_mul_overflow((uint64_t)count, (uint64_t)stride, &bytes) &&
           bytes < CL_SIZE_LIMIT;
}

static inline cl_status cl_check_buffer(const void *buffer, size_t alignment, bool empty) {
    const bool usable = buffer && ((uintptr_t)buffer & (alignment - 1)) == 0;
    return usable || empty ? CL_OK : CL_ERROR_ARGUMENT;
}

static inline cl_status cl_check_row(cl_type type, const void *row, int64_t n) {
    if (!cl_is_row_length(type, n))
        return CL_ERROR_SIZE;
    return cl_check_buffer(row, (size_t)cl_types[type].alignment, n == 0);
}

static inline cl_status cl_check_rows(cl_type type, const void *rows, int64_t n, int64_t count,
                                      size_t stride) {
    const size_t alignment = (size_t)cl_types[type].alignment;
    if (!cl_is_row_length(type, n) || !cl_is_extent(count, stride) ||
        stride < cl_row_bytes(type, n) || (stride & (alignment - 1)) != 0)
        return CL_ERROR_SIZE;
    return cl_check_buffer(rows, alignment, n == 0 || count == 0);
}

// Rows with no gap between them.
static inline cl_status cl_check_table(cl_type type, const void *rows, int64_t n, int64_t count) {
    return cl_check_rows(type, rows, n, count, cl_row_bytes(type, n));
}

static inline cl_status cl_check_indexes(const int32_t *indexes, int64_t count, int64_t limit) {
    if (!cl_is_extent(count, sizeof *indexes))
        return CL_ERROR_SIZE;
    CL_TRY(cl_check_buffer(indexes, sizeof *indexes, count == 0));
    for (int64_t i = 0; i < count; i++)
        if (indexes[i] < 0 || indexes[i] >= limit)
            return CL_ERROR_ARGUMENT;
    return CL_OK;
}
