#include "repack.h"

#include <string.h>

const char *cl_repack_layout(cl_type type) {
    const cl_tiling *tiling = cl_active_tiling(type);
    return tiling ? tiling->layout : NULL;
}

size_t cl_repack_size(cl_type type, int64_t k, int64_t m) {
    const cl_tiling *tiling = cl_active_tiling(type);
    if (!tiling || !cl_is_row_length(type, k) || !cl_is_extent(m, cl_row_bytes(type, k)))
        return 0;
    return (size_t)(m / tiling->rows) * cl_tile_bytes(tiling, type, k) +
           (size_t)(m % tiling->rows) * cl_row_bytes(type, k);
}

cl_status cl_repack(cl_type type, const void *weights, size_t weight_stride, int64_t k, int64_t m,
                    void *packed) {
    const cl_tiling *tiling = cl_active_tiling(type);
    if (!tiling)
        return CL_ERROR_TYPE;
    CL_TRY(cl_check_rows(type, weights, k, m, weight_stride));
    if (k == 0 || m == 0)
        return CL_OK;
    CL_TRY(cl_check_buffer(packed, CL_TILE_ALIGNMENT, false));

    const char *source = weights;
    char *next = packed;
    int64_t row = 0;
    for (; row + tiling->rows <= m; row += tiling->rows, next += cl_tile_bytes(tiling, type, k))
        tiling->pack_weights(source + row * weight_stride, weight_stride, k, next);
    for (; row < m; row++, next += cl_row_bytes(type, k))
        memcpy(next, source + row * weight_stride, cl_row_bytes(type, k));
    return CL_OK;
}
