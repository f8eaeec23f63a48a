// The bundled kernel library as a subject.
#include "../../kernels/dispatch.h"
#include "call.h"
#include "crosslane_kernels.h"
#include "kernel.h"

#include <stdlib.h>
#include <string.h>

static cl_type type_of(const xl_tensor *tensor) {
    cl_type type = 0;
    for (; type < CL_TYPE_LIMIT; type++)
        if (cl_describe_type(type) && !strcmp(cl_describe_type(type)->name, tensor->spec.type))
            break;
    return type;
}

static void name_kernel(xl_call *call, cl_op op, cl_type type) {
    XL_SET_TEXT(call->response->kernel, cl_kernel_name(op, type));
}

static bool accepted(xl_call *call, cl_status status) {
    if (status != CL_OK)
        xl_decline(call, XL_REFUSED, cl_status_text(status));
    return status == CL_OK;
}

static void quantize(xl_call *call) {
    const xl_tensor *source = call->inputs[0];
    cl_type type = type_of(call->output);
    name_kernel(call, CL_OP_QUANTIZE, type);
    XL_MEASURED(call)
        for (uint32_t i = 0; i < source->rows; i++)
            accepted(call, cl_quantize(type, xl_row(source, i), xl_row(call->output, i),
                                       source->elements));
}

static void dequantize(xl_call *call) {
    const xl_tensor *source = call->inputs[0];
    cl_type type = type_of(source);
    name_kernel(call, CL_OP_DEQUANTIZE, type);
    XL_MEASURED(call)
        for (uint32_t i = 0; i < source->rows; i++)
            accepted(call, cl_dequantize(type, xl_row(source, i), xl_row(call->output, i),
                                         source->elements));
}

// The second input only gives the type and the size of the blocks in between.
static void round_trip(xl_call *call) {
    const xl_tensor *source = call->inputs[0], *model = call->inputs[1];
    cl_type type = type_of(model);
    void *blocks = xl_scratch(call, "blocks", model->spec.row_bytes, 2, NULL);
    name_kernel(call, CL_OP_QUANTIZE, type);
    XL_MEASURED(call)
        for (uint32_t i = 0; i < source->rows; i++) {
            int64_t n = source->elements;
            if (accepted(call, cl_quantize(type, xl_row(source, i), blocks, n)))
                accepted(call, cl_dequantize(type, blocks, xl_row(call->output, i), n));
        }
}

static void vec_dot(xl_call *call) {
    const xl_tensor *weights = call->inputs[0], *activations = call->inputs[1];
    cl_type type = type_of(weights), activation = type_of(activations);
    name_kernel(call, activation == CL_F16 ? CL_OP_DOT_F16 : CL_OP_DOT, type);
    XL_MEASURED(call)
        for (uint32_t j = 0; j < activations->rows; j++)
            for (uint32_t i = 0; i < weights->rows; i++)
                accepted(call, cl_dot(type, xl_row(weights, i), activation, xl_row(activations, j),
                                      weights->elements, (float *)xl_row(call->output, j) + i));
}

static void multiply(xl_call *call, const void *packed) {
    const xl_tensor *weights = call->inputs[0], *activations = call->inputs[1];
    cl_product product = {
        .type = type_of(weights),
        .repacked = packed != NULL,
        .threads = (int32_t)call->request.threads,
        .k = weights->elements,
        .m = weights->rows,
        .n = activations->rows,
        .weights = packed ? packed : xl_row(weights, 0),
        .weight_stride = weights->stride,
        .activations = xl_row(activations, 0),
        .activation_stride = activations->stride,
        .output = xl_row(call->output, 0),
        .output_stride = call->output->stride,
    };
    const cl_type_info *info = cl_describe_type(product.type);
    if (info)
        XL_SET_TEXT(call->response->activation, cl_describe_type(info->activation)->name);
    if (!xl_path_is(call, "own-scratch")) {
        product.scratch_size = cl_mul_mat_scratch_size(&product);
        product.scratch = xl_scratch(call, "scratch", product.scratch_size, 4, NULL);
    }
    XL_MEASURED(call)
        accepted(call, cl_mul_mat(&product));
    // A thread is checked as it ends, and the next call's threads start on poisoned stacks.
    if (xl_checks_kernels && product.threads > 1)
        cl_release_threads();
}

#ifdef CL_HAS_PANELS
static bool fills_a_panel(const xl_call *call, cl_type type) {
    const cl_panels *panels = cl_describe_type(type) ? cl_active_kernels()->panels[type] : NULL;
    return panels && (int64_t)call->inputs[0]->rows >= panels->rows &&
           (int64_t)call->inputs[1]->rows >= panels->columns;
}
#endif

static void mul_mat(xl_call *call) {
    cl_type type = type_of(call->inputs[0]);
    name_kernel(call, cl_kernel_name(CL_OP_MATVEC, type) ? CL_OP_MATVEC : CL_OP_DOT, type);
#ifdef CL_HAS_PANELS
    if (fills_a_panel(call, type))
        name_kernel(call, CL_OP_PANELS, type);
#endif
    multiply(call, NULL);
}

static bool repack_into(xl_call *call, void *packed) {
    const xl_tensor *weights = call->inputs[0];
    return accepted(call, cl_repack(type_of(weights), xl_row(weights, 0), weights->stride,
                                    weights->elements, weights->rows, packed));
}

static void mul_mat_repack(xl_call *call) {
    xl_tensor *weights = call->inputs[0];
    cl_type type = type_of(weights);
    XL_SET_TEXT(call->response->layout, cl_repack_layout(type));
    name_kernel(call, call->inputs[1]->rows < 4 ? CL_OP_GEMV : CL_OP_GEMM, type);
    if (!weights->prepared) {
        size_t size = cl_repack_size(type, weights->elements, weights->rows);
        void *packed = xl_scratch(call, "repacked weights", size, 4, weights);
        if (!repack_into(call, packed))
            return;
        weights->prepared = packed;
    }
    multiply(call, weights->prepared);
}

// Only ggml's 8x8 layouts are a contract. Where a tier has its own, this tests the portable one.
static void repack(xl_call *call) {
    cl_type type = type_of(call->inputs[0]);
    const char *layout = cl_repack_layout(type), *shape = layout ? strrchr(layout, '_') : NULL;
    if (!shape || strcmp(shape, "_8x8"))
        xl_select_tier(true);
    XL_SET_TEXT(call->response->layout, cl_repack_layout(type));
    XL_MEASURED(call)
        repack_into(call, xl_row(call->output, 0));
}

static void get_rows(xl_call *call) {
    const xl_tensor *table = call->inputs[0], *ids = call->inputs[1];
    cl_type type = type_of(table);
    name_kernel(call, CL_OP_DEQUANTIZE, type);
    XL_MEASURED(call)
        accepted(call, cl_get_rows(type, xl_row(table, 0), table->elements, table->rows,
                                   xl_row(ids, 0), ids->elements, xl_row(call->output, 0)));
}

static cl_status silu_row(const float *x, float *y, int64_t n, float unused) {
    (void)unused;
    return cl_silu(x, y, n);
}

static void each_row(xl_call *call, cl_op op,
                     cl_status row(const float *, float *, int64_t, float)) {
    const xl_tensor *source = call->inputs[0];
    bool in_place = xl_path_is(call, "in-place");
    name_kernel(call, op, CL_F32);
    XL_MEASURED(call)
        for (uint32_t i = 0; i < source->rows; i++) {
            float *x = xl_row(source, i), *y = xl_row(call->output, i);
            accepted(call, row(in_place ? memcpy(y, x, source->spec.row_bytes) : x, y,
                               source->elements, (float)call->request.parameters[0]));
        }
}

static void rms_norm(xl_call *call) {
    each_row(call, CL_OP_RMS_NORM, cl_rms_norm);
}

static void soft_max(xl_call *call) {
    each_row(call, CL_OP_SOFT_MAX, cl_soft_max);
}

static void silu(xl_call *call) {
    each_row(call, CL_OP_SILU, silu_row);
}

// Parameters: vocabulary, order, splits, EOS, base rows, and the tokens in a batch.
// Inputs: the tokens; to embed them also the embeddings, each table and each projection.
static void ngram(xl_call *call) {
    const double *p = call->request.parameters;
    cl_ngram_model model = {
        .config = {(int32_t)p[0], (int32_t)p[1], (int32_t)p[2], (int32_t)p[3], (int64_t)p[4]}};
    const void *matrices[XL_MAX_TENSORS];
    bool embeds = call->input_count > 1;
    if (embeds) {
        for (uint32_t i = 2; i < call->input_count; i++)
            matrices[i - 2] = xl_row(call->inputs[i], 0);
        model.hidden = call->inputs[1]->elements;
        model.table_type = type_of(call->inputs[1]);
        model.embeddings = xl_row(call->inputs[1], 0);
        model.tables = matrices;
        model.projections = matrices + (call->input_count - 2) / 2;
    }
    int64_t total = call->inputs[0]->elements, batch = (int64_t)p[5];
    XL_MEASURED(call) {
        cl_ngram_state state = {0};
        for (int64_t done = 0; done < total; done += batch) {
            const int32_t *tokens = (int32_t *)xl_row(call->inputs[0], 0) + done;
            int64_t count = total - done < batch ? total - done : batch;
            void *output = xl_row(call->output, (size_t)done);
            accepted(call, embeds ? cl_ngram_embed(&model, &state, tokens, count, output)
                                  : cl_ngram_rows(&model.config, &state, tokens, count, output));
        }
    }
}

static bool has_quantizer(int type) {
    return cl_kernel_name(CL_OP_QUANTIZE, type) != NULL;
}

static bool is_weight(int type) {
    return cl_describe_type(type)->is_weight;
}

static bool can_repack(int type) {
    return cl_describe_type(type)->can_repack;
}

static bool is_f32(int type) {
    return type == CL_F32;
}

const xl_operation xl_operations[] = {
    {"quantize", quantize, XL_MATRICES, has_quantizer},
    {"dequantize", dequantize, XL_MATRICES, is_weight},
    {"round_trip", round_trip, XL_MATRICES, NULL},
    {"vec_dot", vec_dot, XL_MATRICES, is_weight},
    {"mul_mat", mul_mat, XL_MATRICES, is_weight},
    {"mul_mat_repack", mul_mat_repack, XL_MATRICES, can_repack},
    {"repack", repack, XL_MATRICES, can_repack},
    {"get_rows", get_rows, XL_MATRICES, is_weight},
    {"rms_norm", rms_norm, XL_MATRICES, is_f32},
    {"soft_max", soft_max, XL_MATRICES, is_f32},
    {"silu", silu, XL_MATRICES, is_f32},
    {"ngram_rows", ngram, XL_MATRICES, NULL}, // offered for i64, which is no type of the library
    {"ngram_embed", ngram, XL_MATRICES, is_weight},
    {0},
};

#define CHECK(pointer) ((pointer) = XL_CHECKED(pointer))

static const cl_tiling *checked_tiling(const cl_tiling *original) {
    cl_tiling *tiling = memcpy(malloc(sizeof *tiling), original, sizeof *tiling);
    CHECK(tiling->pack_weights);
    CHECK(tiling->pack_activations);
    CHECK(tiling->gemv);
    CHECK(tiling->gemm);
    return tiling;
}

#ifdef CL_HAS_PANELS
static const cl_panels *checked_panels(const cl_panels *original) {
    cl_panels *panels = memcpy(malloc(sizeof *panels), original, sizeof *panels);
    CHECK(panels->pack_activations);
    CHECK(panels->plain);
    CHECK(panels->tiled);
    return panels;
}
#endif

static void check_kernels_of(const char *tier) {
    cl_select_tier(tier);
    cl_kernels *kernels = (cl_kernels *)cl_active_kernels();
    for (cl_type type = 0; type < CL_TYPE_LIMIT; type++) {
        CHECK(kernels->quantize[type].run);
        CHECK(kernels->dequantize[type].run);
        CHECK(kernels->dot[type].run);
        CHECK(kernels->matvec[type].run);
        if (kernels->tiling[type])
            kernels->tiling[type] = checked_tiling(kernels->tiling[type]);
#ifdef CL_HAS_PANELS
        if (kernels->panels[type])
            kernels->panels[type] = checked_panels(kernels->panels[type]);
#endif
    }
    CHECK(kernels->dot_f16.run);
    CHECK(kernels->rms_norm.run);
    CHECK(kernels->soft_max.run);
    CHECK(kernels->silu.run);
}

void xl_start_subject(void) {
#ifndef XL_REPRO
    check_kernels_of("generic");
    check_kernels_of(NULL);
#endif
}

void xl_select_tier(bool portable) {
    static bool is_portable;
    if (portable != is_portable)
        cl_select_tier(portable ? "generic" : NULL);
    is_portable = portable;
}

void xl_describe_subject(FILE *json) {
    fprintf(json, "\"subject\":\"native\",\"tier\":\"%s\",\"same_bits\":true,", cl_tier());
    fprintf(json, "\"unused\":\"sve sme2 amx avxvnni avx512cd avx512vbmi avx512bf16 %s %s\",",
            strstr(cl_tier(), "avx512") ? "" : "avx512f avx512dq avx512bw avx512vl",
            strstr(cl_tier(), "vnni") ? "" : "avx512vnni");
    fputs("\"types\":{\"i64\":{\"block\":1,\"bytes\":8,\"offers\":\"ngram_rows\"}", json);
    for (cl_type type = 0; type < CL_TYPE_LIMIT; type++) {
        const cl_type_info *info = cl_describe_type(type);
        if (!info)
            continue;
        fprintf(json, ",\"%s\":{\"block\":%d,\"bytes\":%d,\"activation\":\"%s\",\"offers\":\"",
                info->name, info->block_elements, info->block_bytes,
                cl_describe_type(info->activation)->name);
        xl_list_operations(json, type);
        if (info->is_weight)
            fputs(" strided-output own-scratch panels", json);
        if (type == CL_F16)
            fputs(" f16-activations", json);
        fputs("\"}", json);
    }
    fputc('}', json);
}
