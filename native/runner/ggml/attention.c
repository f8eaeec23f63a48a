#include "operations.h"

// NULL if the call has none.
static tensor *input_named(const xl_graph *g, const char *name) {
    for (uint32_t i = 0; i < g->call->input_count; i++)
        if (!strcmp(g->call->inputs[i]->spec.name, name))
            return g->inputs[i];
    return NULL;
}

// Until late 2025, a mask needed spare rows. Those of a mask for each head follow each head's.
static tensor *padded(const xl_graph *g, tensor *mask) {
#ifdef GGML_KQ_MASK_PAD
    if (mask) {
        tensor *tall =
            ggml_new_tensor_4d(g->context, mask->type, mask->ne[0],
                               GGML_PAD(mask->ne[1], GGML_KQ_MASK_PAD), mask->ne[2], mask->ne[3]);
        char *rows = tall->data = xl_scratch(g->call, "mask", ggml_nbytes(tall), 2, NULL);
        memset(rows, 0, ggml_nbytes(tall));
        for (int64_t i = 0; i < mask->ne[2] * mask->ne[3]; i++)
            memcpy(rows + i * tall->nb[2], (char *)mask->data + i * mask->nb[2], mask->nb[2]);
        return tall;
    }
#endif
    (void)g;
    return mask;
}

void xl_flash_attn_ext(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor *q = g.inputs[0], *k = g.inputs[1], *v = g.inputs[2], *result = NULL;
    tensor *mask = padded(&g, input_named(&g, "mask"));
    tensor *rows = input_named(&g, "key rows"), *sinks = input_named(&g, "sinks");
    float scale = xl_real(call, 0), max_bias = xl_real(call, 1), cap = xl_real(call, 2);
    xl_declare_arithmetic(call, k->type);
    if (!rows)
        result = ggml_flash_attn_ext(g.context, q, k, v, mask, scale, max_bias, cap);
#ifdef HAS_ATTENTION_KEY_ROWS
    else
        result = ggml_flash_attn_ext_rows(g.context, q, k, v, mask, rows, scale, max_bias, cap);
#endif
#ifdef HAS_ATTENTION_SINKS
    if (result)
        ggml_flash_attn_ext_add_sinks(result, sinks);
#else
    if (sinks)
        result = NULL;
#endif
    xl_finish_graph(&g, result);
}
