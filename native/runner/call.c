#include "call.h"
#include "faults.h"
#include "request.h"
#include "statics.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static xl_tensor slots[XL_MAX_SLOTS];

static bool receive(int input, void *destination, size_t size) {
    for (uint8_t *next = destination; size;) {
        ssize_t count = read(input, next, size);
        if (count <= 0)
            return false;
        next += count;
        size -= (size_t)count;
    }
    return true;
}

static void send_all(int output, const void *source, size_t size) {
    for (const uint8_t *next = source; size;) {
        ssize_t count = write(output, next, size);
        if (count <= 0)
            _exit(1);
        next += count;
        size -= (size_t)count;
    }
}

void xl_respond(int output, xl_response *response, const void *payload) {
    response->magic = XL_MAGIC;
    response->version = XL_VERSION;
    send_all(output, response, sizeof *response);
    if (payload)
        send_all(output, payload, response->payload_bytes);
}

// Dense rows travel in one piece, and strided ones row by row.
static uint32_t piece_count(const xl_tensor_spec *spec) {
    return spec->stride == spec->row_bytes ? 1 : spec->rows;
}

static size_t piece_bytes(const xl_tensor_spec *spec) {
    return (size_t)spec->row_bytes * spec->rows / piece_count(spec);
}

static xl_tensor *place(int input, const xl_request *request, const xl_tensor_spec *spec,
                        xl_tensor *transient) {
    xl_tensor *tensor = spec->slot ? &slots[spec->slot] : transient;
    if (spec->slot && (spec->role == XL_RESIDENT) != (tensor->buffer.pages != NULL))
        errx(2, "bad request: slot %u is %s", spec->slot, tensor->buffer.pages ? "taken" : "empty");
    if (spec->role == XL_RESIDENT)
        return tensor;
    *tensor = (xl_tensor){.spec = *spec};
    tensor->buffer = xl_buffer_map(spec->name, xl_extent(spec), request->placement, spec->slack);
    if (spec->role == XL_INPUT) {
        for (uint32_t piece = 0; piece < piece_count(spec); piece++)
            if (!receive(input, xl_row(tensor, piece), piece_bytes(spec)))
                errx(2, "bad request: it ends inside %s", spec->name);
        xl_buffer_make_read_only(&tensor->buffer);
    }
    return tensor;
}

static void check_canary(xl_call *call, const xl_buffer *buffer, const uint8_t *from,
                         const uint8_t *to) {
    const uint8_t *written = xl_first_written(from, to);
    if (written && call->response->status == XL_DONE)
        xl_record_access(call->response, XL_BAD_WRITE, buffer, written);
}

static void check_margins(xl_call *call, const xl_buffer *buffer) {
    check_canary(call, buffer, buffer->pages, buffer->data);
    check_canary(call, buffer, buffer->data + buffer->size, buffer->pages + buffer->page_bytes);
}

static void check_canaries(xl_call *call) {
    const xl_tensor *output = call->output;
    check_margins(call, &output->buffer);
    for (uint32_t row = 1; row < piece_count(&output->spec); row++)
        check_canary(call, &output->buffer,
                     (uint8_t *)xl_row(output, row - 1) + output->spec.row_bytes,
                     xl_row(output, row));
    for (uint32_t i = 0; i < call->scratch_count; i++)
        check_margins(call, &call->scratch[i]);
}

static void perform(xl_call *call) {
    const xl_operation *operation = xl_operations;
    while (operation->op && strcmp(operation->op, call->request.op))
        operation++;
    if (!operation->op) {
        xl_decline(call, XL_UNSUPPORTED, "the subject has no such operation");
        return;
    }
    xl_select_tier(call->request.options & XL_PORTABLE);
    xl_perform_watched(call, operation->perform);
    check_canaries(call);
    xl_report_static_write(call->response);
}

bool xl_serve(int input, int output, xl_response *response) {
    xl_call call = {.response = response};
    xl_tensor_spec specs[XL_MAX_TENSORS];
    xl_tensor transient[XL_MAX_TENSORS];
    if (!receive(input, &call.request, sizeof call.request))
        return false;
    uint32_t count = call.request.tensor_count;
    const char *problem = xl_check_request(&call.request);
    if (!problem)
        problem = receive(input, specs, count * sizeof *specs)
                      ? xl_check_tensors(&call.request, specs)
                      : "it ends inside its tensors";
    if (problem)
        errx(2, "bad request: %s", problem);

    for (uint32_t i = 0; i < count; i++)
        call.inputs[i] = place(input, &call.request, &specs[i], &transient[i]);
    call.input_count = count - 1;
    call.output = call.inputs[count - 1];
    *response = (xl_response){.status = XL_DONE};
    perform(&call);

    const xl_tensor_spec *result = &call.output->spec;
    response->payload_bytes = response->status == XL_DONE ? result->rows * result->row_bytes : 0;
    xl_respond(output, response, NULL);
    for (uint32_t piece = 0; response->payload_bytes && piece < piece_count(result); piece++)
        send_all(output, xl_row(call.output, piece), piece_bytes(result));

    for (uint32_t i = 0; i < count; i++)
        if (!specs[i].slot)
            xl_buffer_unmap(&transient[i].buffer);
    for (uint32_t i = 0; i < call.scratch_count; i++)
        xl_buffer_unmap(&call.scratch[i]);
    return true;
}

bool xl_path_is(const xl_call *call, const char *path) {
    return !strcmp(call->request.path, path);
}

void *xl_scratch(xl_call *call, const char *name, size_t size, size_t alignment,
                 const xl_tensor *owner) {
    size_t slack = (call->request.scratch_slack + alignment - 1) / alignment * alignment;
    size = size ? (size + alignment - 1) / alignment * alignment : alignment;
    xl_buffer buffer = xl_buffer_map(name, size, call->request.placement, slack);
    if (!owner || !owner->spec.slot) {
        if (call->scratch_count == XL_MAX_SCRATCH)
            errx(1, "too many scratch buffers");
        call->scratch[call->scratch_count++] = buffer;
    }
    return buffer.data;
}

void xl_copy_text(char *field, size_t size, const char *text) {
    snprintf(field, size, "%s", text ? text : "");
}

void xl_decline(xl_call *call, uint32_t status, const char *reason) {
    call->response->status = status;
    XL_SET_TEXT(call->response->text, reason);
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}

void xl_measure_begin(xl_call *call) {
    call->repeats_left = call->request.repeat;
    if (!(call->request.options & XL_BARE))
        xl_protect_statics();
    call->response->nanoseconds = now();
}

bool xl_measure_end(xl_call *call) {
    call->response->nanoseconds = now() - call->response->nanoseconds;
    xl_release_statics();
    return false;
}
