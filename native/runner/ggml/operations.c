// Each operation is one row of the table at the end, and one function.
#include "operations.h"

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

// On the weights of a backend with kernels of its own, which the path names.
static void mul_mat_backend(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    bool is_ready = prepare_weights(call, g.inputs[0], true);
    if (g.inputs[0]->type == GGML_TYPE_F16)
        XL_SET_TEXT(call->response->activation, "f32");
    tensor *product = is_ready ? ggml_mul_mat(g.context, g.inputs[0], g.inputs[1]) : NULL;
    bool is_declined = product && !xl_is_supported(product);
    if (is_declined)
        xl_decline(call, XL_UNSUPPORTED, "the backend does not take this product");
    xl_finish_graph(&g, is_declined ? NULL : product);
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

static bool has_amx(int type) {
    return has_dot(type) && xl_backend_takes(XL_AMX, type);
}

static bool has_kleidiai(int type) {
    return has_dot(type) && xl_backend_takes(XL_KLEIDIAI, type);
}

static bool is_f32(int type) {
    return type == GGML_TYPE_F32;
}

static bool is_f32_or_f16(int type) {
    return type == GGML_TYPE_F32 || type == GGML_TYPE_F16;
}

static bool is_float(int type) {
    return is_f32_or_f16(type) || type == GGML_TYPE_BF16;
}

static bool is_weight(int type) {
    return is_float(type) || (has_dot(type) && has_dequantizer(type) && ggml_is_quantized(type));
}

// Without a plain quantizer, ggml_quantize_chunk makes its blocks.
static bool can_go_round(int type) {
    return is_weight(type) && ggml_is_quantized(type);
}

// What llama.cpp keeps its keys and values in.
__attribute__((unused)) static bool is_cached(int type) {
    return is_float(type) || (is_weight(type) && has_quantizer(type) &&
                              ggml_blck_size(type) == 32 && type != GGML_TYPE_Q8_1);
}

// f32, and the halves for which the tree has the form "<type>-<what>".
static bool is_float_for(int type, const char *what) {
    char form[64];
    snprintf(form, sizeof form, " %s-%s ", ggml_type_name(type), what);
    return type == GGML_TYPE_F32 || strstr(TREE_FORMS, form);
}

static bool has_gates(int type) {
    return is_float_for(type, "gates");
}

static bool has_rope(int type) {
    return type == GGML_TYPE_F16 || is_float_for(type, "rope");
}

static bool has_out_prod(int type) {
    return is_float_for(type, "out-prod") || (is_weight(type) && ggml_is_quantized(type));
}

static bool has_transposed_2d(int type) {
    return type == GGML_TYPE_F16 ||
           (type == GGML_TYPE_F32 && strstr(TREE_FORMS, " f32-transposed-2d "));
}

__attribute__((unused)) static bool has_depthwise(int type) {
    return is_float_for(type, "depthwise");
}

__attribute__((unused)) static bool has_hadamard(int type) {
    return is_float_for(type, "hadamard");
}

// Keys and values of f32 came some months before sinks did.
static bool has_attention(int type) {
    return (has_dot(type) && has_dequantizer(type)) ||
           (type == GGML_TYPE_F32 && strstr(TREE_FORMS, " attention-sinks "));
}

const xl_operation xl_operations[] = {
    {"quantize", xl_quantize, XL_MATRICES, has_quantizer},
    {"dequantize", xl_dequantize, XL_MATRICES, has_dequantizer},
    {"round_trip", xl_round_trip, XL_MATRICES, can_go_round},
    {"vec_dot", xl_vec_dot, XL_MATRICES, has_dot},
    {"mul_mat", mul_mat, XL_VIEWS, has_dot},
    {"mul_mat_repack", mul_mat_repack, XL_VIEWS, can_repack},
    {"mul_mat_amx", mul_mat_backend, XL_VIEWS, has_amx},
    {"mul_mat_kleidiai", mul_mat_backend, XL_VIEWS, has_kleidiai},
    {"mul_mat_id", mul_mat_id, XL_MATRICES, has_dot},
    {"get_rows", xl_get_rows, XL_VIEWS, has_dot},
    {"get_rows_back", xl_get_rows_back, XL_VIEWS, is_f32_or_f16},
    {"cpy", xl_cpy, XL_VIEWS, has_dot},
    {"cont", xl_cont, XL_VIEWS, is_float},
    {"dup", xl_dup, XL_VIEWS, is_float},
    {"add", xl_add, XL_VIEWS, is_weight},
    {"acc", xl_acc, XL_VIEWS, is_f32},
    {"mul", xl_mul, XL_VIEWS, is_f32},
    {"scale", xl_scale, XL_VIEWS, is_f32},
    {"norm", xl_norm, XL_VIEWS, is_f32},
    {"rms_norm", xl_rms_norm, XL_VIEWS, is_f32},
    {"group_norm", xl_group_norm, XL_VIEWS, is_f32},
    {"soft_max", xl_soft_max, XL_VIEWS, is_f32},
    {"silu", xl_silu, XL_VIEWS, has_gates},
    {"gelu", xl_gelu, XL_VIEWS, has_gates},
    {"gelu_quick", xl_gelu_quick, XL_VIEWS, has_gates},
    {"rope", xl_rope, XL_VIEWS, has_rope},
    {"out_prod", xl_out_prod, XL_VIEWS, has_out_prod},
    {"conv_transpose_1d", xl_conv_transpose_1d, XL_VIEWS, is_f32_or_f16},
    {"conv_transpose_2d", xl_conv_transpose_2d, XL_VIEWS, has_transposed_2d},
#ifdef HAS_ggml_glu_split
    {"swiglu", xl_swiglu, XL_VIEWS, has_gates},
    {"geglu", xl_geglu, XL_VIEWS, has_gates},
#endif
#ifdef HAS_ggml_geglu_quick
    {"geglu_quick", xl_geglu_quick, XL_VIEWS, has_gates},
#endif
#ifdef HAS_ggml_l2_norm
    {"l2_norm", xl_l2_norm, XL_VIEWS, is_f32},
#endif
#ifdef HAS_ggml_soft_max_ext_back
    {"soft_max_back", xl_soft_max_back, XL_VIEWS, is_f32},
    {"cross_entropy_loss_back", xl_cross_entropy_loss_back, XL_VIEWS, is_f32},
#endif
#ifdef HAS_ggml_rope_multi_back
    {"rope_back", xl_rope_back, XL_VIEWS, has_rope},
#endif
#ifdef HAS_ggml_set_rows
    {"set_rows", xl_set_rows, XL_VIEWS, is_cached},
#endif
#ifdef HAS_ggml_add_id
    {"add_id", xl_add_id, XL_VIEWS, is_f32},
#endif
#ifdef HAS_ggml_conv_2d_direct
    {"conv_2d", xl_conv_2d, XL_VIEWS, is_f32_or_f16},
#endif
#ifdef HAS_ggml_conv_2d_dw_direct
    {"conv_2d_dw", xl_conv_2d_dw, XL_VIEWS, has_depthwise},
#endif
#ifdef HAS_ggml_conv_3d_direct
    {"conv_3d", xl_conv_3d, XL_VIEWS, is_f32_or_f16},
#endif
#ifdef HAS_GGML_HINT_SRC0_IS_HADAMARD
    {"mul_mat_hadamard", xl_mul_mat_hadamard, XL_VIEWS, has_hadamard},
#endif
#ifdef HAS_ggml_lightning_indexer
    {"lightning_indexer", xl_lightning_indexer, XL_VIEWS, is_cached},
#endif
    {"flash_attn_ext", xl_flash_attn_ext, XL_VIEWS, has_attention},
#ifdef HAS_SSM_CONV
    {"ssm_conv", xl_ssm_conv, XL_VIEWS, is_f32},
#endif
#ifdef HAS_SSM_SCAN
    {"ssm_scan", xl_ssm_scan, XL_VIEWS, is_f32},
#endif
#ifdef HAS_RWKV_WKV6
    {"rwkv_wkv6", xl_rwkv_wkv6, XL_VIEWS, is_f32},
#endif
#ifdef HAS_RWKV_WKV7
    {"rwkv_wkv7", xl_rwkv_wkv7, XL_VIEWS, is_f32},
#endif
#ifdef HAS_LINEAR_ATTENTION
    {"gated_linear_attn", xl_gated_linear_attn, XL_VIEWS, is_f32},
#endif
#ifdef HAS_DELTA_NET
    {"gated_delta_net", xl_gated_delta_net, XL_VIEWS, is_f32},
#endif
    {"graph", xl_recorded_graph, XL_VIEWS, NULL},
    {0},
};
