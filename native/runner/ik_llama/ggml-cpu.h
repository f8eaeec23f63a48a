// The fork has no such header. This gives the files that it shares with ../ggml the newer API.
#pragma once

#include "ggml.h"

// One record holds the traits that later trees keep in two.
struct ggml_type_traits_cpu {
    ggml_from_float_t from_float;
    ggml_to_float_t to_float;
    ggml_vec_dot_t vec_dot;
    enum ggml_type vec_dot_type;
    int64_t nrows;
};

static inline struct ggml_type_traits_cpu *xl_traits(enum ggml_type type,
                                                     struct ggml_type_traits_cpu *room) {
    ggml_type_traits_t all = ggml_internal_get_type_traits(type);
    *room = (struct ggml_type_traits_cpu){all.from_float, all.to_float, all.vec_dot,
                                          all.vec_dot_type, all.nrows};
    return room;
}

#define ggml_get_type_traits_cpu(type) xl_traits(type, &(struct ggml_type_traits_cpu){0})
#define ggml_get_type_traits(type) ggml_get_type_traits_cpu(type)

// Each graph starts threads of its own.
struct ggml_threadpool_params {
    int poll;
};

#define ggml_threadpool_params_default(threads) ((struct ggml_threadpool_params){0})
#define ggml_threadpool_new(settings) ((void)(settings), NULL)
#define ggml_threadpool_free(pool) ((void)(pool))
#define ggml_graph_plan(graph, threads, pool) ggml_graph_plan(graph, threads)
