// A ggml tree as a subject, through its public API. HAS_<name> is defined if the tree has <name>.
#pragma once

#include "kernel.h"
#include "spare_threads.h"
#include "tree_has.h"

#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "ggml-cpu.h"
#include "ggml.h"

#include <string.h>

typedef struct ggml_tensor tensor;

// adapter.c
enum ggml_type xl_type_named(const char *name); // GGML_TYPE_COUNT if the tree has none
enum ggml_type xl_ggml_type(const xl_tensor *tensor);
void xl_declare_arithmetic(xl_call *call, enum ggml_type weights);

// built_with.c: empty unless cpu/ names the tier
extern const char xl_compiled_tier[];

// tiers.c: writes the JSON members "tier", "built_without" and "unused", and a comma
void xl_describe_tier(FILE *json);

// traits.c: kernels called directly
void xl_quantize(xl_call *call);
void xl_dequantize(xl_call *call);
void xl_round_trip(xl_call *call);
// For a format that interleaves so many rows, which then lie side by side.
void xl_round_trip_in_groups(xl_call *call, uint32_t group);
void xl_vec_dot(xl_call *call);

// graphs.c: one operation in a graph of its own
typedef struct {
    xl_call *call;
    struct ggml_context *context;
    struct ggml_tensor *inputs[XL_MAX_TENSORS]; // NULL past the last
} xl_graph;

// A parameter of the call.
float xl_real(const xl_call *call, int index);
int xl_integer(const xl_call *call, int index);
xl_graph xl_begin_graph(xl_call *call);
// ggml computes straight on the guarded buffer.
struct ggml_tensor *xl_view(const xl_graph *graph, const xl_tensor *source);
// Gives guarded memory to a step whose result is not the output.
struct ggml_tensor *xl_in_scratch(const xl_graph *graph, struct ggml_tensor *step);
void xl_compute(xl_call *call, struct ggml_cgraph *graph);
// Computes `result` into the outputs, which may hold a result of halves as f32. NULL means that
// the tree is too old for the operation, unless the call is declined already.
void xl_finish_graph(xl_graph *graph, struct ggml_tensor *result);

// recorded.c: a graph from the tree's own tests
void xl_recorded_graph(xl_call *call);

// repack.c
#define XL_AMX "AMX"
#define XL_KLEIDIAI "CPU_KLEIDIAI"
bool xl_backend_takes(const char *name, enum ggml_type type);
bool xl_is_supported(const struct ggml_tensor *step);
bool xl_can_repack(enum ggml_type type);
bool xl_can_repack_for_avx512(enum ggml_type type);
// Points `weights` at a repacked copy. False if ggml keeps this tensor plain.
bool xl_repack(xl_call *call, struct ggml_tensor *weights);
void xl_on_log(enum ggml_log_level level, const char *text, void *unused);
