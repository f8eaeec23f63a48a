#include "adapter.h"

// What a repacked tensor needs beside its shape.
typedef struct {
    void *data;
    void *extra;
#ifndef XL_REPRO
    char layout[XL_NAME_BYTES];
#endif
} repacked;

enum { TENSOR_ALIGNMENT = 4 };

#define OWN_BUFFERS "CPU_REPACK CPU_AARCH64" // the second in older trees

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

static ggml_backend_dev_t cpu_device(void) {
    return ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0);
}

static ggml_backend_buffer_type_t buffer_type(const char *names) {
    ggml_backend_buffer_type_t *(*list)(ggml_backend_dev_t) = ggml_backend_reg_get_proc_address(
        ggml_backend_cpu_reg(), "ggml_backend_dev_get_extra_bufts");
    for (ggml_backend_buffer_type_t *type = list ? list(cpu_device()) : NULL; type && *type; type++)
        if (strstr(names, ggml_backend_buft_name(*type)))
            return *type;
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

// A model's loader asks AMX and KleidiAI about a product with 512 columns.
static bool is_taken(struct ggml_context *context, tensor *weights) {
    const int64_t *ne = weights->ne;
    tensor *columns = ggml_new_tensor_4d(context, GGML_TYPE_F32, ne[0], 512, ne[2], ne[3]);
    return xl_is_supported(ggml_mul_mat(context, weights, columns));
}

// Allocates a tensor of this shape in such a buffer, and hands it to `use` if the buffer takes it.
static bool with_repacked(ggml_backend_buffer_type_t kind, bool is_backend, enum ggml_type type,
                          const int64_t *shape, xl_call *call, void use(xl_call *, tensor *)) {
    if (!kind)
        return false;
    struct ggml_context *context =
        ggml_init((struct ggml_init_params){3 * ggml_tensor_overhead(), NULL, true});
    tensor *weights = ggml_new_tensor(context, type, GGML_MAX_DIMS, shape);
    ggml_backend_buffer_t buffer =
        ggml_backend_buft_alloc_buffer(kind, ggml_backend_buft_get_alloc_size(kind, weights));
    ggml_backend_tensor_alloc(buffer, weights, ggml_backend_buffer_get_base(buffer));
    bool is_repacked = is_backend ? is_taken(context, weights) : weights->extra != NULL;
    if (is_repacked && use)
        use(call, weights);
    ggml_backend_buffer_free(buffer);
    ggml_free(context);
    return is_repacked;
}

bool xl_backend_takes(const char *name, enum ggml_type type) {
    return with_repacked(buffer_type(name), true, type, (int64_t[]){256, 64, 1, 1}, NULL, NULL);
}

bool xl_can_repack(enum ggml_type type) {
    const int64_t shape[] = {256 * ggml_blck_size(type), 64, 1, 1};
    return with_repacked(buffer_type(OWN_BUFFERS), false, type, shape, NULL, NULL);
}

bool xl_can_repack_for_avx512(enum ggml_type type) {
    claims_avx512 = ggml_cpu_has_avx2();
    bool can = xl_can_repack(type);
    claims_avx512 = false;
    return can;
}

static bool uses_backend(const xl_call *call) {
    return xl_path_is(call, "amx") || xl_path_is(call, "kleidiai");
}

static void upload(xl_call *call, tensor *packed) {
    xl_tensor *weights = call->inputs[0];
    ggml_backend_buffer_type_t kind = ggml_backend_buffer_get_type(packed->buffer);
    size_t size = ggml_backend_buft_get_alloc_size(kind, packed);
    size_t alignment =
        uses_backend(call) ? ggml_backend_buft_get_alignment(kind) : TENSOR_ALIGNMENT;
    repacked *copy = xl_scratch(call, "repack state", sizeof *copy, sizeof(void *), weights);
    copy->data = xl_scratch(call, "repacked weights", size, alignment, weights);
    copy->extra = packed->extra;
    ggml_backend_tensor_set(packed, xl_row(weights, 0), 0, ggml_nbytes(packed));
    memcpy(copy->data, packed->data, size);
#ifndef XL_REPRO
    strcpy(copy->layout, uses_backend(call) ? call->request.path : logged_layout);
#endif
    weights->prepared = copy;
}

bool xl_repack(xl_call *call, tensor *weights) {
#ifndef XL_REPRO
    claims_avx512 = xl_path_is(call, "for-avx512");
#endif
    ggml_backend_buffer_type_t kind = buffer_type(xl_path_is(call, "amx")        ? XL_AMX
                                                  : xl_path_is(call, "kleidiai") ? XL_KLEIDIAI
                                                                                 : OWN_BUFFERS);
    if (!call->inputs[0]->prepared &&
        !with_repacked(kind, uses_backend(call), weights->type, weights->ne, call, upload))
        return false;
    // ggml picks the kernels by the type of the weights' buffer, so any such buffer will do.
    static ggml_backend_buffer_t markers[2]; // no build has both backends
    ggml_backend_buffer_t *marker = markers + uses_backend(call);
    if (!*marker)
        *marker = ggml_backend_buft_alloc_buffer(kind, 64);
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
