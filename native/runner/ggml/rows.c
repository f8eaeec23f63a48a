#include "operations.h"

#ifndef HAS_ggml_scale_bias
#define ggml_scale_bias(context, x, scale, bias)                                                   \
    ((bias) == 0 ? ggml_scale(context, x, scale) : NULL)
#endif
#ifndef HAS_ggml_soft_max_add_sinks
#define ggml_soft_max_add_sinks(result, sinks) ((void)(sinks))
#endif

// A sum with quantized blocks is asked for in f32.
void xl_add(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor *a = g.inputs[0], *b = g.inputs[1];
    xl_finish_graph(&g, ggml_is_quantized(a->type) ? ggml_add_cast(g.context, a, b, GGML_TYPE_F32)
                                                   : ggml_add(g.context, a, b));
}

void xl_mul(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_mul(g.context, g.inputs[0], g.inputs[1]));
}

void xl_scale(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g,
                    ggml_scale_bias(g.context, g.inputs[0], xl_real(call, 0), xl_real(call, 1)));
}

void xl_norm(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_norm(g.context, g.inputs[0], xl_real(call, 0)));
}

// A second input multiplies the result, and ggml may fuse the two steps.
void xl_rms_norm(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor *result = ggml_rms_norm(g.context, g.inputs[0], xl_real(call, 0));
    if (g.inputs[1])
        result = ggml_mul(g.context, xl_in_scratch(&g, result), g.inputs[1]);
    xl_finish_graph(&g, result);
}

#ifdef HAS_ggml_l2_norm
void xl_l2_norm(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_l2_norm(g.context, g.inputs[0], xl_real(call, 0)));
}
#endif

void xl_group_norm(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g,
                    ggml_group_norm(g.context, g.inputs[0], xl_integer(call, 1), xl_real(call, 0)));
}

// The inputs are the logits, a mask and the sinks. The parameters are the scale and ALiBi's bias.
void xl_soft_max(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor *result =
        ggml_soft_max_ext(g.context, g.inputs[0], g.inputs[1], xl_real(call, 0), xl_real(call, 1));
    ggml_soft_max_add_sinks(result, g.inputs[2]);
    xl_finish_graph(&g, result);
}

#ifdef HAS_ggml_soft_max_ext_back
void xl_soft_max_back(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(
        &g, ggml_soft_max_ext_back(g.context, g.inputs[0], g.inputs[1], xl_real(call, 0), 0));
}

// The gradient of the loss is the last input.
void xl_cross_entropy_loss_back(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g,
                    ggml_cross_entropy_loss_back(g.context, g.inputs[2], g.inputs[0], g.inputs[1]));
}
#endif

void xl_silu(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_silu(g.context, g.inputs[0]));
}

void xl_gelu(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_gelu(g.context, g.inputs[0]));
}

static void declare_quick_table(xl_call *call) {
#ifdef HAS_QUICK_GELU_TABLE
    if (xl_ggml_type(call->inputs[0]) == GGML_TYPE_F32)
        XL_SET_TEXT(call->response->activation, "f16");
#endif
    (void)call;
}

void xl_gelu_quick(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    declare_quick_table(call);
    xl_finish_graph(&g, ggml_gelu_quick(g.context, g.inputs[0]));
}

#ifdef HAS_ggml_glu_split
// A single input holds the gate and the other factor in the halves of its rows.
static void gated(xl_call *call, enum ggml_glu_op op) {
    xl_graph g = xl_begin_graph(call);
    tensor *gate = g.inputs[0], *factor = g.inputs[1];
    xl_finish_graph(&g, factor ? ggml_glu_split(g.context, gate, factor, op)
                               : ggml_glu(g.context, gate, op, xl_path_is(call, "swapped")));
}

void xl_swiglu(xl_call *call) {
    gated(call, GGML_GLU_OP_SWIGLU);
}

void xl_geglu(xl_call *call) {
    gated(call, GGML_GLU_OP_GEGLU);
}
#endif

#ifdef HAS_ggml_geglu_quick
void xl_geglu_quick(xl_call *call) {
    declare_quick_table(call);
    gated(call, GGML_GLU_OP_GEGLU_QUICK);
}
#endif
