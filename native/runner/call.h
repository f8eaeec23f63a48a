// One call of a kernel: what the runner offers an adapter, and what an adapter must define.
#pragma once

#include "buffer.h"
#include "layout.h"

#include <stdio.h>

enum { XL_MAX_SCRATCH = 64 };

typedef struct {
    xl_tensor_spec spec;
    uint32_t elements, rows, stride; // of a matrix: its shape[0], shape[1] and strides[1]
    xl_buffer buffer;
    void *prepared; // the adapter's own; it lasts as long as the tensor
} xl_tensor;

typedef struct {
    xl_request request;
    xl_response *response;
    xl_tensor *inputs[XL_MAX_TENSORS]; // the outputs follow them
    uint32_t input_count;
    xl_tensor **outputs;
    uint32_t output_count;
    xl_tensor *output; // the first
    xl_buffer scratch[XL_MAX_SCRATCH];
    uint32_t scratch_count;
    uint32_t repeats_left;
} xl_call;

// An operation that takes only XL_MATRICES never sees a tensor that fails xl_is_matrix. Only one
// that takes XL_BUFFERS sees a tensor without elements.
typedef enum { XL_MATRICES, XL_VIEWS, XL_BUFFERS } xl_takes;

typedef struct {
    const char *op;
    void (*perform)(xl_call *call);
    xl_takes takes;
    bool (*is_offered)(int type); // by the adapter's own number; NULL leaves it out of the offers
} xl_operation;

// ---- Defined by the adapter ----

extern const xl_operation xl_operations[]; // ends with a null name
void xl_start_subject(void);
void xl_describe_subject(FILE *json); // members of a JSON object
void xl_select_tier(bool portable);

// ---- Offered by the runner ----

// Writes the name of each operation that is offered for the type, after a space.
void xl_list_operations(FILE *json, int type);

// Of a matrix.
static inline void *xl_row(const xl_tensor *tensor, size_t row) {
    return tensor->buffer.data + row * tensor->stride;
}

// From data with the same strides. The gaps keep their own padding. Returns the output's data.
void *xl_copy_into(const xl_tensor *output, const void *data);

bool xl_path_is(const xl_call *call, const char *path);

// Guarded, poisoned memory. It lasts for this call, or for good if `owner` is a resident tensor.
void *xl_scratch(xl_call *call, const char *name, size_t size, size_t alignment,
                 const xl_tensor *owner);

#define XL_WORK_BUFFER "work buffer" // the name of the scratch memory that the subject asks for

// Ends the call as XL_UNSUPPORTED, XL_REFUSED or XL_UNKNOWN.
void xl_decline(xl_call *call, uint32_t status, const char *reason);

void xl_copy_text(char *field, size_t size, const char *text); // NULL leaves the field empty
#define XL_SET_TEXT(field, text) xl_copy_text(field, sizeof(field), text)

// Repeats its statement. Timing and instruction traces cover xl_measure_begin to xl_measure_end.
#define XL_MEASURED(call)                                                                          \
    for (xl_measure_begin(call); (call)->repeats_left-- || xl_measure_end(call);)

void xl_measure_begin(xl_call *call);
bool xl_measure_end(xl_call *call);

extern int xl_mark_log; // the descriptor that the operation "mark" writes to

// Reads one request and answers it. Returns false at the end of the input.
bool xl_serve(int input, int output, xl_response *response);
void xl_respond(int output, xl_response *response, const void *payload);
