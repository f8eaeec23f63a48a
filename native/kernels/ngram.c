// LongCat's n-gram embedding: hash each token with its predecessors into one row of every table.
#include <stdlib.h>
#include <string.h>

#include "dispatch.h"
#include "types.h"

enum { BATCH = 32 }; // tokens that share one pass over a projection

static int32_t table_count(const cl_ngram_config *config) {
    return config->splits * (config->order - 1);
}

static int64_t table_rows(const cl_ngram_config *config, int32_t table) {
    return config->base_rows + 2 * table + 1;
}

// The sum of c_k * vocabulary^k by Horner's rule, where c_0 is the token and c_k lies k places
// back.
static int64_t hash(const cl_ngram_config *config, const cl_ngram_state *state, int32_t token,
                    int32_t table) {
    const uint64_t modulus = (uint64_t)table_rows(config, table),
                   base = (uint64_t)config->vocabulary;
    uint64_t row = 0;
    for (int32_t back = table / config->splits; back >= 0; back--)
        row = (row * base + (uint64_t)state->previous[back]) % modulus;
    return (int64_t)((row * base + (uint64_t)token) % modulus);
}

// No later token sees an EOS, or anything before it.
static void advance(const cl_ngram_config *config, cl_ngram_state *state, int32_t token) {
    if (token == config->eos) {
        memset(state, 0, sizeof *state);
        return;
    }
    for (int32_t back = config->order - 2; back > 0; back--)
        state->previous[back] = state->previous[back - 1];
    state->previous[0] = token;
}

static cl_status check_sequence(const cl_ngram_config *config, const cl_ngram_state *state,
                                const int32_t *tokens, int64_t count) {
    if (!config || !state)
        return CL_ERROR_ARGUMENT;
    if (config->vocabulary < 1 || config->order < 2 || config->order > CL_NGRAM_MAX_ORDER ||
        config->splits < 1 || config->splits > CL_NGRAM_MAX_SPLITS || config->base_rows < 0 ||
        config->base_rows > (int64_t)1 << CL_NGRAM_BASE_ROW_BITS)
        return CL_ERROR_SIZE;
    CL_TRY(cl_check_indexes(state->previous, config->order - 1, config->vocabulary));
    return cl_check_indexes(tokens, count, config->vocabulary);
}

cl_status cl_ngram_rows(const cl_ngram_config *config, cl_ngram_state *state, const int32_t *tokens,
                        int64_t count, int64_t *rows) {
    CL_TRY(check_sequence(config, state, tokens, count));
    CL_TRY(cl_check_buffer(rows, sizeof *rows, count == 0));
    for (int64_t p = 0; p < count; p++) {
        for (int32_t table = 0; table < table_count(config); table++)
            *rows++ = hash(config, state, tokens[p], table);
        advance(config, state, tokens[p]);
    }
    return CL_OK;
}

static cl_status check_weights(const cl_ngram_model *model) {
    const cl_ngram_config *config = &model->config;
    const int64_t width = model->hidden / table_count(config);
    if (!cl_is_weight(model->table_type))
        return CL_ERROR_TYPE;
    if (width < 1 || model->hidden % table_count(config) != 0)
        return CL_ERROR_SIZE;
    if (!model->tables || !model->projections)
        return CL_ERROR_ARGUMENT;
    CL_TRY(cl_check_table(model->table_type, model->embeddings, model->hidden, config->vocabulary));
    for (int32_t table = 0; table < table_count(config); table++) {
        CL_TRY(cl_check_table(model->table_type, model->tables[table], width,
                              table_rows(config, table)));
        CL_TRY(cl_check_table(CL_F16, model->projections[table], width, model->hidden));
    }
    return CL_OK;
}

// `state` is a copy, because every table walks through the same tokens.
static void look_up(const cl_ngram_model *model, int32_t table, cl_ngram_state state,
                    const int32_t *tokens, int64_t count, float *values) {
    const int64_t width = model->hidden / table_count(&model->config);
    const size_t row_bytes = cl_row_bytes(model->table_type, width);
    cl_dequantize_fn *dequantize = cl_active_kernels()->dequantize[model->table_type].run;
    for (int64_t p = 0; p < count; p++) {
        const int64_t row = hash(&model->config, &state, tokens[p], table);
        dequantize((const char *)model->tables[table] + row * row_bytes, values + p * width, width);
        advance(&model->config, &state, tokens[p]);
    }
}

// `scratch` has room for `count` table rows and `count` projected rows.
static cl_status embed_batch(const cl_ngram_model *model, cl_ngram_state *state,
                             const int32_t *tokens, int64_t count, float *output, float *scratch) {
    const int32_t tables = table_count(&model->config);
    const int64_t hidden = model->hidden, width = hidden / tables;
    float *projected = scratch, *looked_up = scratch + count * hidden;
    cl_product projection = {
        .type = CL_F16,
        .k = width,
        .m = hidden,
        .n = count,
        .weight_stride = cl_row_bytes(CL_F16, width),
        .activations = looked_up,
        .activation_stride = cl_row_bytes(CL_F32, width),
        .output = projected,
        .output_stride = cl_row_bytes(CL_F32, hidden),
    };
    CL_TRY(cl_get_rows(model->table_type, model->embeddings, hidden, model->config.vocabulary,
                       tokens, count, output));
    for (int32_t table = 0; table < tables; table++) {
        look_up(model, table, *state, tokens, count, looked_up);
        projection.weights = model->projections[table];
        CL_TRY(cl_mul_mat(&projection));
        for (int64_t i = 0; i < count * hidden; i++)
            output[i] += projected[i];
    }
    for (int64_t i = 0; i < count * hidden; i++)
        output[i] /= (float)(1 + tables);
    for (int64_t p = 0; p < count; p++)
        advance(&model->config, state, tokens[p]);
    return CL_OK;
}

cl_status cl_ngram_embed(const cl_ngram_model *model, cl_ngram_state *state, const int32_t *tokens,
                         int64_t count, float *output) {
    if (!model)
        return CL_ERROR_ARGUMENT;
    CL_TRY(check_sequence(&model->config, state, tokens, count));
    CL_TRY(check_weights(model));
    CL_TRY(cl_check_table(CL_F32, output, model->hidden, count));
    if (count == 0)
        return CL_OK;

    const int64_t floats_per_token = model->hidden + model->hidden / table_count(&model->config);
    float *scratch =
        malloc((size_t)(count < BATCH ? count : BATCH) * (size_t)floats_per_token * sizeof(float));
    cl_status status = scratch ? CL_OK : CL_ERROR_SYSTEM;
    for (int64_t p = 0; p < count && status == CL_OK; p += BATCH)
        status = embed_batch(model, state, tokens + p, count - p < BATCH ? count - p : BATCH,
                             output + p * model->hidden, scratch);
    free(scratch);
    return status;
}
