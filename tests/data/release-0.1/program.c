// Calls every function of release 0.1's header, and prints a hash of each result.
#include <crosslane_kernels.h>
#include <stdio.h>
#include <stdlib.h>

enum { K = 512, M = 19, N = 5, HIDDEN = 64 };

static _Alignas(4) uint8_t weights[M * K * 2], packed[M * K * 2], blocks[K * 2];
static float x[N * K], y[M * K];
static const int32_t ids[] = {3, 0, 18, 7, 1};

static uint8_t noise(void) {
    static uint32_t state = 1;
    return (state = state * 1664525u + 1013904223u) >> 24;
}

static void show(const char *name, cl_status status, const void *data, size_t size) {
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 16777619u;
    printf(" %s=%d:%08x", name, status, (unsigned)hash);
}

// Without bit 6 in its odd bytes, no half float is above 2.
static void fill_weights(cl_type type) {
    for (size_t i = 0; i < sizeof weights; i++) {
        weights[i] = noise() & (i % 2 ? 0xBF : 0xFF);
        if (type == CL_MXFP4 && i % 17 == 0)
            weights[i] = 120 + weights[i] % 14;
    }
}

static void products(cl_type type) {
    const cl_type_info *info = cl_describe_type(type);
    size_t stride = K / info->block_elements * info->block_bytes;
    printf("%s %d %d %d %d %d", info->name, info->block_elements, info->block_bytes,
           info->activation, info->is_weight, info->alignment);
    fill_weights(type);
    show("dequantize", cl_dequantize(type, weights, y, K), y, 4 * K);
    show("get_rows", cl_get_rows(type, weights, K, M, ids, N, y), y, 4 * N * K);
    bool is_float = info->activation == CL_F32;
    if (!is_float) {
        const cl_type_info *own = cl_describe_type(info->activation);
        size_t size = K / own->block_elements * own->block_bytes;
        show("quantize", cl_quantize(info->activation, x, blocks, K), blocks, size);
    }
    show("dot", cl_dot(type, weights, info->activation, is_float ? (void *)x : blocks, K, y), y, 4);
    cl_product product = {type, false, 2, K, M, N, weights, stride, x, 4 * K, y, 4 * M, NULL, 0};
    show("mul_mat", cl_mul_mat(&product), y, 4 * M * N);
    if (cl_repack_layout(type) && cl_repack_size(type, K, M) <= sizeof packed) {
        show("repack", cl_repack(type, weights, stride, K, M, packed), NULL, 0);
        product.repacked = true;
        product.weights = packed;
        product.scratch_size = cl_mul_mat_scratch_size(&product);
        product.scratch = malloc(product.scratch_size);
        show("repacked", cl_mul_mat(&product), y, 4 * M * N);
        free(product.scratch);
    }
    puts("");
}

static void ngrams(void) {
    fill_weights(CL_Q8_0);
    const void *tables[] = {weights + 340, weights + 680};
    const void *projections[] = {weights + 1024, weights + 2048};
    cl_ngram_model model = {{M, 3, 1, 7, 10}, HIDDEN, CL_Q8_0, weights, tables, projections};
    cl_ngram_state state = {{0}};
    int64_t rows[2 * N];
    show("ngram_rows", cl_ngram_rows(&model.config, &state, ids, N, rows), rows, sizeof rows);
    show("ngram_embed", cl_ngram_embed(&model, &state, ids, N, y), y, 4 * N * HIDDEN);
}

int main(void) {
    const cl_type types[] = {CL_F16,     CL_Q4_0,   CL_Q8_0,    CL_Q4_K,   CL_Q5_K,   CL_Q6_K,
                             CL_IQ2_XXS, CL_IQ2_XS, CL_IQ3_XXS, CL_IQ4_NL, CL_IQ4_XS, CL_MXFP4};
    for (int i = 0; i < N * K; i++)
        x[i] = (noise() - 128) / 37.0f;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        products(types[i]);
    show("rms_norm", cl_rms_norm(x, y, K, 1e-6f), y, 4 * K);
    show("soft_max", cl_soft_max(x, y, K, 0.5f), y, 4 * K);
    show("silu", cl_silu(x, y, K), y, 4 * K);
    ngrams();
    cl_release_threads();
    printf("\nerrors %d %d %d %d\n", cl_quantize(CL_Q4_0, x, blocks, K),
           cl_quantize(CL_Q8_0, x, blocks, 1), cl_silu(NULL, y, K), cl_select_tier("none"));
    cl_status selected = cl_select_tier("generic");
    printf("%s %s %d\n", cl_status_text(selected), cl_tier(), !!cl_kernel_name(CL_OP_DOT, CL_Q4_0));
    return 0;
}
