// Operations with a state. Their result holds the output, and then the new state.
#include "operations.h"

#ifdef HAS_SSM_CONV
void xl_ssm_conv(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_ssm_conv(g.context, g.inputs[0], g.inputs[1]));
}
#endif

#ifdef HAS_SSM_SCAN
void xl_ssm_scan(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor **in = g.inputs, *result = NULL;
    int slots = xl_integer(call, 0);
#ifdef HAS_SCAN_SNAPSHOTS
    result = ggml_ssm_scan(g.context, in[0], in[1], in[2], in[3], in[4], in[5], in[6], slots);
#else
    if (slots == 1)
        result = ggml_ssm_scan(g.context, in[0], in[1], in[2], in[3], in[4], in[5], in[6]);
#endif
    xl_finish_graph(&g, result);
}
#endif

// These operations take the tokens of all sequences in one run, and a state as one row for each.
__attribute__((unused)) static xl_graph begin_with_joined_sequences(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    for (uint32_t i = 0; i < call->input_count; i++) {
        tensor *given = g.inputs[i];
        const int64_t *ne = given->ne;
        g.inputs[i] =
            i + 1 < call->input_count
                ? ggml_new_tensor_3d(g.context, given->type, ne[0], ne[1], ne[2] * ne[3])
                : ggml_new_tensor_2d(g.context, given->type, ne[0] * ne[1] * ne[2], ne[3]);
        g.inputs[i]->data = given->data;
    }
    return g;
}

#ifdef HAS_RWKV_WKV6
void xl_rwkv_wkv6(xl_call *call) {
    xl_graph g = begin_with_joined_sequences(call);
    tensor **in = g.inputs;
    xl_finish_graph(&g, ggml_rwkv_wkv6(g.context, in[0], in[1], in[2], in[3], in[4], in[5]));
}
#endif

#ifdef HAS_RWKV_WKV7
void xl_rwkv_wkv7(xl_call *call) {
    xl_graph g = begin_with_joined_sequences(call);
    tensor **in = g.inputs;
    xl_finish_graph(&g, ggml_rwkv_wkv7(g.context, in[0], in[1], in[2], in[3], in[4], in[5], in[6]));
}
#endif

#ifdef HAS_LINEAR_ATTENTION
void xl_gated_linear_attn(xl_call *call) {
    xl_graph g = begin_with_joined_sequences(call);
    tensor **in = g.inputs;
    float scale = xl_real(call, 0);
    xl_finish_graph(&g,
                    ggml_gated_linear_attn(g.context, in[0], in[1], in[2], in[3], in[4], scale));
}
#endif

#ifdef HAS_DELTA_NET
void xl_gated_delta_net(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor **in = g.inputs, *state = in[5], *result = NULL;
    int slots = xl_integer(call, 0);
#ifdef HAS_DELTA_NET_SNAPSHOTS
    result = ggml_gated_delta_net(g.context, in[0], in[1], in[2], in[3], in[4], state, slots);
#else
    state =
        ggml_reshape_3d(g.context, state, ggml_nelements(state) / state->ne[3], 1, state->ne[3]);
    if (slots == 1)
        result = ggml_gated_delta_net(g.context, in[0], in[1], in[2], in[3], in[4], state);
#endif
    xl_finish_graph(&g, result);
}
#endif
