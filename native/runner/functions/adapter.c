// The adapter of a functions file. Its portable tier is each function's reference.
#include "declared.h"
#include "kernel.h"

#include <string.h>

static bool takes_reference;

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
    XL_MEASURED(call)
        callee->call(entry, tensors);
}

const xl_operation xl_operations[] = {{"function", call_function, XL_BUFFERS, NULL}, {0}};

void xl_start_subject(void) {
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
}
