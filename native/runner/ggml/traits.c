#include "adapter.h"
#include "arguments.h"

#include <stdlib.h>

// For a type with no plain quantizer.
static void quantize_by_search(enum ggml_type type, const float *source, void *blocks, int64_t n) {
    float *importance = malloc((size_t)n * sizeof *importance);
    for (int64_t i = 0; i < n; i++)
        importance[i] = 1;
    ggml_quantize_chunk(type, source, blocks, 0, 1, n, importance);
    free(importance);
}

void xl_quantize(xl_call *call) {
    const xl_tensor *source = call->inputs[0];
    enum ggml_type type = xl_ggml_type(call->output);
    ggml_from_float_t quantize = ggml_get_type_traits_cpu(type)->from_float;
    int64_t n = source->elements;
    call->response->entry = xl_unwrapped(quantize);
    quantize = XL_CHECKED(quantize);
    XL_MEASURED(call)
        for (uint32_t i = 0; i < source->rows; i++)
            if (quantize)
                quantize(xl_row(source, i), xl_row(call->output, i), n);
            else
                quantize_by_search(type, xl_row(source, i), xl_row(call->output, i), n);
}

void xl_dequantize(xl_call *call) {
    const xl_tensor *source = call->inputs[0];
    ggml_to_float_t dequantize = ggml_get_type_traits(xl_ggml_type(source))->to_float;
    call->response->entry = xl_unwrapped(dequantize);
    dequantize = XL_CHECKED(dequantize);
    XL_MEASURED(call)
        for (uint32_t i = 0; i < source->rows; i++)
            dequantize(xl_row(source, i), xl_row(call->output, i), source->elements);
}

// The second input only gives the type and the size of the blocks in between.
void xl_round_trip_in_groups(xl_call *call, uint32_t group) {
    const xl_tensor *source = call->inputs[0], *model = call->inputs[1];
    enum ggml_type type = xl_ggml_type(model);
    ggml_from_float_t quantize = ggml_get_type_traits_cpu(type)->from_float;
    ggml_to_float_t dequantize = ggml_get_type_traits(type)->to_float;
    // A block may hold floats, or two halves as one word.
    size_t size = group * model->spec.row_bytes;
    void *blocks = xl_scratch(call, "blocks", size, ggml_type_size(type) % 4 ? 2 : 4, NULL);
    int64_t n = (int64_t)group * source->elements;
    ggml_quantize_init(type);
    call->response->entry = xl_unwrapped(quantize);
    dequantize = XL_CHECKED(dequantize);
    quantize = XL_CHECKED(quantize);
    XL_MEASURED(call)
        for (uint32_t i = 0; i < source->rows; i += group) {
            if (quantize)
                quantize(xl_row(source, i), blocks, n);
            else
                quantize_by_search(type, xl_row(source, i), blocks, n);
            dequantize(blocks, xl_row(call->output, i), n);
        }
}

void xl_round_trip(xl_call *call) {
    xl_round_trip_in_groups(call, 1);
}

void xl_vec_dot(xl_call *call) {
    const xl_tensor *weights = call->inputs[0], *activations = call->inputs[1];
    const struct ggml_type_traits_cpu *traits = ggml_get_type_traits_cpu(xl_ggml_type(weights));
    uint32_t step = xl_path_is(call, "two-rows") ? 2 : 1;
    if (traits->vec_dot_type != xl_ggml_type(activations) || traits->nrows < step) {
        xl_decline(call, XL_UNSUPPORTED, "the type's traits do not offer this dot product");
        return;
    }
    size_t output_stride = step > 1 ? call->output->stride / sizeof(float) : 0;
    size_t weight_stride = step > 1 ? weights->stride : 0;
    size_t activation_stride = step > 1 ? activations->stride : 0;
    xl_declare_arithmetic(call, xl_ggml_type(weights));
    call->response->entry = xl_unwrapped(traits->vec_dot);
    xl_expect_signature((const void *)traits->vec_dot, "vipqpqpqi");
    XL_MEASURED(call)
        for (uint32_t j = 0; j < activations->rows; j += step)
            for (uint32_t i = 0; i < weights->rows; i += step)
                traits->vec_dot((int)weights->elements, (float *)xl_row(call->output, j) + i,
                                output_stride, xl_row(weights, i), weight_stride,
                                xl_row(activations, j), activation_stride, (int)step);
}
