// The adapter of a functions file. Its portable tier is each function's reference.
#include "arguments.h"
#include "declared.h"
#include "notes.h"
#include "sanitizers.h"
#include "tables.h"

#include <alloca.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_DECLARED = 40 }; // each may have a pointer of its own, after the tensors

// What is known of a row of xl_variants once the subject has started.
typedef struct {
    void *addresses[2]; // its own, and its reference's
    const char *signatures[2];
    bool is_offered;
} resolved;

static bool takes_reference;
static resolved *rows;
static xl_call *preparing;
static bool is_input[XL_MAX_SCRATCH];

static void *allocate(const char *name, size_t size, size_t alignment, int for_input) {
    is_input[preparing->scratch_count % XL_MAX_SCRATCH] = for_input;
    return memset(xl_scratch(preparing, name, size, alignment, NULL), 0, size);
}

static void protect_prepared(const xl_call *call, int access) {
    for (uint32_t i = 0; i < call->scratch_count; i++)
        if (is_input[i])
            mprotect(call->scratch[i].pages, call->scratch[i].page_bytes, access);
}

// No guard page can lie where a buffer ends short of its alignment.
static void fence_inputs(const xl_call *call, bool forbids) {
    for (uint32_t i = 0; i < call->input_count && call->request.placement == XL_GUARD_END; i++) {
        const xl_buffer *buffer = &call->inputs[i]->buffer;
        xl_fence_padding(buffer->data + buffer->size, buffer->pages + buffer->page_bytes, forbids);
    }
}

__attribute__((weak)) bool xl_has_used_tiles(void) {
    return false;
}

// Linux's leave and the tiles' configuration outlast a call, and no other variant may rely on them.
static bool needs_new_server(size_t index) {
    static size_t last;
    bool is_other = index != last;
    last = index;
    return is_other && xl_has_used_tiles();
}

static void call_function(xl_call *call) {
    size_t index = 0;
    while (xl_variants[index] && !xl_path_is(call, xl_variants[index]->entry))
        index++;
    const xl_variant *variant = xl_variants[index];
    const resolved *row = rows + index;
    if (!row->is_offered) {
        xl_decline(call, XL_UNKNOWN, "it was built without that function, or with other arguments");
        return;
    }
    if (needs_new_server(index)) {
        xl_decline(call, XL_UNKNOWN, "another variant has used the tiles");
        call->response->restarted = true;
        return;
    }
    void *tensors[XL_MAX_TENSORS + MAX_DECLARED];
    for (uint32_t i = 0; i < call->request.tensor_count; i++)
        tensors[i] = call->inputs[i]->buffer.data;
    // An inout buffer is an input and an output of one name.
    for (xl_tensor **input = call->inputs; input < call->outputs; input++)
        for (xl_tensor **output = call->outputs; output < call->outputs + call->output_count;
             output++)
            if (!strcmp((*input)->spec.name, (*output)->spec.name))
                memcpy((*output)->buffer.data, (*input)->buffer.data, (*output)->buffer.size);

    const xl_callee *callee = takes_reference ? &variant->reference : &variant->own;
    void *address = row->addresses[takes_reference], *entry = xl_checked_for_now(address);
    xl_enter_state(callee->fill_table);
    preparing = call;
    variant->prepare(tensors, allocate);
    protect_prepared(call, PROT_READ);
    call->response->entry = (uintptr_t)address;
    xl_expect_signature(address, row->signatures[takes_reference]);
    // A function may count on a stack that is aligned to 16 bytes, and no more.
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    void *lowered = alloca(16 + (frame + (xl_junk >> 24 & 48)) % 64);
    __asm__ volatile("" : : "r"(lowered));
    fence_inputs(call, true);
    XL_MEASURED(call)
        callee->call(entry, tensors);
    fence_inputs(call, false);
    protect_prepared(call, PROT_READ | PROT_WRITE);
    variant->conclude(tensors);
}

const xl_operation xl_operations[] = {{"function", call_function, XL_BUFFERS, NULL}, {0}};

static void *address_of(const xl_callee *callee) {
    xl_record_state(callee->fill_table);
    xl_enter_state(callee->fill_table);
    return callee->read_table ? callee->read_table() : callee->address;
}

// A table may leave an entry empty, or as it was for a variant that needs less.
static bool has_own_code(size_t index) {
    void **addresses = rows[index].addresses;
    bool is_defined = addresses[0] && addresses[1];
    if (!xl_variants[index]->own.read_table)
        return is_defined || !XL_IS_TRIAL; // outside a draft, one that is missing must fail
    if (!is_defined)
        return false;
    for (size_t i = 0; i < index; i++)
        if (xl_variants[i]->function == xl_variants[index]->function &&
            rows[i].addresses[0] == addresses[0])
            return false;
    return addresses[0] != addresses[1];
}

void xl_start_subject(void) {
    size_t count = 0;
    while (xl_variants[count])
        count++;
    rows = calloc(count + 1, sizeof *rows);
    const char *note = NULL;
    for (size_t i = 0; i < 2 * count && (note = xl_next_note("signature", note)); i++)
        rows[i / 2].signatures[i % 2] = note;
    xl_set_up();
    for (size_t i = 0; i < count; i++) {
        rows[i].addresses[0] = address_of(&xl_variants[i]->own);
        rows[i].addresses[1] = address_of(&xl_variants[i]->reference);
        rows[i].is_offered = has_own_code(i);
    }
    xl_has_used_tiles(); // what the set-up did is for all
}

void xl_select_tier(bool portable) {
    takes_reference = portable;
}

static void list_if_undeclared(uintptr_t word, void *json) {
    extern char __executable_start[], etext[];
    for (size_t i = 0; xl_variants[i]; i++)
        if (word == (uintptr_t)rows[i].addresses[0] || word == (uintptr_t)rows[i].addresses[1])
            return;
    if (word > (uintptr_t)__executable_start && word < (uintptr_t)etext)
        fprintf(json, "%ju,", (uintmax_t)word);
}

void xl_describe_subject(FILE *json) {
    fputs("\"subject\":\"functions\",\"tier\":\"" XL_TIER "\",\"same_bits\":false,", json);
    fputs("\"types\":{},\"variants\":[", json);
    for (size_t i = 0; xl_variants[i]; i++)
        fprintf(json, "%s%s", i ? "," : "", rows[i].is_offered ? xl_variants[i]->json : "null");
    fputs("],\"undeclared\":[", json);
    xl_each_filled_word(list_if_undeclared, json);
    fputs("0]", json);
    const char *constants = xl_next_note("constants", NULL);
    if (constants)
        fprintf(json, ",\"constants\":%.*s", (int)strcspn(constants, "\n"), constants);
}
