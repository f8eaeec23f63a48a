#include "adapter.h"

typedef struct ggml_tensor tensor;

enum { GRAPH_NODES = 16, WORK_ALIGNMENT = 64 };

#ifndef HAS_ggml_scale_bias
#define ggml_scale_bias(context, x, scale, bias)                                                   \
    ((bias) == 0 ? ggml_scale(context, x, scale) : NULL)
#endif
#ifndef HAS_ggml_swiglu_split
#define ggml_swiglu_split(context, gate, up) NULL
#endif
#ifdef HAS_use_ref
#define USE_REFERENCE_PATH(plan, wanted) ((plan).use_ref = (wanted))
#else
#define USE_REFERENCE_PATH(plan, wanted) ((void)(wanted))
#endif

// ggml computes straight on the guarded buffer. Its rows are dealt into `planes` equal matrices.
static tensor *view_of(struct ggml_context *context, const xl_tensor *source, int64_t planes) {
    tensor *view = ggml_new_tensor_3d(context, xl_ggml_type(source), source->spec.row_elements,
                                      source->spec.rows / planes, planes);
    view->data = xl_row(source, 0);
    view->nb[1] = source->spec.stride;
    view->nb[2] = view->nb[1] * (size_t)view->ne[1];
    view->nb[3] = view->nb[2] * (size_t)view->ne[2];
    return view;
}

static bool op_is(const xl_call *call, const char *op) {
    return !strcmp(call->request.op, op);
}

// A third input holds the experts of each token, and the first parameter counts the experts.
static tensor *product(xl_call *call, struct ggml_context *context) {
    bool routed = call->input_count == 3;
    int64_t experts = routed ? (int64_t)call->request.parameters[0] : 1;
    tensor *weights = view_of(context, call->inputs[0], experts);
    tensor *activations =
        view_of(context, call->inputs[1], routed ? call->inputs[2]->spec.rows : 1);
    xl_declare_arithmetic(call, weights->type);
    if (op_is(call, "mul_mat_repack") || xl_path_is(call, "repacked")) {
        if (!xl_repack(call, weights)) {
            xl_decline(call, XL_UNSUPPORTED, "ggml does not repack this type and shape here");
            return NULL;
        }
    } else if (!xl_path_is(call, "tiled") && !xl_path_is(call, "llamafile")) {
        call->response->entry = xl_unwrapped(ggml_get_type_traits_cpu(weights->type)->vec_dot);
    }
    if (routed)
        return ggml_mul_mat_id(context, weights, activations, view_of(context, call->inputs[2], 1));
    return ggml_mul_mat(context, weights, activations);
}

static tensor *build(xl_call *call, struct ggml_context *context) {
    if (!strncmp(call->request.op, "mul_mat", strlen("mul_mat")))
        return product(call, context);
    float first = (float)call->request.parameters[0], second = (float)call->request.parameters[1];
    tensor *x = view_of(context, call->inputs[0], 1);
    tensor *y = call->input_count > 1 ? view_of(context, call->inputs[1], 1) : NULL;
    if (xl_path_is(call, "in-place"))
        x->data = memcpy(xl_row(call->output, 0), x->data, call->output->buffer.size);
    if (op_is(call, "get_rows"))
        return ggml_get_rows(context, x, y);
    if (op_is(call, "cpy"))
        return ggml_cpy(context, x, view_of(context, call->output, 1));
    if (op_is(call, "add"))
        return ggml_add(context, x, y);
    if (op_is(call, "mul"))
        return ggml_mul(context, x, y);
    if (op_is(call, "scale"))
        return ggml_scale_bias(context, x, first, second);
    if (op_is(call, "norm"))
        return ggml_norm(context, x, first);
    if (op_is(call, "rms_norm"))
        return ggml_rms_norm(context, x, first);
    if (op_is(call, "soft_max"))
        return ggml_soft_max_ext(context, x, y, first, 0);
    if (op_is(call, "silu"))
        return ggml_silu(context, x);
    if (op_is(call, "gelu"))
        return ggml_gelu(context, x);
    return ggml_swiglu_split(context, x, y);
}

static void compute(xl_call *call, struct ggml_context *context, tensor *result) {
    result->data = xl_row(call->output, 0);
    struct ggml_cgraph *graph = ggml_new_graph_custom(context, GRAPH_NODES, false);
    ggml_build_forward_expand(graph, result);

    // The pool is started outside the measured part, as a program that runs many graphs would.
    int threads = (int)call->request.threads;
    struct ggml_threadpool_params settings = ggml_threadpool_params_default(threads);
    settings.poll = 0;
    struct ggml_threadpool *pool = ggml_threadpool_new(&settings);
    struct ggml_cplan plan = ggml_graph_plan(graph, threads, pool);
    plan.work_data = xl_scratch(call, "work buffer", plan.work_size, WORK_ALIGNMENT, NULL);
    USE_REFERENCE_PATH(plan, xl_path_is(call, "plain"));
    XL_MEASURED(call)
        if (ggml_graph_compute(graph, &plan) != GGML_STATUS_SUCCESS)
            xl_decline(call, XL_REFUSED, "ggml_graph_compute failed");
    ggml_threadpool_free(pool);
}

void xl_graph_operation(xl_call *call) {
    size_t size =
        GRAPH_NODES * ggml_tensor_overhead() + ggml_graph_overhead_custom(GRAPH_NODES, false);
    struct ggml_context *context = ggml_init((struct ggml_init_params){size, NULL, true});
    tensor *result = build(call, context);
    if (result)
        compute(call, context, result);
    else if (call->response->status == XL_DONE)
        xl_decline(call, XL_UNSUPPORTED, "this tree is older than the operation");
    ggml_free(context);
}
