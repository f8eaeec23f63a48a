#include "adapter.h"

#include <err.h>
#include <stdlib.h>

#ifdef HAS_TILED_PATH
static const bool has_tiled_path = true;
#else
static const bool has_tiled_path = false;
#endif

void xl_start_subject(void) {
    setenv("GGML_NO_BACKTRACE", "1", 1);
#ifdef XL_KLEIDIAI_BACKEND
    // Older trees use SME only if told to, or if /sys lists its units, which QEMU does not.
    if (ggml_cpu_has_sme())
        setenv("GGML_KLEIDIAI_SME", "1", 1);
#endif
#ifndef XL_REPRO
    ggml_log_set(xl_on_log, NULL);
#endif
    // In older trees, the first context fills the table of half floats.
    ggml_free(ggml_init((struct ggml_init_params){0, NULL, true}));
    ggml_cpu_init();
}

void xl_select_tier(bool portable) {
    (void)portable;
}

static bool exists(enum ggml_type type) {
    return ggml_get_type_traits(type)->type_name && ggml_get_type_traits(type)->blck_size > 0;
}

enum ggml_type xl_type_named(const char *name) {
    enum ggml_type type = 0;
    while (type < GGML_TYPE_COUNT && !(exists(type) && !strcmp(ggml_type_name(type), name)))
        type++;
    return type;
}

enum ggml_type xl_ggml_type(const xl_tensor *tensor) {
    enum ggml_type type = xl_type_named(tensor->spec.type);
    if (type == GGML_TYPE_COUNT)
        errx(1, "this tree has no type %s", tensor->spec.type);
    return type;
}

void xl_declare_arithmetic(xl_call *call, enum ggml_type weights) {
    const struct ggml_type_traits_cpu *traits = ggml_get_type_traits_cpu(weights);
    XL_SET_TEXT(call->response->activation, ggml_type_name(traits->vec_dot_type));
}

static void list_variants(FILE *json, enum ggml_type type) {
    const struct ggml_type_traits *traits = ggml_get_type_traits(type);
    const struct ggml_type_traits_cpu *cpu = ggml_get_type_traits_cpu(type);
    if (!cpu->vec_dot)
        return;
    fputs(" soft-max-mask row-views" TREE_FORMS, json);
    fputs(" batches", json);
#ifdef XL_KLEIDIAI_BACKEND
    if (type == GGML_TYPE_F16)
        fputs(" may-round-to-bf16", json);
#endif
    if (cpu->nrows == 2)
        fputs(" two-rows", json);
    if (traits->is_quantized && !xl_can_repack(type))
        fputs(xl_can_repack_for_avx512(type) ? " not-repacked for-avx512" : " not-repacked", json);
    bool has_z_tiles = !strcmp(xl_compiled_tier, "vxe") && strstr(traits->type_name, "_K");
    if (ggml_cpu_has_llamafile() && (traits->blck_size <= 32 || has_z_tiles))
        fputs(strcmp(xl_compiled_tier, "mma") ? " llamafile" : " llamafile large-panels", json);
    if (has_tiled_path && ggml_cpu_has_avx() && traits->blck_size == 256)
        fputs(" tiled", json);
}

void xl_describe_subject(FILE *json) {
    fputs("\"subject\":\"ggml\",\"same_bits\":false,\"takes_turns\":true,", json);
    xl_describe_tier(json);
    fputs("\"pairs_halves\":true,\"types\":{", json);
    for (enum ggml_type type = 0; type < GGML_TYPE_COUNT; type++) {
        if (!exists(type))
            continue;
        fprintf(json, "%s\"%s\":{\"block\":%d,\"bytes\":%d,\"activation\":\"%s\",\"offers\":\"",
                type ? "," : "", ggml_type_name(type), (int)ggml_blck_size(type),
                (int)ggml_type_size(type),
                ggml_type_name(ggml_get_type_traits_cpu(type)->vec_dot_type));
        xl_list_operations(json, type);
        list_variants(json, type);
        fputs("\"}", json);
    }
    fputc('}', json);
}
