// The public operations on rows: check the arguments, then call the tier's kernel.
#include "dispatch.h"
#include "types.h"

cl_status cl_quantize(cl_type type, const float *source, void *blocks, int64_t n) {
    if (type != CL_Q8_0 && type != CL_Q8_K)
        return CL_ERROR_TYPE;
    CL_TRY(cl_check_row(type, blocks, n));
    CL_TRY(cl_check_buffer(source, sizeof *source, n == 0));
    if (n > 0)
        cl_active_kernels()->quantize[type].run(source, blocks, n);
    return CL_OK;
}

cl_status cl_dequantize(cl_type type, const void *blocks, float *values, int64_t n) {
    if (!cl_is_weight(type))
        return CL_ERROR_TYPE;
    CL_TRY(cl_check_row(type, blocks, n));
    CL_TRY(cl_check_buffer(values, sizeof *values, n == 0));
    if (n > 0)
        cl_active_kernels()->dequantize[type].run(blocks, values, n);
    return CL_OK;
}

cl_status cl_dot(cl_type type, const void *weights, cl_type activation_type,
                 const void *activations, int64_t n, float *result) {
    const bool both_f16 = type == CL_F16 && activation_type == CL_F16;
    if (!cl_is_weight(type) || (activation_type != cl_types[type].activation && !both_f16))
        return CL_ERROR_TYPE;
    CL_TRY(cl_check_row(type, weights, n));
    CL_TRY(cl_check_buffer(activations, (size_t)cl_types[activation_type].alignment, n == 0));
    CL_TRY(cl_check_buffer(result, sizeof *result, false));
    const cl_kernels *kernels = cl_active_kernels();
    cl_dot_fn *dot = both_f16 ? kernels->dot_f16.run : kernels->dot[type].run;
    *result = n > 0 ? dot(weights, activations, n) : 0.0f;
    return CL_OK;
}

cl_status cl_get_rows(cl_type type, const void *table, int64_t k, int64_t rows, const int32_t *ids,
                      int64_t count, float *values) {
    if (!cl_is_weight(type))
        return CL_ERROR_TYPE;
    CL_TRY(cl_check_table(type, table, k, rows));
    CL_TRY(cl_check_table(CL_F32, values, k, count));
    CL_TRY(cl_check_indexes(ids, count, rows));
    cl_dequantize_fn *dequantize = cl_active_kernels()->dequantize[type].run;
    const size_t row_bytes = cl_row_bytes(type, k);
    for (int64_t i = 0; i < count && k > 0; i++)
        dequantize((const char *)table + (size_t)ids[i] * row_bytes, values + i * k, k);
    return CL_OK;
}

static cl_status map_row(cl_row_fn *kernel, const float *x, float *y, int64_t n, float parameter) {
    CL_TRY(cl_check_row(CL_F32, x, n));
    CL_TRY(cl_check_row(CL_F32, y, n));
    if (n > 0)
        kernel(x, y, n, parameter);
    return CL_OK;
}

cl_status cl_rms_norm(const float *x, float *y, int64_t n, float epsilon) {
    return map_row(cl_active_kernels()->rms_norm.run, x, y, n, epsilon);
}

cl_status cl_soft_max(const float *x, float *y, int64_t n, float scale) {
    return map_row(cl_active_kernels()->soft_max.run, x, y, n, scale);
}

cl_status cl_silu(const float *x, float *y, int64_t n) {
    return map_row(cl_active_kernels()->silu.run, x, y, n, 0.0f);
}
