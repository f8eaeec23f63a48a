#include "operations.h"

void xl_cpy(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_cpy(g.context, g.inputs[0], xl_view(&g, call->output)));
}

void xl_cont(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_cont(g.context, g.inputs[0]));
}

void xl_dup(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_dup(g.context, g.inputs[0]));
}

void xl_get_rows(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_get_rows(g.context, g.inputs[0], g.inputs[1]));
}

void xl_get_rows_back(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(
        &g, ggml_get_rows_back(g.context, g.inputs[0], g.inputs[1], xl_view(&g, call->output)));
}

#ifdef HAS_ggml_set_rows
// The output starts as a copy of the table.
void xl_set_rows(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor *table = g.inputs[0];
    table->data = xl_copy_into(call->output, table->data);
    xl_finish_graph(&g, ggml_set_rows(g.context, table, g.inputs[1], g.inputs[2]));
}
#endif

#ifdef HAS_ggml_add_id
void xl_add_id(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_add_id(g.context, g.inputs[0], g.inputs[1], g.inputs[2]));
}
#endif

// The parameters are the column and the row at which the second input is added.
void xl_acc(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor *whole = g.inputs[0];
    const size_t *nb = whole->nb;
    size_t offset = (size_t)xl_integer(call, 0) * nb[0] + (size_t)xl_integer(call, 1) * nb[1];
    xl_finish_graph(&g, (xl_path_is(call, "in-place") ? ggml_acc_inplace : ggml_acc)(
                            g.context, whole, g.inputs[1], nb[1], nb[2], nb[3], offset));
}
