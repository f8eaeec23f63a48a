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

static ggml_backend_buffer_type_t repack_buffer_type(void) {
    ggml_backend_reg_t registry = ggml_backend_cpu_reg();
    ggml_backend_buffer_type_t *(*list)(ggml_backend_dev_t) =
        ggml_backend_reg_get_proc_address(registry, "ggml_backend_dev_get_extra_bufts");
    ggml_backend_buffer_type_t *types = list ? list(ggml_backend_reg_dev_get(registry, 0)) : NULL;
    for (; types && *types; types++)
        if (!strcmp(ggml_backend_buft_name(*types), "CPU_REPACK") ||
            !strcmp(ggml_backend_buft_name(*types), "CPU_AARCH64"))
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

// Allocates a tensor of this shape from the repacking buffer type, and hands it to `use` if ggml
// would repack it.
static bool with_repacked(enum ggml_type type, const int64_t shape[GGML_MAX_DIMS], xl_call *call,
                          void use(xl_call *, struct ggml_tensor *)) {
    if (!repack_buffer_type())
        return false;
    struct ggml_context *context =
        ggml_init((struct ggml_init_params){ggml_tensor_overhead(), NULL, true});
    struct ggml_tensor *tensor = ggml_new_tensor(context, type, GGML_MAX_DIMS, shape);
    ggml_backend_buffer_t buffer =
        ggml_backend_alloc_ctx_tensors_from_buft(context, repack_buffer_type());
    bool is_repacked = tensor->extra != NULL;
    if (is_repacked && use)
        use(call, tensor);
    ggml_backend_buffer_free(buffer);
    ggml_free(context);
    return is_repacked;
}

bool xl_can_repack(enum ggml_type type) {
    return with_repacked(type, (int64_t[]){256 * ggml_blck_size(type), 64, 1, 1}, NULL, NULL);
}

bool xl_can_repack_for_avx512(enum ggml_type type) {
    claims_avx512 = ggml_cpu_has_avx2();
    bool can = xl_can_repack(type);
    claims_avx512 = false;
    return can;
}

static void upload(xl_call *call, struct ggml_tensor *tensor) {
    xl_tensor *weights = call->inputs[0];
    size_t size = ggml_nbytes(tensor);
    repacked *copy = xl_scratch(call, "repack state", sizeof *copy, sizeof(void *), weights);
    copy->data = xl_scratch(call, "repacked weights", size, TENSOR_ALIGNMENT, weights);
    copy->extra = tensor->extra;
    ggml_backend_tensor_set(tensor, xl_row(weights, 0), 0, size);
    memcpy(copy->data, tensor->data, size);
    memcpy(copy->layout, logged_layout, sizeof copy->layout);
    weights->prepared = copy;
}

bool xl_repack(xl_call *call, struct ggml_tensor *weights) {
    // ggml picks the repacked kernels by the type of the weights' buffer, so any such buffer will
    // do.
    static ggml_backend_buffer_t marker;
    claims_avx512 = xl_path_is(call, "for-avx512");
    if (!call->inputs[0]->prepared && !with_repacked(weights->type, weights->ne, call, upload))
        return false;
    if (!marker)
        marker = ggml_backend_buft_alloc_buffer(repack_buffer_type(), 64);
    const repacked *copy = call->inputs[0]->prepared;
    weights->data = copy->data;
    weights->extra = copy->extra;
    weights->buffer = marker;
    memcpy(call->response->layout, copy->layout, sizeof copy->layout);
    return true;
}
