// Quantized kernels that return the same bits on every CPU, vector length and thread count.
//
// Formats and type ids are ggml's, byte for byte. Sizes count elements and strides count bytes.
// A buffer needs only the alignment of its widest field: 1 byte for mxfp4, 4 for f32 and q8_K,
// 2 for the rest. No function touches memory outside the buffers that it is given, and one that
// returns an error has written nothing. An empty buffer may be NULL.
// Values are not checked. Sums and products are f32: past 3.4e38 they give infinity or NaN.
//
// ---- The order of operations ----
//
// The bits are the same because every tier takes these steps, in dot products and matrix products
// alike, repacked or not. Each step rounds to nearest even in f32, and fma rounds once. Sums start
// at zero.
//
//   dw, dmin  the scales of a block of weights; da is the scale of its activations
//   S         the block's exact integer sum of sub-block scale * weight code * activation code
//   M         its exact integer sum of sub-block minimum * activation code
//   fold(a)   adds the upper half of the lanes `a` to the lower half until one lane is left, and
//             then adds +0. So no sum is -0, and a tier may pad a tail with zeros.
//
//   Dot product                For each block b or element i                   Result
//   f16                        a[i%32] = fma(w[i], x[i], a[i%32])              fold(a)
//   q8_0, q4_0, iq4_nl, mxfp4  a[b%8] = fma(dw*da, S, a[b%8])                  fold(a)
//   q6_K, iq4_xs               acc = fma(dw*S, da, acc)                        acc + 0
//   q4_K, q5_K                 acc = fma(fma(dw, S, -(dmin*M)), da, acc)       acc + 0
//   iq2_xxs, iq2_xs            as q6_K, with 2s+1 for a sub-block's scale s    acc*0.125 + 0
//   iq3_xxs                    the same                                        acc*0.25 + 0
//
//   dequantize     the bits of the `gguf` package's dequantize, signs of zero included
//   quantize q8_0  d = max(abs(x))/127; q = round(x * (1/d)); d is stored as f16
//   quantize q8_K  r = -127/m for the first element m of largest magnitude; q = round(x*r); d = 1/r
//   rms_norm       a[i%32] = fma(x, x, a[i%32]); y = x * (1/sqrt(fold(a)/n + epsilon))
//   soft_max       v = x*scale; e = exp(v - max(v)); a[i%32] += e; y = e * (1/fold(a))
//   silu           y = x / (1 + exp(-x))
//   exp            the polynomial of the library's kernels/exp.h, within 2 ulp
//
// A block of zeros quantizes to zero bytes. Nothing is promised about:
//
// - the sign and payload of a NaN, and a soft_max with a NaN or with no finite maximum;
// - quantizing a block that is not finite, or whose largest magnitude is between 0 and 4e-37;
// - q8 activations with a code of -128 or with wrong sums, which the quantizers never write;
// - a thread that has changed its rounding mode, or flushes subnormals to zero.
#ifndef CROSSLANE_KERNELS_H
#define CROSSLANE_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    CL_F32 = 0,
    CL_F16 = 1,
    CL_Q4_0 = 2,
    CL_Q8_0 = 8,
    CL_Q4_K = 12,
    CL_Q5_K = 13,
    CL_Q6_K = 14,
    CL_Q8_K = 15,
    CL_IQ2_XXS = 16,
    CL_IQ2_XS = 17,
    CL_IQ3_XXS = 18,
    CL_IQ4_NL = 20,
    CL_IQ4_XS = 23,
    CL_MXFP4 = 39,
    CL_TYPE_LIMIT = 40
} cl_type;

typedef enum {
    CL_OK = 0,
    CL_ERROR_TYPE,     // unknown type, or one that this operation does not take
    CL_ERROR_SIZE,     // negative, no whole number of blocks, or a short or misaligned stride
    CL_ERROR_ARGUMENT, // a null or misaligned pointer, an index out of range, too little scratch
    CL_ERROR_TIER,     // no such tier, or this CPU cannot run it
    CL_ERROR_SYSTEM    // no memory
} cl_status;

const char *cl_status_text(cl_status status);

// ---- Types ----

typedef struct {
    const char *name;
    int32_t block_elements;
    int32_t block_bytes;
    cl_type activation; // what cl_mul_mat converts its f32 activations to
    bool is_weight;     // has a dot product and a dequantizer
    bool can_repack;
    int32_t alignment; // in bytes, of a buffer and of a stride
} cl_type_info;

// NULL for an unknown type.
const cl_type_info *cl_describe_type(cl_type type);

// ---- Tiers: "generic", "avx2", "avx512", "avx512vnni", "neon", "dotprod", "i8mm", "rvv" ----

typedef enum {
    CL_OP_QUANTIZE,
    CL_OP_DEQUANTIZE,
    CL_OP_DOT,     // with the type's own activation type
    CL_OP_DOT_F16, // f16 weights with f16 activations
    CL_OP_MATVEC,  // plain rows with one activation row; a tier may leave it to CL_OP_DOT
    CL_OP_GEMV,    // repacked rows with one activation row
    CL_OP_GEMM,    // repacked rows with a tile of activation rows
    CL_OP_RMS_NORM,
    CL_OP_SOFT_MAX,
    CL_OP_SILU,
    CL_OP_PANELS, // plain rows with several activation rows; a tier may leave it to CL_OP_DOT
    CL_OP_LIMIT
} cl_op;

// The tier in use: the best that the CPU has, unless another was selected.
const char *cl_tier(void);

// NULL selects the best again. Call it while no kernel runs, and repack weights afterwards.
cl_status cl_select_tier(const char *tier);

// The symbol of the function that serves the operation in this tier, or NULL if there is none.
const char *cl_kernel_name(cl_op op, cl_type type);

// ---- Rows ----

// To q8_0 or q8_K. Ties round to even. Input must be finite, and for q8_0 of a magnitude below
// 8321040 = 127 * 65520: from there on the block's f16 scale is infinite, and so a product with it
// is infinite or NaN. A q8_0 block whose magnitudes are all below 3.7e-6 gets a scale of zero.
// Below 0.0078 its scale is subnormal, and loses precision.
cl_status cl_quantize(cl_type type, const float *source, void *blocks, int64_t n);

cl_status cl_dequantize(cl_type type, const void *blocks, float *values, int64_t n);

// `activation_type` is the weight type's own, or CL_F16 for f16 weights.
cl_status cl_dot(cl_type type, const void *weights, cl_type activation_type,
                 const void *activations, int64_t n, float *result);

// Dequantizes rows ids[0..count) of a table of `rows` x `k` into consecutive rows of `values`.
cl_status cl_get_rows(cl_type type, const void *table, int64_t k, int64_t rows, const int32_t *ids,
                      int64_t count, float *values);

// y = x / sqrt(mean(x^2) + epsilon). In these three, y may be x.
// A sum of squares past 3.4e38 gives zeros, and a mean(x^2) + epsilon of 0 gives infinity or NaN.
cl_status cl_rms_norm(const float *x, float *y, int64_t n, float epsilon);

// y = exp(scale * x) / sum(exp(scale * x)). With a positive scale, an x of -infinity gives 0.
// The largest scale * x must be finite in f32.
cl_status cl_soft_max(const float *x, float *y, int64_t n, float scale);

// y = x / (1 + exp(-x))
cl_status cl_silu(const float *x, float *y, int64_t n);

// ---- Matrix products ----

// The layout that cl_repack writes in this tier, such as "q6_K_8x8"; NULL if the type has none.
const char *cl_repack_layout(cl_type type);

// Bytes that `m` repacked rows of `k` elements take; 0 if the type or the size is wrong.
size_t cl_repack_size(cl_type type, int64_t k, int64_t m);

// Any row count will do: rows past the last whole tile are kept plain. `packed` is 4-byte aligned.
cl_status cl_repack(cl_type type, const void *weights, size_t weight_stride, int64_t k, int64_t m,
                    void *packed);

// output[j][i] = cl_dot(weight row i, activation row j converted to the type's activation type)
// Unless the weights are f16, the activations must be within the limits of cl_quantize.
typedef struct {
    cl_type type;
    bool repacked;   // `weights` comes from cl_repack, and `weight_stride` is ignored
    int32_t threads; // at most this many, the caller included; 0 counts as 1
    int64_t k;       // elements in a row
    int64_t m;       // weight rows
    int64_t n;       // activation rows
    const void *weights;
    size_t weight_stride;
    const float *activations;
    size_t activation_stride;
    float *output;
    size_t output_stride;
    void *scratch; // 4-byte aligned; NULL lets the library allocate
    size_t scratch_size;
} cl_product;

// Depends on the tier, the type, `repacked` and the three sizes alone; 0 if they are wrong.
size_t cl_mul_mat_scratch_size(const cl_product *product);

// Threads come from one pool that lasts between calls. Calls from several threads are safe, and so
// is a call after fork(). If the system has no more threads to give, fewer do the work.
cl_status cl_mul_mat(const cl_product *product);

// Ends the pool's threads, as is needed before unloading the library. The next threaded product
// starts them again.
void cl_release_threads(void);

// ---- LongCat n-gram embedding ----
//
// The input layer of LongCat-Flash-Lite, which has vocabulary = 131072, order = 4, splits = 4,
// eos = 2 and base_rows = 78 * 131072.
//
// Table t hashes n-grams of length 2 + t / splits. Let c[0] be the token, and c[k] the token k
// places back. That is 0 before the start of the sequence, and at or before an earlier EOS; an EOS
// itself still sees its predecessors. The row is sum(c[k] * vocabulary^k) modulo the table's rows.

enum { CL_NGRAM_MAX_ORDER = 8, CL_NGRAM_MAX_SPLITS = 1024, CL_NGRAM_BASE_ROW_BITS = 32 };

// There are splits * (order - 1) tables. Table t has base_rows + 2t + 1 rows.
typedef struct {
    int32_t vocabulary;
    int32_t order;  // the longest n-gram, 2 to CL_NGRAM_MAX_ORDER
    int32_t splits; // tables for each n-gram length
    int32_t eos;
    int64_t base_rows; // at most 2^CL_NGRAM_BASE_ROW_BITS, which keeps the hash within 64 bits
} cl_ngram_config;

// A sequence's last order - 1 tokens, so any split into batches gives the same rows. All zeros is
// the start of a sequence. A call that fails leaves it as it was.
typedef struct {
    int32_t previous[CL_NGRAM_MAX_ORDER - 1];
} cl_ngram_state;

// rows[p * tables + t] = the row of table t for tokens[p]. Advances the state.
cl_status cl_ngram_rows(const cl_ngram_config *config, cl_ngram_state *state, const int32_t *tokens,
                        int64_t count, int64_t *rows);

// With width = hidden / tables: tables[t] has rows of `width`, projections[t] has `hidden` rows of
// `width` in f16, and `embeddings` has `vocabulary` rows of `hidden`.
typedef struct {
    cl_ngram_config config;
    int64_t hidden;
    cl_type table_type; // of `embeddings` and `tables`
    const void *embeddings;
    const void *const *tables;
    const void *const *projections;
} cl_ngram_model;

// output[p] = (embedding + the sum of the projected table rows) / (1 + tables). Advances the state.
// The tables are added in turn, and a projection is the f16 dot product with the decoded row.
cl_status cl_ngram_embed(const cl_ngram_model *model, cl_ngram_state *state, const int32_t *tokens,
                         int64_t count, float *output);

#ifdef __cplusplus
}
#endif
#endif
