// All that the recorder needs to know of the inside of test-backend-ops.cpp.
#define main unused_main
#include "test-backend-ops.cpp"
#undef main

extern "C" {
#include "tests.h"
}

static const auto &xl_tests() {
    static const auto tests = make_test_cases_eval();
    return tests;
}

size_t xl_test_count() {
    return xl_tests().size();
}

// Later trees have a second context, for weights.
template <typename Test>
static auto xl_build(Test &one, ggml_context *context, int)
    -> decltype(one.build_graph(context, context)) {
    return one.build_graph(context, context);
}

template <typename Test> static ggml_tensor *xl_build(Test &one, ggml_context *context, long) {
    return one.build_graph(context);
}

ggml_tensor *xl_build_test(size_t test, ggml_context *context, ggml_cgraph *graph) {
    test_case &one = *xl_tests()[test];
    one.mode = MODE_TEST;
    one.sentinels.clear();
    one.gf = graph;
    return xl_build(one, context, 0);
}

void xl_fill_test(size_t test, ggml_context *context) {
    xl_tests()[test]->initialize_tensors(context);
}

template <typename Graph>
static auto xl_expand(ggml_context *context, Graph graph, int)
    -> decltype(ggml_build_backward_expand(context, graph, nullptr)) {
    ggml_build_backward_expand(context, graph, nullptr);
}

template <typename Graph> static void xl_expand(ggml_context *, Graph, long) {}

void xl_add_gradients(ggml_context *context, ggml_cgraph *graph) {
    xl_expand(context, graph, 0);
}

const char *xl_test_name(size_t test, ggml_tensor *result) {
    static std::string name;
    return (name = xl_tests()[test]->op_desc(result)).c_str();
}

const char *xl_test_settings(size_t test) {
    static std::string settings;
    return (settings = xl_tests()[test]->vars()).c_str();
}
