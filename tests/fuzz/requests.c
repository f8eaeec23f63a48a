// A libFuzzer harness for the runner's request parser: request.c, layout.c, and the reading in
// call.c. Buffers come from the heap here, so that AddressSanitizer sees each one's exact bounds.
#include "call.c" // for its slots, which each input must find empty

#include <fcntl.h>
#include <setjmp.h>
#include <sys/mman.h>

enum { MAX_BUFFERS = 256, MAX_BUFFER_BYTES = 1 << 16 };

static jmp_buf refusal;
static void *buffers[MAX_BUFFERS];
static size_t buffer_count;

// The runner ends on a bad request, and the fuzzer must go on.
void errx(int status, const char *format, ...) {
    (void)format;
    longjmp(refusal, status);
}

xl_buffer xl_buffer_map(const char *name, size_t size, uint32_t placement, size_t slack,
                        uint64_t padding) {
    (void)padding;
    if (size > XL_MAX_BYTES || slack > XL_MAX_SLACK || placement > XL_GUARD_START ||
        strlen(name) >= XL_NAME_BYTES)
        abort();
    if (size > MAX_BUFFER_BYTES || buffer_count == MAX_BUFFERS)
        errx(1, "no memory");
    uint8_t *data = buffers[buffer_count++] = malloc(size);
    return (xl_buffer){.data = data, .size = size, .pages = data, .page_bytes = size};
}

void xl_buffer_unmap(xl_buffer *buffer) {
    buffer->pages = NULL;
}

void xl_buffer_make_read_only(const xl_buffer *buffer) {
    (void)buffer;
}

void xl_pad(const xl_buffer *buffer, uint8_t *from, const uint8_t *to) {
    memset(from, (int)buffer->padding, (size_t)(to - from));
}

void xl_take_hits(xl_call *call) {
    (void)call;
}

void xl_spoil_entries(xl_call *call) {
    (void)call;
}

void xl_watch_code(xl_call *call) {
    (void)call;
}

const uint8_t *xl_first_written(const xl_buffer *buffer, const uint8_t *from, const uint8_t *to) {
    (void)buffer;
    if (from > to)
        abort();
    return NULL;
}

void xl_record_access(xl_response *response, uint32_t status, const xl_buffer *buffer,
                      const void *address) {
    (void)response, (void)status, (void)buffer, (void)address;
}

void xl_perform_watched(xl_call *call, void perform(xl_call *)) {
    perform(call);
}

void xl_protect_statics(void) {}

void xl_release_statics(void) {}

void xl_report_static_write(xl_response *response) {
    (void)response;
}

void xl_select_tier(bool portable) {
    (void)portable;
}

// What any adapter relies on: names that end, and pieces that lie inside their buffers, apart.
static void touch_everything(xl_call *call) {
    if (strlen(call->request.path) >= XL_NAME_BYTES || !call->input_count || !call->output_count)
        abort();
    for (uint32_t i = 0; i < call->input_count + call->output_count; i++) {
        const xl_tensor *tensor = call->inputs[i];
        if (strlen(tensor->spec.type) >= XL_NAME_BYTES ||
            (tensor->spec.role == XL_OUTPUT) != (i >= call->input_count))
            abort();
        xl_layout layout = xl_in_wire_order(&tensor->spec);
        memset(tensor->buffer.data, 0, tensor->buffer.size);
        for (size_t piece = 0; piece < xl_piece_count(&layout); piece++) {
            uint8_t *start = tensor->buffer.data + xl_piece_offset(&layout, piece);
            if (memchr(start, 1, layout.piece_bytes))
                abort();
            memset(start, 1, layout.piece_bytes);
        }
    }
}

static void touch_rows(xl_call *call) {
    for (uint32_t i = 0; i < call->input_count + call->output_count; i++) {
        const xl_tensor *tensor = call->inputs[i];
        memset(xl_row(tensor, tensor->rows - 1), 0, tensor->spec.row_bytes);
    }
}

const xl_operation xl_operations[] = {
    {"touch", touch_everything, XL_VIEWS, NULL}, {"rows", touch_rows, XL_MATRICES, NULL}, {0}};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static int input, output;
    static xl_response response;
    if (!input) {
        input = memfd_create("requests", 0);
        output = open("/dev/null", O_WRONLY);
    }
    if (ftruncate(input, 0) || pwrite(input, data, size, 0) < 0 || lseek(input, 0, SEEK_SET))
        abort();
    if (!setjmp(refusal))
        while (xl_serve(input, output, &response)) {
        }
    memset(slots, 0, sizeof slots);
    while (buffer_count)
        free(buffers[--buffer_count]);
    return 0;
}
