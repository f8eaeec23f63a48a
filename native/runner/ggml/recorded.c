// The first input is a graph as text, with a line for each tensor. ops/graphs/calls.py writes it.
#include "adapter.h"

#include <fenv.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MAX_NODES = 256, SHORTEST_LINE = 40, PAGE_BYTES = 1 << 16 };

typedef struct {
    tensor *tensor;
    int input, output; // of the call: what it holds at first, and where it ends up; or -1
    char *mapping;     // of a tensor with a huge stride
    size_t mapping_bytes;
} node;

static int64_t next_number(char **text) {
    return strtoll(*text, text, 10);
}

static const char *next_word(char **text) {
    char *word = *text + strspn(*text, " \n");
    *text = word + strcspn(word, " \n");
    *(*text)++ = 0;
    return word;
}

#define FIND(number, name, name_of, count)                                                         \
    for (number = 0; number < (count) && strcmp(name_of(number), name);)                           \
    number++

// False if the tree has no such operation.
static bool set_operation(tensor *one, const char *op, const char *member) {
    int number;
    FIND(number, op, ggml_op_name, GGML_OP_COUNT);
    one->op = number;
    if (one->op == GGML_OP_UNARY) {
        FIND(number, member, ggml_unary_op_name, GGML_UNARY_OP_COUNT);
        return (one->op_params[0] = number) < GGML_UNARY_OP_COUNT;
    }
#ifdef HAS_ggml_glu_split
    if (one->op == GGML_OP_GLU) {
        FIND(number, member, ggml_glu_op_name, GGML_GLU_OP_COUNT);
        return (one->op_params[0] = number) < GGML_GLU_OP_COUNT;
    }
#endif
    return one->op < GGML_OP_COUNT && !strcmp(op, member);
}

// Only the pages that hold its data exist. An offset that 32 bits have cut short meets none.
static bool spread_out(node *one, const xl_buffer *packed, int dimension) {
    const uint64_t margin = 1ull << 32;
    tensor *wide = one->tensor;
    one->mapping_bytes = (size_t)(ggml_nbytes(wide) + 2 * margin);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *mapping =
        sizeof(size_t) < 8 ? MAP_FAILED : mmap(0, one->mapping_bytes, PROT_NONE, flags, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    wide->data = (one->mapping = mapping) + (size_t)margin;
    size_t count = 1;
    for (int i = dimension; i < GGML_MAX_DIMS; i++)
        count *= (size_t)wide->ne[i];
    for (size_t i = 0, size = packed->size / count; i < count; i++) {
        char *part = (char *)wide->data + i * wide->nb[dimension];
        size_t before = (uintptr_t)part % PAGE_BYTES; // and QEMU makes some loads wider
        mprotect(part - before, before + size + PAGE_BYTES, PROT_READ | PROT_WRITE);
        memcpy(part, packed->data + i * size, size);
    }
    return true;
}

static bool is_converted(const xl_call *call, const node *one) {
    return one->output >= 0 && xl_ggml_type(call->outputs[one->output]) != one->tensor->type;
}

static void give_memory(xl_call *call, const node *one, bool is_written) {
    tensor *owner = one->tensor;
    size_t size = ggml_nbytes(owner), alignment = ggml_type_size(owner->type) % 4 ? 2 : 4;
    if (!is_written)
        owner->data = call->inputs[one->input]->buffer.data;
    else if (one->output >= 0 && !is_converted(call, one))
        owner->data = call->outputs[one->output]->buffer.data;
    else
        owner->data = xl_scratch(call, one->output < 0 ? "result of a step" : "result", size,
                                 alignment, NULL);
    if (is_written && one->input >= 0)
        memcpy(owner->data, call->inputs[one->input]->buffer.data, size);
}

static int compare_indices(const void *a, const void *b) {
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

static void sort_rows(tensor *rows, const tensor *given, int thread, int threads, void *data) {
    (void)given, (void)threads, (void)data;
    for (int64_t row = 0; !thread && row < ggml_nrows(rows); row++)
        qsort((char *)rows->data + (size_t)row * rows->nb[1], (size_t)rows->ne[0], sizeof(int32_t),
              compare_indices);
}

// Returns why the tree cannot have it, or NULL.
static const char *read_node(xl_call *call, struct ggml_context *context, node *nodes, int number,
                             char **text) {
    const char *op = next_word(text), *member = next_word(text);
    enum ggml_type type = xl_type_named(next_word(text));
    int64_t shape[GGML_MAX_DIMS];
    for (int i = 0; i < GGML_MAX_DIMS; i++)
        shape[i] = next_number(text);
    node *own = nodes + number;
    *own = (node){0};
    if (type == GGML_TYPE_COUNT)
        return "this tree is older than the type";
    tensor *one = own->tensor = ggml_new_tensor(context, type, GGML_MAX_DIMS, shape);
    for (int i = 0; i < GGML_MAX_DIMS; i++)
        one->nb[i] = (size_t)next_number(text);
    for (int i = 0, count = (int)next_number(text); i < count; i++) {
        int source = (int)next_number(text);
        if (i < GGML_MAX_SRC && source >= 0)
            one->src[i] = nodes[source].tensor;
    }
    for (size_t i = 0, count = (size_t)next_number(text); i < count; i++)
        one->op_params[i % (GGML_MAX_OP_PARAMS / 4)] = (int32_t)next_number(text);
    if (!set_operation(one, op, member))
        return "this tree is older than the operation";
    if (next_number(text))
        ggml_set_output(one);

    const char *place = next_word(text);
    own->input = (int)next_number(text);
    own->output = (int)next_number(text);
    int other = (int)next_number(text);
    one->view_offs = (size_t)next_number(text);
    if (!strcmp(place, "view") || !strcmp(place, "over")) { // the allocator's reuse makes no view
        one->data = (char *)nodes[other].tensor->data + one->view_offs;
        one->view_src = *place == 'v' ? nodes[other].tensor : NULL;
    } else if (strcmp(place, "spread"))
        give_memory(call, own, !strcmp(place, "written"));
    else if (!spread_out(own, &call->inputs[own->input]->buffer, other))
        return "this CPU has too few addresses for such a stride";
    ggml_backend_dev_t cpu = ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0);
    if (!ggml_backend_dev_supports_op(cpu, one))
        return "the CPU backend does not support it";
    if (!strcmp(op, "TOP_K")) // ggml promises no order of its indices
        own->tensor = ggml_map_custom1_inplace(context, one, sort_rows, 1, NULL);
    return NULL;
}

static void convert_result(const tensor *result, const xl_buffer *output) {
    float *values = (float *)output->data;
    int64_t count = (int64_t)(output->size / sizeof *values);
    if (result->type != GGML_TYPE_I32 && result->type != GGML_TYPE_I64)
        ggml_get_type_traits(result->type)->to_float(result->data, values, count);
    for (int64_t i = 0; i < count && result->type == GGML_TYPE_I32; i++)
        values[i] = (float)((const int32_t *)result->data)[i];
    for (int64_t i = 0; i < count && result->type == GGML_TYPE_I64; i++)
        values[i] = (float)((const int64_t *)result->data)[i];
}

static void compute(xl_call *call, struct ggml_cgraph *graph) {
#ifndef XL_REPRO
    uint32_t options = call->request.options;
    fesetround(options & XL_UPWARD     ? FE_UPWARD
               : options & XL_DOWNWARD ? FE_DOWNWARD
                                       : FE_TONEAREST);
#endif
    xl_compute(call, graph);
    fesetround(FE_TONEAREST);
}

void xl_recorded_graph(xl_call *call) {
    static node nodes[MAX_NODES];
    const xl_buffer *given = &call->inputs[0]->buffer;
    size_t most = 2 * (given->size / SHORTEST_LINE + 1);
    size_t size = most * ggml_tensor_overhead() + ggml_graph_overhead_custom(most, false);
    struct ggml_context *context = ggml_init((struct ggml_init_params){size, NULL, true});
    struct ggml_cgraph *graph = ggml_new_graph_custom(context, most, false);
    char *copy = strndup((const char *)given->data, given->size), *text = copy;
    const char *obstacle = NULL;
    int count = 0;
    while (!obstacle && count < MAX_NODES && text[strspn(text, " \n")])
        obstacle = read_node(call, context, nodes, count++, &text);
    for (int i = 0; i < count && !obstacle; i++) {
        if (xl_path_is(call, "plain")) // no step that is an output is fused with the next
            ggml_set_output(nodes[i].tensor);
        ggml_build_forward_expand(graph, nodes[i].tensor);
    }
    if (obstacle)
        xl_decline(call, XL_UNSUPPORTED, obstacle);
    else
        compute(call, graph);
    for (const node *one = nodes; one < nodes + count; one++) {
        if (!obstacle && is_converted(call, one))
            convert_result(one->tensor, &call->outputs[one->output]->buffer);
        if (one->mapping)
            munmap(one->mapping, one->mapping_bytes);
    }
    free(copy);
    ggml_free(context);
}
