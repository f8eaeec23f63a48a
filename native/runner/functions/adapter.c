// The adapter of a functions file. Its portable tier is each function's reference.
#include "arguments.h"
#include "declared.h"
#include "notes.h"
#include "sanitizers.h"

#include <alloca.h>
#include <stdlib.h>
#include <string.h>

static bool takes_reference;

// For each variant, its own and then its reference's.
static const char **signatures;

// No guard page can lie where a buffer ends short of its alignment.
static void fence_inputs(const xl_call *call, bool forbids) {
    for (uint32_t i = 0; i < call->input_count && call->request.placement == XL_GUARD_END; i++) {
        const xl_buffer *buffer = &call->inputs[i]->buffer;
        xl_fence_padding(buffer->data + buffer->size, buffer->pages + buffer->page_bytes, forbids);
    }
}

static void call_function(xl_call *call) {
    const xl_variant *variant = xl_variants;
    while (variant->entry && !xl_path_is(call, variant->entry))
        variant++;
    if (!variant->entry) {
        xl_decline(call, XL_UNKNOWN, "it was built without that function, or with other arguments");
        return;
    }
    void *tensors[XL_MAX_TENSORS];
    for (uint32_t i = 0; i < call->request.tensor_count; i++)
        tensors[i] = call->inputs[i]->buffer.data;
    // An inout buffer is an input and an output of one name.
    for (xl_tensor **input = call->inputs; input < call->outputs; input++)
        for (xl_tensor **output = call->outputs; output < call->outputs + call->output_count;
             output++)
            if (!strcmp((*input)->spec.name, (*output)->spec.name))
                memcpy((*output)->buffer.data, (*input)->buffer.data, (*output)->buffer.size);

    const xl_callee *callee = takes_reference ? &variant->reference : &variant->own;
    void *entry = xl_checked_for_now(callee->address);
    call->response->entry = (uintptr_t)callee->address;
    xl_expect_signature(callee->address, signatures[2 * (variant - xl_variants) + takes_reference]);
    // A function may count on a stack that is aligned to 16 bytes, and no more.
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    void *lowered = alloca(16 + (frame + (xl_junk >> 24 & 48)) % 64);
    __asm__ volatile("" : : "r"(lowered));
    fence_inputs(call, true);
    XL_MEASURED(call)
        callee->call(entry, tensors);
    fence_inputs(call, false);
}

const xl_operation xl_operations[] = {{"function", call_function, XL_BUFFERS, NULL}, {0}};

void xl_start_subject(void) {
    size_t count = 0;
    while (xl_variants[count].entry)
        count++;
    signatures = calloc(2 * count + 1, sizeof *signatures);
    const char *note = NULL;
    for (size_t i = 0; i < 2 * count && (note = xl_next_note("signature", note)); i++)
        signatures[i] = note;
    xl_set_up();
}

void xl_select_tier(bool portable) {
    takes_reference = portable;
}

void xl_describe_subject(FILE *json) {
    fputs("\"subject\":\"functions\",\"tier\":\"" XL_TIER "\",\"same_bits\":false,", json);
    fputs("\"types\":{},\"variants\":[", json);
    for (const xl_variant *variant = xl_variants; variant->entry; variant++)
        fprintf(json, "%s%s", variant == xl_variants ? "" : ",", variant->json);
    fputc(']', json);
    const char *constants = xl_next_note("constants", NULL);
    if (constants)
        fprintf(json, ",\"constants\":%.*s", (int)strcspn(constants, "\n"), constants);
}
