#include "adapter.h"

// What a repacked tensor needs beside its shape.
typedef struct {
    void *data;
    void *extra;
    char layout[XL_NAME_BYTES];
} repacked;

enum { TENSOR_ALIGNMENT = 4 };

static char logged_layout[XL_NAME_BYTES];

// The log is the only place where ggml names the layout that it chose.
void xl_on_log(enum ggml_log_level level, const char *text, void *unused) {
    (void)unused;
    const char *layout = strstr(text, "repack tensor") ? strstr(text, " with ") : NULL;
    if (layout)
        sscanf(layout, " with %23s", logged_layout);
    else if (level == GGML_LOG_LEVEL_ERROR)
        fputs(text, stderr);
}

// Each keeps weights in a layout of its own, for the calls with this path.
static const struct {
    const char *path, *name;
} backends[] = {
    {"amx", "AMX"}, {"kleidiai", "CPU_KLEIDIAI"}, {"", "CPU_REPACK"}, {"", "CPU_AARCH64"}};

static ggml_backend_dev_t cpu_device(void) {
    return ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0);
}

static ggml_backend_buffer_type_t buffer_type(const char *path) {
    ggml_backend_buffer_type_t *(*list)(ggml_backend_dev_t) = ggml_backend_reg_get_proc_address(
        ggml_backend_cpu_reg(), "ggml_backend_dev_get_extra_bufts");
    ggml_backend_buffer_type_t *types = list ? list(cpu_device()) : NULL;
    for (; types && *types; types++)
        for (size_t i = 0; i < sizeof backends / sizeof *backends; i++)
            if (!strcmp(backends[i].path, path) &&
                !strcmp(backends[i].name, ggml_backend_buft_name(*types)))
                return *types;
    return NULL;
}

// ggml has AVX2 kernels for some layouts that it chooses only on a CPU with AVX-512, which QEMU
// lacks. While this is set, it is told that it has such a CPU.
static bool claims_avx512;

#ifndef XL_REPRO
int __real_ggml_cpu_has_avx512(void);

int __wrap_ggml_cpu_has_avx512(void) {
    return claims_avx512 || __real_ggml_cpu_has_avx512();
}
#endif

// Allocates a tensor of this shape from a backend, and hands it to `use` if the backend takes it.
// A model's loader asks the others about a product with 512 columns.
static bool with_repacked(const char *path, enum ggml_type type, const int64_t shape[GGML_MAX_DIMS],
                          xl_call *call, void use(xl_call *, struct ggml_tensor *)) {
    if (!buffer_type(path))
        return false;
    struct ggml_context *context =
        ggml_init((struct ggml_init_params){3 * ggml_tensor_overhead(), NULL, true});
    struct ggml_tensor *tensor = ggml_new_tensor(context, type, GGML_MAX_DIMS, shape);
    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(
        buffer_type(path), ggml_backend_buft_get_alloc_size(buffer_type(path), tensor));
    ggml_backend_tensor_alloc(buffer, tensor, ggml_backend_buffer_get_base(buffer));
    struct ggml_tensor *columns =
        ggml_new_tensor_4d(context, GGML_TYPE_F32, shape[0], 512, shape[2], shape[3]);
    bool is_repacked =
        *path ? ggml_backend_dev_supports_op(cpu_device(), ggml_mul_mat(context, tensor, columns))
              : tensor->extra != NULL;
    if (is_repacked && use)
        use(call, tensor);
    ggml_backend_buffer_free(buffer);
    ggml_free(context);
    return is_repacked;
}

bool xl_backend_takes(const char *path, enum ggml_type type) {
    return with_repacked(
        path, type, (int64_t[]){256 * (*path ? 1 : ggml_blck_size(type)), 64, 1, 1}, NULL, NULL);
}

bool xl_can_repack(enum ggml_type type) {
    return xl_backend_takes("", type);
}

bool xl_can_repack_for_avx512(enum ggml_type type) {
    claims_avx512 = ggml_cpu_has_avx2();
    bool can = xl_can_repack(type);
    claims_avx512 = false;
    return can;
}

static const char *backend_of(const xl_call *call) {
    return xl_path_is(call, "amx") ? "amx" : xl_path_is(call, "kleidiai") ? "kleidiai" : "";
}

static void upload(xl_call *call, struct ggml_tensor *tensor) {
    xl_tensor *weights = call->inputs[0];
    ggml_backend_buffer_type_t type = ggml_backend_buffer_get_type(tensor->buffer);
    size_t size = ggml_backend_buft_get_alloc_size(type, tensor);
    size_t alignment = *backend_of(call) ? ggml_backend_buft_get_alignment(type) : TENSOR_ALIGNMENT;
    repacked *copy = xl_scratch(call, "repack state", sizeof *copy, sizeof(void *), weights);
    copy->data = xl_scratch(call, "repacked weights", size, alignment, weights);
    copy->extra = tensor->extra;
    ggml_backend_tensor_set(tensor, xl_row(weights, 0), 0, ggml_nbytes(tensor));
    memcpy(copy->data, tensor->data, size);
    strcpy(copy->layout, *backend_of(call) ? backend_of(call) : logged_layout);
    weights->prepared = copy;
}

bool xl_repack(xl_call *call, struct ggml_tensor *weights) {
    // ggml picks the kernels by the type of the weights' buffer, so any such buffer will do.
    static ggml_backend_buffer_t markers[2];
    const char *path = backend_of(call);
    claims_avx512 = xl_path_is(call, "for-avx512");
    if (!call->inputs[0]->prepared &&
        !with_repacked(path, weights->type, weights->ne, call, upload))
        return false;
    ggml_backend_buffer_t *marker = markers + (*path != 0); // no build has both of the others
    if (!*marker)
        *marker = ggml_backend_buft_alloc_buffer(buffer_type(path), 64);
    const repacked *copy = call->inputs[0]->prepared;
    weights->data = copy->data;
    weights->extra = copy->extra;
    weights->buffer = *marker;
    memcpy(call->response->layout, copy->layout, sizeof copy->layout);
    return true;
}

bool xl_is_supported(const struct ggml_tensor *step) {
    return ggml_backend_dev_supports_op(cpu_device(), step);
}
