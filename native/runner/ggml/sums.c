// A convolution's parameters are its strides, then its paddings, then its dilations.
#include "operations.h"

#ifdef HAS_ggml_conv_2d_direct
void xl_conv_2d(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_conv_2d_direct(g.context, g.inputs[0], g.inputs[1],
                                            xl_integer(call, 0), xl_integer(call, 1),
                                            xl_integer(call, 2), xl_integer(call, 3),
                                            xl_integer(call, 4), xl_integer(call, 5)));
}
#endif

#ifdef HAS_ggml_conv_2d_dw_direct
void xl_conv_2d_dw(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_conv_2d_dw_direct(g.context, g.inputs[0], g.inputs[1],
                                               xl_integer(call, 0), xl_integer(call, 1),
                                               xl_integer(call, 2), xl_integer(call, 3),
                                               xl_integer(call, 4), xl_integer(call, 5)));
}
#endif

#ifdef HAS_ggml_conv_3d_direct
// The last parameter counts the input channels.
void xl_conv_3d(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor *kernel = g.inputs[0], *image = g.inputs[1];
    int channels = xl_integer(call, 9);
    xl_finish_graph(
        &g, ggml_conv_3d_direct(g.context, kernel, image, xl_integer(call, 0), xl_integer(call, 1),
                                xl_integer(call, 2), xl_integer(call, 3), xl_integer(call, 4),
                                xl_integer(call, 5), xl_integer(call, 6), xl_integer(call, 7),
                                xl_integer(call, 8), channels, (int)image->ne[3] / channels,
                                (int)kernel->ne[3] / channels));
}
#endif

void xl_conv_transpose_1d(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(
        &g, ggml_conv_transpose_1d(g.context, g.inputs[0], g.inputs[1], xl_integer(call, 0), 0, 1));
}

void xl_conv_transpose_2d(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(
        &g, ggml_conv_transpose_2d_p0(g.context, g.inputs[0], g.inputs[1], xl_integer(call, 0)));
}

void xl_out_prod(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(&g, ggml_out_prod(g.context, g.inputs[0], g.inputs[1]));
}

#ifdef HAS_GGML_HINT_SRC0_IS_HADAMARD
void xl_mul_mat_hadamard(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    tensor *result = ggml_mul_mat(g.context, g.inputs[0], g.inputs[1]);
    ggml_mul_mat_set_hint(result, GGML_HINT_SRC0_IS_HADAMARD);
    xl_finish_graph(&g, result);
}
#endif

#ifdef HAS_ggml_lightning_indexer
void xl_lightning_indexer(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    xl_finish_graph(
        &g, ggml_lightning_indexer(g.context, g.inputs[0], g.inputs[1], g.inputs[2], g.inputs[3]));
}
#endif
