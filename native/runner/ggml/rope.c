// The inputs are the heads, their positions and the factors of the frequencies.
#include "operations.h"

enum {
    DIMENSIONS,
    MODE,
    CONTEXT,
    BASE,
    SCALE,
    EXTRAPOLATION,
    MAGNITUDE,
    FAST,
    SLOW,
    OFFSET,
    SECTIONS
};

static tensor *rotate(const xl_graph *g, __typeof__(ggml_rope_ext) rope) {
    const xl_call *call = g->call;
    return rope(g->context, g->inputs[0], g->inputs[1], g->inputs[2], xl_integer(call, DIMENSIONS),
                xl_integer(call, MODE), xl_integer(call, CONTEXT), xl_real(call, BASE),
                xl_real(call, SCALE), xl_real(call, EXTRAPOLATION), xl_real(call, MAGNITUDE),
                xl_real(call, FAST), xl_real(call, SLOW));
}

#ifdef HAS_ggml_rope_multi
static tensor *rotate_sections(const xl_graph *g, __typeof__(ggml_rope_multi) rope) {
    const xl_call *call = g->call;
    int sections[4];
    for (int i = 0; i < 4; i++)
        sections[i] = xl_integer(call, SECTIONS + i);
    return rope(g->context, g->inputs[0], g->inputs[1], g->inputs[2], xl_integer(call, DIMENSIONS),
                sections, xl_integer(call, MODE), xl_integer(call, CONTEXT), xl_real(call, BASE),
                xl_real(call, SCALE), xl_real(call, EXTRAPOLATION), xl_real(call, MAGNITUDE),
                xl_real(call, FAST), xl_real(call, SLOW));
}
#else
#define rotate_sections(g, rope) NULL
#endif

static void finish_rope(xl_graph *g, tensor *result) {
#ifdef HAS_ggml_rope_set_offset
    if (xl_integer(g->call, OFFSET))
        ggml_rope_set_offset(result, xl_integer(g->call, OFFSET));
#endif
    xl_finish_graph(g, result);
}

void xl_rope(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    finish_rope(&g, xl_integer(call, SECTIONS) ? rotate_sections(&g, ggml_rope_multi)
                                               : rotate(&g, ggml_rope_ext));
}

#ifdef HAS_ggml_rope_multi_back
void xl_rope_back(xl_call *call) {
    xl_graph g = xl_begin_graph(call);
    finish_rope(&g, xl_integer(call, SECTIONS) ? rotate_sections(&g, ggml_rope_multi_back)
                                               : rotate(&g, ggml_rope_ext_back));
}
#endif
