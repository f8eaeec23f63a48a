// Each operation is one row of the table at the end, and one function.
#include "adapter.h"

typedef struct ggml_tensor tensor;

#ifndef HAS_ggml_scale_bias
#define ggml_scale_bias(context, x, scale, bias)                                                   \
    ((bias) == 0 ? ggml_scale(context, x, scale) : NULL)
#endif
#ifndef HAS_ggml_swiglu_split
#define ggml_swiglu_split(context, gate, up) NULL
#endif

static float parameter(const xl_call *call, int index) {
    return (float)call->request.parameters[index];
}

// Deals the rows of a matrix into equal planes.
static void deal(tensor *matrix, int64_t planes) {
    matrix->ne[1] /= planes;
    matrix->ne[2] = planes;
    matrix->nb[2] = matrix->nb[1] * (size_t)matrix->ne[1];
}

// False if the call is declined.
static bool prepare_weights(xl_call *call, tensor *weights, bool repacked) {
    xl_declare_arithmetic(call, weights->type);
    if (repacked && !xl_repack(call, weights)) {
        xl_decline(call, XL_UNSUPPORTED, "ggml does not repack this type and shape here");
        return false;
    }
    if (!repacked && !xl_path_is(call, "tiled") && !xl_path_is(call, "llamafile"))
        call->response->entry = xl_unwrapped(ggml_get_type_traits_cpu(weights->type)->vec_dot);
    return true;
}

static void multiply(xl_call *call, bool repacked) {
    xl_graph g = xl_begin_graph(call);
    bool is_ready = prepare_weights(call, g.inputs[0], repacked);
    xl_finish_graph(&g, is_ready ? ggml_mul_mat(g.context, g.inputs[0], g.inputs[1]) : NULL);
}

static void mul_mat(xl_call *call) {
    multiply(call, xl_path_is(call, "repacked"));
}

static void mul_mat_repack(xl_call *call) {
    multiply(call, true);
}

// The third input holds the experts of each token, and the first parameter counts the experts.
static void mul_mat_id(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor *weights = g.inputs[0], *activations = g.inputs[1], *ids = g.inputs[2];
    deal(weights, (int64_t)call->request.parameters[0]);
    deal(activations, ids->ne[1]);
    bool is_ready = prepare_weights(call, weights, xl_path_is(call, "repacked"));
    xl_finish_graph(&g, is_ready ? ggml_mul_mat_id(g.context, weights, activations, ids) : NULL);
}

static void get_rows(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_get_rows(g.context, g.inputs[0], g.inputs[1]));
}

static void cpy(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_cpy(g.context, g.inputs[0], xl_view(&g, call->output)));
}

static void add(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_add(g.context, g.inputs[0], g.inputs[1]));
}

static void mul(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_mul(g.context, g.inputs[0], g.inputs[1]));
}

static void scale(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(
        &g, ggml_scale_bias(g.context, g.inputs[0], parameter(call, 0), parameter(call, 1)));
}

static void norm(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_norm(g.context, g.inputs[0], parameter(call, 0)));
}

static void rms_norm(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_rms_norm(g.context, g.inputs[0], parameter(call, 0)));
}

static void soft_max(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g,
                    ggml_soft_max_ext(g.context, g.inputs[0], g.inputs[1], parameter(call, 0), 0));
}

static void silu(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_silu(g.context, g.inputs[0]));
}

static void gelu(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_gelu(g.context, g.inputs[0]));
}

static void swiglu(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_swiglu_split(g.context, g.inputs[0], g.inputs[1]));
}

static bool has_quantizer(int type) {
    return ggml_get_type_traits_cpu(type)->from_float != NULL;
}

static bool has_dequantizer(int type) {
    return ggml_get_type_traits(type)->to_float != NULL;
}

static bool has_dot(int type) {
    return ggml_get_type_traits_cpu(type)->vec_dot != NULL;
}

static bool can_repack(int type) {
    return has_dot(type) && ggml_get_type_traits(type)->is_quantized && xl_can_repack(type);
}

static bool is_f32(int type) {
    return type == GGML_TYPE_F32;
}

const xl_operation xl_operations[] = {
    {"quantize", xl_quantize, XL_MATRICES, has_quantizer},
    {"dequantize", xl_dequantize, XL_MATRICES, has_dequantizer},
    {"round_trip", xl_round_trip, XL_MATRICES, NULL},
    {"vec_dot", xl_vec_dot, XL_MATRICES, has_dot},
    {"mul_mat", mul_mat, XL_VIEWS, has_dot},
    {"mul_mat_repack", mul_mat_repack, XL_MATRICES, can_repack},
    {"mul_mat_id", mul_mat_id, XL_MATRICES, has_dot},
    {"get_rows", get_rows, XL_VIEWS, has_dot},
    {"cpy", cpy, XL_VIEWS, has_dot},
    {"add", add, XL_VIEWS, is_f32},
    {"mul", mul, XL_VIEWS, is_f32},
    {"scale", scale, XL_VIEWS, is_f32},
    {"norm", norm, XL_VIEWS, is_f32},
    {"rms_norm", rms_norm, XL_VIEWS, is_f32},
    {"soft_max", soft_max, XL_VIEWS, is_f32},
    {"silu", silu, XL_VIEWS, is_f32},
    {"gelu", gelu, XL_VIEWS, is_f32},
    {"swiglu", swiglu, XL_VIEWS, is_f32},
    {0},
};
