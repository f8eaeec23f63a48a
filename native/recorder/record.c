// Prints a line of JSON for each test: its graph, as ops/graphs/graph.py describes it. With the
// argument "contents", it reads numbers of tests, and prints what their inputs hold instead.
#define _GNU_SOURCE
#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "tests.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct ggml_tensor tensor;

enum { MAX_TENSORS = 1024, GAP_BLOCKS = 64, LARGEST_INDEX = 1 << 24, FEW_VALUES = 4 };

enum { MOST_SECONDS = 300 };

// The numbers past the last test stand for the same tests with other floats.
static const enum ggml_type float_types[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16};
enum { FLOAT_TYPES = 3, SMALL_BYTES = 1 << 16 };

// One run of a test's code.
static struct {
    struct ggml_context *context;
    tensor *result, *made[MAX_TENSORS], *listed[MAX_TENSORS];
    int made_count, listed_count;
    int widened, widened_dimension; // which of the tensors that it makes gets a gap
    enum ggml_type floats;          // what it gets when it asks for f32
} built;

// ---- What the tests call ----

static jmp_buf on_abort;
static pthread_t main_thread;

void __wrap_abort(void) {
    if (pthread_equal(pthread_self(), main_thread))
        longjmp(on_abort, 1);
    _exit(1);
}

static void on_signal(int signal) {
    __wrap_abort();
}

unsigned __wrap__ZNSt13random_device9_M_getvalEv(void) { // std::random_device
    static atomic_uint calls;
    return ++calls * 2654435761u;
}

__typeof__(ggml_quantize_chunk) __real_ggml_quantize_chunk;

// The host makes its own blocks.
size_t __wrap_ggml_quantize_chunk(enum ggml_type type, const float *source, void *blocks,
                                  int64_t start, int64_t rows, int64_t length,
                                  const float *weights) {
    return ggml_blck_size(type) > 1
               ? 0
               : __real_ggml_quantize_chunk(type, source, blocks, start, rows, length, weights);
}

static void set_strides(tensor *one, int gapped) {
    for (int i = 1; i < GGML_MAX_DIMS; i++)
        one->nb[i] =
            (i == 1 ? ggml_row_size(one->type, one->ne[0]) : one->nb[i - 1] * one->ne[i - 1]) +
            (i == gapped) * GAP_BLOCKS * one->nb[0];
}

tensor *__real_ggml_new_tensor(struct ggml_context *, enum ggml_type, int, const int64_t *);

tensor *__wrap_ggml_new_tensor(struct ggml_context *context, enum ggml_type type, int dimensions,
                               const int64_t *shape) {
    type = type == GGML_TYPE_F32 ? built.floats : type;
    tensor *made = __real_ggml_new_tensor(context, type, dimensions, shape);
    if (built.made_count == built.widened)
        set_strides(made, built.widened_dimension);
    if (built.made_count < MAX_TENSORS)
        built.made[built.made_count++] = made;
    return made;
}

#define NEW_TENSOR(count, ...)                                                                     \
    __wrap_ggml_new_tensor(context, type, count, (int64_t[]){__VA_ARGS__})

tensor *__wrap_ggml_new_tensor_1d(struct ggml_context *context, enum ggml_type type, int64_t a) {
    return NEW_TENSOR(1, a);
}

tensor *__wrap_ggml_new_tensor_2d(struct ggml_context *context, enum ggml_type type, int64_t a,
                                  int64_t b) {
    return NEW_TENSOR(2, a, b);
}

tensor *__wrap_ggml_new_tensor_3d(struct ggml_context *context, enum ggml_type type, int64_t a,
                                  int64_t b, int64_t c) {
    return NEW_TENSOR(3, a, b, c);
}

tensor *__wrap_ggml_new_tensor_4d(struct ggml_context *context, enum ggml_type type, int64_t a,
                                  int64_t b, int64_t c, int64_t d) {
    return NEW_TENSOR(4, a, b, c, d);
}

static bool is_float(const tensor *one) {
    return one->type == GGML_TYPE_F32 || one->type == GGML_TYPE_F16 || one->type == GGML_TYPE_BF16;
}

static bool is_index(const tensor *one) {
    return one->type == GGML_TYPE_I32 || one->type == GGML_TYPE_I64;
}

// While a test fills its tensors, it sees only those whose values are recorded.
static bool is_filling;

tensor *__real_ggml_get_first_tensor(const struct ggml_context *);
tensor *__real_ggml_get_next_tensor(const struct ggml_context *, tensor *);

static tensor *first_to_fill(const struct ggml_context *context, tensor *one) {
    for (; one && is_filling; one = __real_ggml_get_next_tensor(context, one)) {
        const tensor *owner = one->view_src ? one->view_src : one;
        bool is_sentinel = !strncmp(one->name, "sent_", 5);
        if (owner->op == GGML_OP_NONE && (is_float(owner) || is_index(owner)) && !is_sentinel)
            break;
    }
    return one;
}

tensor *__wrap_ggml_get_first_tensor(const struct ggml_context *context) {
    return first_to_fill(context, __real_ggml_get_first_tensor(context));
}

tensor *__wrap_ggml_get_next_tensor(const struct ggml_context *context, tensor *one) {
    return first_to_fill(context, __real_ggml_get_next_tensor(context, one));
}

// ---- The graph ----

static int place_among(tensor *const *tensors, int count, const tensor *one) {
    for (int i = 0; i < count; i++)
        if (tensors[i] == one)
            return i;
    return -1;
}

static int number_of(const tensor *one) {
    return place_among(built.listed, built.listed_count, one);
}

static void list(tensor *one) {
    if (!one || number_of(one) >= 0)
        return;
    for (int i = 0; i < GGML_MAX_SRC; i++)
        list(one->src[i] == one ? NULL : one->src[i]); // a cast is its own destination
    list(one->view_src);
    if (built.listed_count == MAX_TENSORS)
        abort();
    built.listed[built.listed_count++] = one;
}

// False if the test, or ggml, aborts.
static bool build(size_t test, int widened, int dimension) {
    static _Alignas(64) char memory[1 << 22];
    built.floats = float_types[test / xl_test_count()];
    test %= xl_test_count();
    ggml_free(built.context);
    built.context = ggml_init((struct ggml_init_params){sizeof memory, memory, true});
    built.made_count = built.listed_count = 0;
    built.widened = widened;
    built.widened_dimension = dimension;
    srand(1);
    if (setjmp(on_abort))
        return false;
    struct ggml_cgraph *graph = ggml_new_graph_custom(built.context, MAX_TENSORS, false);
    built.result = xl_build_test(test, built.context, graph);
    ggml_build_forward_expand(graph, built.result);
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++)
        list(ggml_graph_node(graph, i));
    return true;
}

static void print_numbers(FILE *to, const char *key, const int64_t *numbers, int count) {
    fprintf(to, ",\"%s\":[", key);
    for (int i = 0; i < count; i++)
        fprintf(to, "%s%" PRId64, i ? "," : "", numbers[i]);
    fputc(']', to);
}

static void print_node(FILE *to, const tensor *one) {
    enum { WORDS = GGML_MAX_OP_PARAMS / sizeof(int32_t) };
    int64_t numbers[WORDS + GGML_MAX_SRC];
    bool is_of_family = strcmp(ggml_op_desc(one), ggml_op_name(one->op));
    fprintf(to, "{\"op\":\"%s\",\"family\":\"%s\",\"type\":\"%s\",\"view_of\":%d,\"offset\":%zu",
            ggml_op_desc(one), is_of_family ? ggml_op_name(one->op) : "", ggml_type_name(one->type),
            number_of(one->view_src), one->view_offs);
    print_numbers(to, "shape", one->ne, GGML_MAX_DIMS);
    for (int i = 0; i < GGML_MAX_DIMS; i++)
        numbers[i] = (int64_t)one->nb[i];
    print_numbers(to, "strides", numbers, GGML_MAX_DIMS);
    int count = 0;
    for (int i = 0; i < GGML_MAX_SRC; i++)
        count = (numbers[i] = number_of(one->src[i])) >= 0 ? i + 1 : count;
    print_numbers(to, "sources", numbers, count);
    count = 0;
    for (int i = 0; i < WORDS; i++) // the number of a family's member differs between trees
        count = (numbers[i] = is_of_family && !i ? 0 : one->op_params[i]) ? i + 1 : count;
    print_numbers(to, "parameters", numbers, count);
    fprintf(to, ",\"is_output\":%s}", one->flags & GGML_TENSOR_FLAG_OUTPUT ? "true" : "false");
}

static char *nodes_as_text(void) {
    char *text;
    size_t size;
    FILE *to = open_memstream(&text, &size);
    for (int i = 0; i < built.listed_count; i++) {
        fputs(i ? "," : "", to);
        print_node(to, built.listed[i]);
    }
    fclose(to);
    return text;
}

// ---- The inputs ----

static double element(const tensor *one, int64_t at) {
    switch (one->type) {
    case GGML_TYPE_F16:
        return ggml_fp16_to_fp32(((ggml_fp16_t *)one->data)[at]);
    case GGML_TYPE_BF16:
        return ggml_bf16_to_fp32(((ggml_bf16_t *)one->data)[at]);
    case GGML_TYPE_I32:
        return ((int32_t *)one->data)[at];
    case GGML_TYPE_I64:
        return (double)((int64_t *)one->data)[at];
    default:
        return ((float *)one->data)[at];
    }
}

// As a matrix of signs has.
static bool has_few_values(const tensor *one) {
    double seen[FEW_VALUES];
    int count = 0;
    for (int64_t at = 0, all = ggml_nelements(one); at < all; at++) {
        int i = 0;
        while (i < count && seen[i] != element(one, at))
            i++;
        if (i == FEW_VALUES)
            return false;
        seen[i] = element(one, at);
        count += i == count;
    }
    return ggml_nelements(one) > 2 * FEW_VALUES;
}

// The host draws new values, except for those that make a structure, such as a mask's.
static void print_content(const tensor *one) {
    int64_t count = ggml_nelements(one);
    double low = INFINITY, high = -INFINITY;
    bool is_whole = true, keeps_all = is_index(one) || has_few_values(one);
    for (int64_t at = 0; at < count && is_index(one); at++)
        keeps_all &= fabs(element(one, at)) < LARGEST_INDEX;
    printf("{\"kept\":[");
    for (int64_t at = 0, runs = 0, start; (start = at) < count;) {
        double value = element(one, at++);
        if (keeps_all || value == 0 || !isfinite(value)) {
            while (at < count && element(one, at) == value)
                at++;
            printf("%s[%" PRId64 ",%" PRId64 ",\"%.9g\"]", runs++ ? "," : "", start, at, value);
            continue;
        }
        is_whole &= value == floor(value);
        low = fmin(low, value);
        high = fmax(high, value);
    }
    printf("],\"low\":%.9g,\"high\":%.9g,\"is_whole\":%s}", low > high ? 0 : low,
           low > high ? 0 : high, is_whole ? "true" : "false");
}

static void print_contents(size_t test) {
    if (!build(test, -1, 0) || setjmp(on_abort) ||
        !ggml_backend_alloc_ctx_tensors_from_buft(built.context, ggml_backend_cpu_buffer_type()))
        return;
    for (int i = 0; i < built.listed_count; i++)
        if (built.listed[i]->op == GGML_OP_NONE)
            memset(built.listed[i]->data, 0, ggml_nbytes(built.listed[i]));
    is_filling = true;
    xl_fill_test(test % xl_test_count(), built.context);
    printf("\n@[%zu,{", test);
    for (int i = 0, count = 0; i < built.listed_count; i++) {
        const tensor *one = built.listed[i];
        if (one->op == GGML_OP_NONE && !one->view_src && (is_float(one) || is_index(one))) {
            printf("%s\"%d\":", count++ ? "," : "", i);
            print_content(one);
        }
    }
    printf("}]\n");
}

// ---- The tests ----

// The inputs that ggml would also take with a gap in a dimension, and build the same graph of.
static void print_gaps(size_t test, const char *nodes) {
    int origins[MAX_TENSORS], count = built.listed_count, printed = 0;
    int64_t shapes[MAX_TENSORS][GGML_MAX_DIMS];
    for (int i = 0; i < count; i++) {
        origins[i] = place_among(built.made, built.made_count, built.listed[i]);
        memcpy(shapes[i], built.listed[i]->ne, sizeof shapes[i]);
        if (built.listed[i]->view_src)
            origins[number_of(built.listed[i]->view_src)] = -1;
    }
    printf(",\"gaps\":[");
    for (int i = 0; i < count; i++)
        for (int dimension = 1; origins[i] >= 0 && dimension < GGML_MAX_DIMS; dimension++) {
            if (shapes[i][dimension] < 2 || !build(test, origins[i], dimension))
                continue;
            set_strides(built.made[origins[i]], 0);
            char *now = nodes_as_text();
            if (!strcmp(now, nodes))
                printf("%s[%d,%d]", printed++ ? "," : "", i, dimension);
            free(now);
        }
    putchar(']');
}

static void print_label(const char *name, const char *settings) {
    printf("\"label\":\"%s(", name);
    for (; *settings; settings++)
        putchar(*settings < ' ' || *settings > '~' || strchr("\"\\", *settings) ? '?' : *settings);
    printf(")\"");
}

static void print_head(long number, const char *name, size_t test, const char *nodes) {
    printf("\n@{\"test\":%ld,\"nodes\":[%s],", number, nodes);
    print_label(name, xl_test_settings(test % xl_test_count()));
}

// A test may work out the strides of a view from the size of a float.
static bool is_one_small_step(void) {
    for (int i = 0; i < built.listed_count; i++)
        if ((built.listed[i]->op != GGML_OP_NONE) != (i == built.listed_count - 1) ||
            ggml_nbytes(built.listed[i]) > SMALL_BYTES)
            return false;
    return true;
}

static void print_with_other_floats(size_t test) {
    if (!build(test, -1, 0) || !is_one_small_step())
        return;
    char *nodes = nodes_as_text();
    print_head((long)test, ggml_type_name(built.floats), test, nodes);
    print_gaps(test, nodes);
    printf(",\"may_be_illegal\":true}\n");
    free(nodes);
}

// Some operations only occur in a test's gradient. Each such step becomes a graph of its own.
static void print_backward_steps(size_t test) {
    if (!build(test, -1, 0) || setjmp(on_abort) || built.result->type != GGML_TYPE_F32)
        return;
    struct ggml_cgraph *graph = ggml_new_graph_custom(built.context, MAX_TENSORS, true);
    tensor *weights = ggml_dup_tensor(built.context, built.result);
    tensor *loss = ggml_sum(built.context, ggml_mul(built.context, built.result, weights));
    ggml_set_loss(loss);
    ggml_build_forward_expand(graph, loss);
    int first = ggml_graph_n_nodes(graph);
    xl_add_gradients(built.context, graph);
    for (int i = first; i < ggml_graph_n_nodes(graph); i++) {
        tensor step = *ggml_graph_node(graph, i);
        bool is_plain = strstr(ggml_op_name(step.op), "_BACK") && !step.view_src;
        for (tensor **source = step.src; is_plain && source < step.src + GGML_MAX_SRC; source++)
            if (*source && (is_plain = is_float(*source) && ggml_is_contiguous(*source)))
                *source = ggml_dup_tensor(built.context, *source);
        if (!is_plain)
            continue;
        built.listed_count = 0;
        list(&step);
        char *nodes = nodes_as_text();
        print_head(-1, ggml_op_name(step.op), test, nodes);
        printf("}\n");
        free(nodes);
    }
}

static void print_graphs(size_t test) {
    if (!build(test, -1, 0)) {
        print_head((long)test, "", test, "");
        printf("}\n");
        return;
    }
    char *nodes = nodes_as_text();
    bool is_simple = is_one_small_step(), has_gradient = false;
    for (int i = 0; i < built.listed_count; i++)
        has_gradient |= built.listed[i]->flags & GGML_TENSOR_FLAG_PARAM;
    print_head((long)test, xl_test_name(test, built.result), test, nodes);
    print_gaps(test, nodes);
    printf("}\n");
    free(nodes);
    if (has_gradient)
        print_backward_steps(test);
    for (size_t type = 1; is_simple && type < FLOAT_TYPES; type++)
        print_with_other_floats(test + type * xl_test_count());
}

int main(int argc, char **argv) {
    main_thread = pthread_self();
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
    setenv("GGML_NO_BACKTRACE", "1", 1);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER}, NULL);
    sigaction(SIGFPE, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER}, NULL);
    if (setjmp(on_abort))
        return 1;
    size_t count = xl_test_count();
    freopen("/dev/null", "w", stderr); // most gaps fail an assert
    for (size_t test = 0; argc == 1 && test < count; test++)
        print_graphs(test);
    // Each in a process of its own, so that its random numbers do not depend on the others.
    for (size_t test; argc > 1 && scanf("%zu", &test) == 1 && test < FLOAT_TYPES * count;
         wait(NULL))
        if (!fork()) {
            print_contents(test);
            fflush(stdout);
            _exit(0);
        }
    return 0;
}
