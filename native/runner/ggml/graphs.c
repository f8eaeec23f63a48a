#include "adapter.h"

enum { GRAPH_NODES = 16, GRAPH_TENSORS = GRAPH_NODES + XL_MAX_TENSORS, WORK_ALIGNMENT = 64 };

#ifdef HAS_use_ref
#define USE_REFERENCE_PATH(plan, wanted) ((plan).use_ref = (wanted))
#else
#define USE_REFERENCE_PATH(plan, wanted) ((void)(wanted))
#endif

float xl_real(const xl_call *call, int index) {
    return (float)call->request.parameters[index];
}

int xl_integer(const xl_call *call, int index) {
    return (int)call->request.parameters[index];
}

static void point_at(tensor *view, const xl_tensor *source) {
    view->data = source->buffer.data;
    for (int i = source->spec.strides[0] ? 0 : 1; i < XL_DIMENSIONS; i++)
        view->nb[i] = source->spec.strides[i];
}

tensor *xl_view(const xl_graph *graph, const xl_tensor *source) {
    const uint32_t *shape = source->spec.shape;
    tensor *view = ggml_new_tensor_4d(graph->context, xl_ggml_type(source), shape[0], shape[1],
                                      shape[2], shape[3]);
    point_at(view, source);
    return view;
}

xl_graph xl_begin_graph(xl_call *call) {
    size_t size =
        GRAPH_TENSORS * ggml_tensor_overhead() + ggml_graph_overhead_custom(GRAPH_NODES, false);
    xl_graph graph = {.call = call,
                      .context = ggml_init((struct ggml_init_params){size, NULL, true})};
    for (uint32_t i = 0; i < call->input_count; i++)
        graph.inputs[i] = xl_view(&graph, call->inputs[i]);
    if (xl_path_is(call, "in-place"))
        graph.inputs[0]->data = xl_copy_into(call->output, graph.inputs[0]->data);
    return graph;
}

tensor *xl_in_scratch(const xl_graph *graph, tensor *step) {
    size_t alignment = ggml_element_size(step);
    step->data = xl_scratch(graph->call, "first result", ggml_nbytes(step), alignment, NULL);
    return step;
}

// A packed output may count its rows in other dimensions than the result does.
static bool place_result(tensor *result, const xl_tensor *output) {
    result->data = output->buffer.data;
    for (int i = 0; i < XL_DIMENSIONS; i++)
        if (result->ne[i] != output->spec.shape[i])
            return xl_is_packed(&output->spec);
    point_at(result, output);
    return true;
}

void xl_compute(xl_call *call, struct ggml_cgraph *graph) {
    // The pool is started outside the measured part, as a program that runs many graphs would.
    int threads = (int)call->request.threads;
    struct ggml_threadpool_params settings = ggml_threadpool_params_default(threads);
    settings.poll = 0;
#ifndef XL_REPRO
    if (xl_begin_turns(&call->request)) { // a thread that sleeps could not pass its turn on
        settings = ggml_threadpool_params_default(ggml_graph_plan(graph, threads, NULL).n_threads);
        settings.poll = 100;
    }
    xl_lends_threads = true;
#endif
    struct ggml_threadpool *pool = ggml_threadpool_new(&settings);
    struct ggml_cplan plan = ggml_graph_plan(graph, threads, pool);
    plan.work_data = xl_scratch(call, XL_WORK_BUFFER, plan.work_size, WORK_ALIGNMENT, NULL);
    USE_REFERENCE_PATH(plan, xl_path_is(call, "plain"));
#ifndef XL_REPRO
    xl_lends_threads = false;
    xl_watch_writers(plan.work_data, plan.work_size);
#endif
    XL_MEASURED(call)
        if (ggml_graph_compute(graph, &plan) != GGML_STATUS_SUCCESS)
            xl_decline(call, XL_REFUSED, "ggml_graph_compute failed");
#ifndef XL_REPRO
    if (xl_has_shared_work())
        xl_decline(call, XL_SHARED_WORK, NULL);
    xl_end_turns();
#endif
    ggml_threadpool_free(pool);
}

static void compute(xl_call *call, struct ggml_context *context, tensor *result) {
    struct ggml_cgraph *graph = ggml_new_graph_custom(context, GRAPH_NODES, false);
    ggml_build_forward_expand(graph, result);
    xl_compute(call, graph);
}

// A result may hold several outputs, one after the other.
static void compute_several(xl_graph *graph, tensor *result) {
    xl_call *call = graph->call;
    char *next = result->data =
        xl_scratch(call, "result", ggml_nbytes(result), sizeof(float), NULL);
    compute(call, graph->context, result);
    for (uint32_t i = 0; i < call->output_count; i++) {
        const xl_buffer *output = &call->outputs[i]->buffer;
        memcpy(output->data, next, output->size);
        next += output->size;
    }
}

void xl_finish_graph(xl_graph *graph, tensor *result) {
    xl_call *call = graph->call;
    if (result && result->type != xl_ggml_type(call->output))
        result = ggml_cast(graph->context, xl_in_scratch(graph, result), GGML_TYPE_F32);
    if (result && call->output_count > 1)
        compute_several(graph, result);
    else if (result && place_result(result, call->output))
        compute(call, graph->context, result);
    else if (result)
        xl_decline(call, XL_UNKNOWN, "the output has strides, and not the shape of the result");
    else if (call->response->status == XL_DONE)
        xl_decline(call, XL_UNSUPPORTED, "this tree is older than the operation");
    ggml_free(graph->context);
}
