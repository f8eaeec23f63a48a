#include "call.h"
#include "faults.h"
#include "probes.h"
#include "request.h"
#include "statics.h"
#include "traps.h"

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

// A tensor with gaps or in another order passes through a packed copy.
static xl_buffer packed_buffer(const xl_tensor *tensor) {
    return xl_buffer_map("packed copy", xl_wire_bytes(&tensor->spec), XL_GUARD_END, 0, 0);
}

static bool receive_tensor(int input, const xl_tensor *tensor) {
    if (xl_is_packed(&tensor->spec))
        return receive(input, tensor->buffer.data, tensor->buffer.size);
    xl_layout layout = xl_in_wire_order(&tensor->spec);
    xl_buffer packed = packed_buffer(tensor);
    bool is_whole = receive(input, packed.data, packed.size);
    for (size_t i = 0, size = layout.piece_bytes; i < packed.size / size; i++)
        memcpy(tensor->buffer.data + xl_piece_offset(&layout, i), packed.data + i * size, size);
    xl_buffer_unmap(&packed);
    return is_whole;
}

static void send_tensor(int output, const xl_tensor *tensor) {
    if (xl_is_packed(&tensor->spec)) {
        send_all(output, tensor->buffer.data, tensor->buffer.size);
        return;
    }
    xl_layout layout = xl_in_wire_order(&tensor->spec);
    xl_buffer packed = packed_buffer(tensor);
    for (size_t i = 0, size = layout.piece_bytes; i < packed.size / size; i++)
        memcpy(packed.data + i * size, tensor->buffer.data + xl_piece_offset(&layout, i), size);
    send_all(output, packed.data, packed.size);
    xl_buffer_unmap(&packed);
}

// Other than the inputs' and each other's, and of ordinary floats in every format. So a stray write
// shows even if it copies padding, or adds to what was there.
static uint64_t own_padding(const xl_request *request, const char *name) {
    uint64_t word = request->junk;
    for (; *name; name++)
        word = xl_mixed(word + (uint8_t)*name);
    return (word & 0x83ff83ff83ff83ff) | 0x4000400040004000;
}

static void fill(const xl_tensor *output, int byte) {
    if (xl_wire_bytes(&output->spec) == output->buffer.size) {
        memset(output->buffer.data, byte, output->buffer.size);
        return;
    }
    xl_layout layout = xl_in_memory_order(&output->spec);
    for (size_t i = 0, count = xl_piece_count(&layout); i < count; i++)
        memset(output->buffer.data + xl_piece_offset(&layout, i), byte, layout.piece_bytes);
}

static xl_tensor *place(int input, const xl_request *request, const xl_tensor_spec *spec,
                        xl_tensor *transient) {
    xl_tensor *tensor = spec->slot ? &slots[spec->slot] : transient;
    if (spec->slot && (spec->role == XL_RESIDENT) != (tensor->buffer.pages != NULL))
        errx(2, "bad request: slot %u is %s", spec->slot, tensor->buffer.pages ? "taken" : "empty");
    if (spec->role == XL_RESIDENT)
        return tensor;
    *tensor = (xl_tensor){.spec = *spec,
                          .elements = spec->shape[0],
                          .rows = spec->shape[1],
                          .stride = spec->strides[1]};
    bool is_input = spec->role == XL_INPUT;
    xl_buffer *buffer = &tensor->buffer;
    *buffer = xl_buffer_map(spec->name, xl_extent(spec), request->placement, spec->slack,
                            is_input ? request->padding : own_padding(request, spec->name));
    if (xl_wire_bytes(spec) != buffer->size)
        xl_pad(buffer, buffer->data, buffer->data + buffer->size);
    if (!is_input && !(request->options & XL_PRESET))
        fill(tensor, request->options & XL_ZERO_OUTPUTS ? 0 : XL_POISON);
    else if (!receive_tensor(input, tensor))
        errx(2, "bad request: it ends inside %s", spec->name);
    if (is_input)
        xl_buffer_make_read_only(buffer);
    return tensor;
}

static void check_canary(xl_call *call, const xl_buffer *buffer, const uint8_t *from,
                         const uint8_t *to) {
    const uint8_t *written = xl_first_written(buffer, from, to);
    if (written && call->response->status == XL_DONE)
        xl_record_access(call->response, XL_BAD_WRITE, buffer, written);
}

static void check_margins(xl_call *call, const xl_buffer *buffer) {
    check_canary(call, buffer, buffer->pages, buffer->data);
    check_canary(call, buffer, buffer->data + buffer->size, buffer->pages + buffer->page_bytes);
}

static void check_gaps(xl_call *call, const xl_tensor *output) {
    if (xl_wire_bytes(&output->spec) == output->buffer.size)
        return;
    xl_layout layout = xl_in_memory_order(&output->spec);
    const uint8_t *data = output->buffer.data;
    for (size_t i = 1, count = xl_piece_count(&layout); i < count; i++)
        check_canary(call, &output->buffer,
                     data + xl_piece_offset(&layout, i - 1) + layout.piece_bytes,
                     data + xl_piece_offset(&layout, i));
}

static void check_canaries(xl_call *call) {
    for (uint32_t i = 0; i < call->output_count; i++) {
        check_margins(call, &call->outputs[i]->buffer);
        check_gaps(call, call->outputs[i]);
    }
    for (uint32_t i = 0; i < call->scratch_count; i++)
        check_margins(call, &call->scratch[i]);
}

static const char *why_unknown(const xl_call *call, const xl_operation *operation) {
    if (!operation->op)
        return "its adapter has no such operation";
    for (uint32_t i = 0; i < call->request.tensor_count; i++) {
        if (operation->takes == XL_MATRICES && !xl_is_matrix(&call->inputs[i]->spec))
            return "its adapter takes only matrices for it";
        if (operation->takes != XL_BUFFERS && !call->inputs[i]->elements)
            return "its adapter takes no empty tensor for it";
    }
    return NULL;
}

int xl_mark_log = STDERR_FILENO;

// Puts a number into QEMU's log. A new server has none of the code that this one made QEMU
// translate.
static void mark(xl_call *call) {
    dprintf(xl_mark_log, "\n@mark %.0f\n", call->request.parameters[0]);
    call->response->restarted = call->request.parameters[1] != 0;
}

// These are about the runner, and call no kernel.
static const struct {
    const char *op;
    void (*perform)(xl_call *call);
} services[] = {
    {"mark", mark}, {"watch", xl_watch_code}, {"hits", xl_take_hits}, {"spoil", xl_spoil_entries}};

static void perform(xl_call *call) {
    for (size_t i = 0; i < sizeof services / sizeof *services; i++)
        if (!strcmp(call->request.op, services[i].op)) {
            services[i].perform(call);
            return;
        }
    const xl_operation *operation = xl_operations;
    while (operation->op && strcmp(operation->op, call->request.op))
        operation++;
    const char *reason = why_unknown(call, operation);
    if (reason) {
        xl_decline(call, XL_UNKNOWN, reason);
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

    for (uint32_t i = 0; i < count; i++) {
        call.inputs[i] = place(input, &call.request, &specs[i], &transient[i]);
        call.output_count += specs[i].role == XL_OUTPUT;
    }
    call.input_count = count - call.output_count;
    call.outputs = call.inputs + call.input_count;
    call.output = call.outputs[0];
    *response = (xl_response){.status = XL_DONE};
    perform(&call);

    uint32_t answered = response->status == XL_DONE ? call.output_count : 0;
    for (uint32_t i = 0; i < answered; i++)
        response->payload_bytes += (uint32_t)xl_wire_bytes(&call.outputs[i]->spec);
    xl_respond(output, response, NULL);
    for (uint32_t i = 0; i < answered; i++)
        send_tensor(output, call.outputs[i]);

    for (uint32_t i = 0; i < count; i++)
        if (!specs[i].slot)
            xl_buffer_unmap(&transient[i].buffer);
    for (uint32_t i = 0; i < call.scratch_count; i++)
        xl_buffer_unmap(&call.scratch[i]);
    return true;
}

void xl_list_operations(FILE *json, int type) {
    for (const xl_operation *operation = xl_operations; operation->op; operation++)
        if (operation->is_offered && operation->is_offered(type))
            fprintf(json, " %s", operation->op);
}

void *xl_copy_into(const xl_tensor *output, const void *data) {
    xl_layout layout = xl_in_memory_order(&output->spec);
    for (size_t i = 0, count = xl_piece_count(&layout); i < count; i++) {
        size_t offset = xl_piece_offset(&layout, i);
        memcpy(output->buffer.data + offset, (const uint8_t *)data + offset, layout.piece_bytes);
    }
    return output->buffer.data;
}

bool xl_path_is(const xl_call *call, const char *path) {
    return !strcmp(call->request.path, path);
}

void *xl_scratch(xl_call *call, const char *name, size_t size, size_t alignment,
                 const xl_tensor *owner) {
    size_t slack = (call->request.scratch_slack + alignment - 1) / alignment * alignment;
    size = size ? (size + alignment - 1) / alignment * alignment : alignment;
    xl_buffer buffer = xl_buffer_map(name, size, call->request.placement, slack,
                                     own_padding(&call->request, name));
    uint32_t zeroing = strcmp(name, XL_WORK_BUFFER) ? XL_ZERO_SCRATCH : XL_ZERO_WORK;
    memset(buffer.data, call->request.options & zeroing ? 0 : XL_POISON, size);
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

// Reads four times as much as the last cache holds.
static void empty_caches(void) {
    static volatile char *filler;
    const long cache = sysconf(_SC_LEVEL3_CACHE_SIZE), least = 32 << 20, most = 128 << 20;
    const size_t size = 4 * (size_t)(cache < least ? least : cache > most ? most : cache);
    if (!filler)
        filler = memset(xl_buffer_map("cache filler", size, XL_GUARD_END, 0, 0).data, 1, size);
    for (size_t at = 0; at < size; at += 64)
        (void)filler[at];
}

void xl_measure_begin(xl_call *call) {
    if (call->request.options & XL_COLD)
        empty_caches();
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
