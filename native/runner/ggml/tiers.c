// Which instructions this build of ggml uses, as ggml itself says.
#include "adapter.h"

#ifndef HAS_ggml_cpu_has_dotprod
#define ggml_cpu_has_dotprod ggml_cpu_has_matmul_int8
#endif

typedef struct {
    const char *name;
    int (*is_built)(void);
} query;

// The first that is built names the tier.
static const query tiers[] = {
    {"avx512", ggml_cpu_has_avx512},
    {"avx2", ggml_cpu_has_avx2},
    {"avx", ggml_cpu_has_avx},
    {"sse42", ggml_cpu_has_ssse3}, // ggml's only option that brings SSSE3 alone is GGML_SSE42
    {"i8mm", ggml_cpu_has_matmul_int8},
    {"dotprod", ggml_cpu_has_dotprod},
    {"neon", ggml_cpu_has_neon},
    {"rvv", ggml_cpu_has_riscv_v},
    {"vsx", ggml_cpu_has_vsx},
    {NULL, NULL},
};

// A target that names one of these must be built with it.
static const query binding[] = {
    {"sve", ggml_cpu_has_sve},
    {"avx512f", ggml_cpu_has_avx512},
    {"avx512cd", ggml_cpu_has_avx512},
    {"avx512dq", ggml_cpu_has_avx512},
    {"avx512bw", ggml_cpu_has_avx512},
    {"avx512vl", ggml_cpu_has_avx512},
    {"avx512vbmi", ggml_cpu_has_avx512_vbmi},
    {"avx512vnni", ggml_cpu_has_avx512_vnni},
    {"avx512bf16", ggml_cpu_has_avx512_bf16},
    {"amx", ggml_cpu_has_amx_int8},
    {"avxvnni", ggml_cpu_has_avx_vnni},
    {NULL, NULL},
};

// A target may name these for its CPU alone.
static const query others[] = {
    {"sse42", ggml_cpu_has_ssse3}, {"avx", ggml_cpu_has_avx},   {"avx2", ggml_cpu_has_avx2},
    {"fma", ggml_cpu_has_fma},     {"f16c", ggml_cpu_has_f16c}, {NULL, NULL},
};

static void list_unbuilt(FILE *json, const query *queries) {
    for (; queries->name; queries++)
        if (!queries->is_built())
            fprintf(json, "%s ", queries->name);
}

static const char *built_tier(void) {
    if (*xl_compiled_tier)
        return xl_compiled_tier;
    for (const query *tier = tiers; tier->name; tier++)
        if (tier->is_built())
            return tier->name;
    return "generic";
}

void xl_describe_tier(FILE *json) {
    fprintf(json, "\"tier\":\"%s\",\"built_without\":\"", built_tier());
    list_unbuilt(json, binding);
    fputs("\",\"unused\":\"", json);
    list_unbuilt(json, others);
    fputs("\",", json);
}
