// The score functions of a ggml tree's variants. A call's path names a rung of the ladder.
#include "call.h"
#include "rung.h"

#include <string.h>

#define VARIANT(name)                                                                              \
    int score_of_##name(void);                                                                     \
    extern const char *const xl_allowed_##name[];
#include "variants.inc"
#undef VARIANT

#define VARIANT(name) {#name, score_of_##name, xl_allowed_##name},
static const struct variant {
    const char *name;
    int (*score)(void);
    const char *const *allowed;
} variants[] = {
#include "variants.inc"
    {0}};

#define RUNG(name, words) {name, words},
static const struct rung {
    const char *name, *words;
} rungs[] = {
#include "rungs.inc"
    {0}};

static bool climb(xl_call *call) {
    const struct rung *rung = rungs;
    while (rung->name && !xl_path_is(call, rung->name))
        rung++;
    if (rung->name)
        xl_pretend(rung->words);
    else
        xl_decline(call, XL_UNKNOWN, "its ladder has no such CPU");
    *(float *)xl_row(call->output, 0) = 1;
    return rung->name;
}

static int score_of(xl_call *call, const struct variant *variant) {
    int score = 0;
    call->response->entry = (uintptr_t)variant->score;
    XL_MEASURED(call)
        score = variant->score();
    return score;
}

static void check_accepted(xl_call *call, const struct variant *variant) {
    char lacks[XL_TEXT_BYTES / 2], text[XL_TEXT_BYTES];
    if (!xl_name_lacks(variant->allowed, lacks, sizeof lacks))
        return;
    snprintf(text, sizeof text, "%s accepts the CPU %s, which cannot run %s", variant->name,
             call->request.path, lacks);
    call->response->entry = (uintptr_t)variant->score;
    xl_decline(call, XL_WRONG_CHOICE, text);
}

// The parameters spell the variant's name.
static void score(xl_call *call) {
    char name[XL_MAX_PARAMETERS + 1] = "";
    for (int i = 0; i < XL_MAX_PARAMETERS; i++)
        name[i] = (char)call->request.parameters[i];
    const struct variant *variant = variants;
    while (variant->name && strcmp(variant->name, name))
        variant++;
    if (!variant->name)
        xl_decline(call, XL_UNSUPPORTED, "the tree has no such variant");
    else if (climb(call) && score_of(call, variant) > 0)
        check_accepted(call, variant);
}

// As ggml chooses: the highest score above 0.
static void choice(xl_call *call) {
    const struct variant *chosen = NULL;
    int best = 0;
    if (!climb(call))
        return;
    for (const struct variant *variant = variants; variant->name; variant++) {
        int own = score_of(call, variant);
        if (own > best) {
            best = own;
            chosen = variant;
        }
    }
    if (chosen) {
        XL_SET_TEXT(call->response->layout, chosen->name);
        check_accepted(call, chosen);
        return;
    }
    char text[XL_TEXT_BYTES];
    snprintf(text, sizeof text, "no variant accepts the CPU %s", call->request.path);
    xl_decline(call, XL_WRONG_CHOICE, text);
}

const xl_operation xl_operations[] = {
    {"score", score, XL_MATRICES, NULL}, {"choice", choice, XL_MATRICES, NULL}, {0}};

void xl_start_subject(void) {}

void xl_select_tier(bool portable) {
    (void)portable;
}

void xl_describe_subject(FILE *json) {
    fputs("\"subject\":\"ggml\",\"tier\":\"generic\",\"same_bits\":false,", json);
    fputs("\"types\":{\"" ARCHITECTURE
          "\":{\"block\":1,\"bytes\":4,\"offers\":\"ladder score choice",
          json);
    for (const struct variant *variant = variants; variant->name; variant++)
        fprintf(json, " variant:%s", variant->name);
    for (const struct rung *rung = rungs; rung->name; rung++)
        fprintf(json, " cpu:%s", rung->name);
    fputs("\"}}", json);
}
