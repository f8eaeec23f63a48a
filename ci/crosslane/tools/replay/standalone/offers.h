// What native/runner/call.h offers an adapter, in its shortest form. repro.c gets what it uses.

enum { XL_DIMENSIONS = 4, XL_MAX_TENSORS = 40, XL_MAX_PARAMETERS = 32, XL_NAME_BYTES = 24 };

// Strides are in bytes. The first is 0 if each row lies in one piece.
typedef struct {
    const char *name, *type;
    uint32_t shape[4], strides[4], row_bytes;
    bool is_packed;
} xl_tensor_spec;

typedef struct {
    uint8_t *data;
    size_t size;
} xl_buffer;

typedef struct {
    xl_tensor_spec spec;
    uint32_t elements, rows, stride; // of a matrix
    xl_buffer buffer;
    void *prepared;
} xl_tensor;

typedef struct {
    struct {
        const char *op, *path;
        uint32_t threads;
        double parameters[32];
    } request;
    uint32_t input_count, output_count;
    xl_tensor *inputs[40], **outputs, *output;
} xl_call;

static void *xl_row(const xl_tensor *tensor, size_t row) {
    return tensor->buffer.data + row * tensor->stride;
}

static bool xl_path_is(const xl_call *call, const char *path) {
    return !strcmp(call->request.path, path);
}

#define xl_copy_into(output, from) memcpy((output)->buffer.data, from, (output)->buffer.size)

#define XL_WORK_BUFFER "work buffer"

#define xl_is_packed(spec) ((spec)->is_packed)

#define xl_is_matrix(spec) (!(spec)->strides[0] && (spec)->shape[2] * (spec)->shape[3] == 1)

enum { XL_REFUSED = 1, XL_UNSUPPORTED = 2, XL_UNKNOWN = 2 }; // exit statuses

#define xl_decline(call, status, reason) errx(status, "declined: %s", reason)
