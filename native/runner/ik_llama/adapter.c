#include "fork.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

// On a failed assertion the fork always starts a debugger, in a child of its own.
int __wrap_execlp(const char *program, const char *argument, ...) {
    (void)program, (void)argument;
    _exit(0);
}

void xl_start_subject(void) {
    // The first context fills the table of half floats.
    ggml_free(ggml_init((struct ggml_init_params){0, NULL, true}));
}

void xl_select_tier(bool portable) {
    (void)portable;
}

// The numbers of the types have gaps.
static bool exists(enum ggml_type type) {
    return ggml_type_name(type) && ggml_blck_size(type) > 0;
}

enum ggml_type xl_ggml_type(const xl_tensor *tensor) {
    for (enum ggml_type type = 0; type < GGML_TYPE_COUNT; type++)
        if (exists(type) && !strcmp(ggml_type_name(type), tensor->spec.type))
            return type;
    errx(1, "this tree has no type %s", tensor->spec.type);
}

void xl_declare_arithmetic(xl_call *call, enum ggml_type weights) {
    XL_SET_TEXT(call->response->activation,
                ggml_type_name(ggml_internal_get_type_traits(weights).vec_dot_type));
}

// Only its name tells, as in q4_k_r4.
int xl_interleaved_rows(enum ggml_type type) {
    const char *suffix = strrchr(ggml_type_name(type), '_');
    return suffix && suffix[1] == 'r' ? atoi(suffix + 2) : 1;
}

enum ggml_type xl_repacked_type(enum ggml_type type, int rows) {
    struct ggml_context *context =
        ggml_init((struct ggml_init_params){ggml_tensor_overhead(), NULL, true});
    int repacked = iqk_repacked_type(ggml_new_tensor_2d(context, type, 256, rows));
    ggml_free(context);
    return (enum ggml_type)repacked;
}

// The fork does not compile without AVX2 or Arm's dot product.
static const char *tier(void) {
    if (ggml_cpu_has_neon())
        return ggml_cpu_has_matmul_int8() ? "i8mm" : "dotprod";
    return ggml_cpu_has_avx512() ? "avx512" : "avx2";
}

void xl_describe_subject(FILE *json) {
    fprintf(json, "\"subject\":\"ik_llama\",\"tier\":\"%s\",\"same_bits\":false,", tier());
    fprintf(json, "\"built_without\":\"%s\",\"types\":{", ggml_cpu_has_sve() ? "" : "sve");
    for (enum ggml_type type = 0; type < GGML_TYPE_COUNT; type++) {
        if (!exists(type))
            continue;
        ggml_type_traits_t traits = ggml_internal_get_type_traits(type);
        fprintf(json, "%s\"%s\":{\"block\":%d,\"bytes\":%d,\"header\":%d,", type ? "," : "",
                traits.type_name, (int)traits.blck_size, (int)traits.type_size,
                (int)ggml_row_size(type, 0));
        fprintf(json, "\"activation\":\"%s\",\"offers\":\"", ggml_type_name(traits.vec_dot_type));
        xl_list_operations(json, type);
        xl_list_forms(json, type);
        fputs("\"}", json);
    }
    fputc('}', json);
}
