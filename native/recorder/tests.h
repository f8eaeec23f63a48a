// The tree's tests, by number.
#pragma once

#include "ggml.h"

size_t xl_test_count(void);
// Returns its result. It may also add nodes to the graph.
struct ggml_tensor *xl_build_test(size_t test, struct ggml_context *context,
                                  struct ggml_cgraph *graph);
void xl_fill_test(size_t test, struct ggml_context *context);
// Does nothing in a tree from before May 2025.
void xl_add_gradients(struct ggml_context *context, struct ggml_cgraph *graph);
// These hold until the next call.
const char *xl_test_name(size_t test, struct ggml_tensor *result);
const char *xl_test_settings(size_t test);
