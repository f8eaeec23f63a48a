#include "fork.h"

typedef struct ggml_tensor tensor;

enum { WEIGHT_ALIGNMENT = 4 };

typedef struct {
    void *data;
    enum ggml_type type;
} repacked;

// Interleaves a copy, as the option -rtr does when a model is loaded.
static void repack(xl_call *call, tensor *weights) {
    xl_tensor *source = call->inputs[0];
    if (!source->prepared) {
        size_t size = source->buffer.size;
        void *copy = xl_scratch(call, "repacked weights", size, WEIGHT_ALIGNMENT, source);
        weights->data = memcpy(copy, weights->data, size);
        iqk_repack_tensor(weights);
        source->prepared = xl_scratch(call, "repack state", sizeof(repacked), sizeof copy, source);
        *(repacked *)source->prepared = (repacked){copy, weights->type};
    }
    weights->data = ((repacked *)source->prepared)->data;
    weights->type = ((repacked *)source->prepared)->type;
    XL_SET_TEXT(call->response->layout, ggml_type_name(weights->type));
}

static void multiply(xl_graph *g) {
    xl_declare_arithmetic(g->call, g->inputs[0]->type);
    xl_finish_graph(g, ggml_mul_mat(g->context, g->inputs[0], g->inputs[1]));
}

void xl_iqk_mul_mat(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    multiply(&g);
}

void xl_iqk_mul_mat_repack(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    repack(call, g.inputs[0]);
    multiply(&g);
}

// Deals the rows of a matrix into equal planes.
static void deal_rows(tensor *matrix, int64_t planes) {
    matrix->ne[1] /= planes;
    matrix->ne[2] = planes;
    matrix->nb[2] = matrix->nb[1] * (size_t)matrix->ne[1];
}

// The third input holds the experts of each token, and the first parameter counts the experts.
void xl_iqk_mul_mat_id(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor *weights = g.inputs[0], *activations = g.inputs[1], *ids = g.inputs[2];
    deal_rows(weights, xl_integer(call, 0));
    deal_rows(activations, ids->ne[1]);
    if (xl_path_is(call, "iqk-repacked"))
        repack(call, weights);
    xl_declare_arithmetic(call, weights->type);
    xl_finish_graph(&g, ggml_mul_mat_id(g.context, weights, activations, ids));
}

void xl_iqk_flash_attn_ext(xl_call *call) {
    XL_SET_TEXT(call->response->accumulator, ggml_cpu_has_fp16_va() ? "f16" : "f32");
    xl_flash_attn_ext(call);
}

// The dequantizer of an interleaved type takes a whole group of rows.
static void read_back(xl_call *call, const tensor *weights) {
    ggml_to_float_t dequantize = ggml_internal_get_type_traits(weights->type).to_float;
    int group = xl_interleaved_rows(weights->type);
    call->response->entry = xl_unwrapped(dequantize);
    dequantize = XL_CHECKED(dequantize);
    XL_MEASURED(call)
        for (int64_t i = 0; i < weights->ne[1]; i += group)
            dequantize((char *)weights->data + i * weights->nb[1], xl_row(call->output, i),
                       group * weights->ne[0]);
}

void xl_iqk_dequantize(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    read_back(call, g.inputs[0]);
    ggml_free(g.context);
}

void xl_iqk_round_trip(xl_call *call) {
    uint32_t group = (uint32_t)xl_interleaved_rows(xl_ggml_type(call->inputs[1]));
    if (call->inputs[0]->rows % group)
        xl_decline(call, XL_UNSUPPORTED, "the rows make no whole group");
    else
        xl_round_trip_in_groups(call, group);
}

void xl_iqk_repack(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    repack(call, g.inputs[0]);
    read_back(call, g.inputs[0]);
    ggml_free(g.context);
}
