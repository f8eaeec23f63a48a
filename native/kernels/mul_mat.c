// A product in two parallel steps: quantize the activations, then multiply patch by patch.
// A "column" is one activation row, which gives one row of the output.
#include <stdlib.h>

#include "pool.h"
#include "repack.h"

enum {
    PATCH_WEIGHT_BYTES = 128 << 10, // stay in the L2 cache while the patch's columns pass by
    PATCH_COLUMNS = 64,
    PANEL_PATCH_ROWS = 192,
    PANEL_PATCH_COLUMNS = 128, // stay in the L2 cache while the patch's panels pass by
    PATCHES_PER_THREAD = 4,    // so that a thread that starts late costs little
    PLAIN_ROW_STEP = 8,        // matvec kernels take several rows at a time
    STACK_SCRATCH_BYTES = 16 << 10,
};

// The first rows meet the first columns a tile of activations at a time, in panels or by a gemm.
// The rest goes column by column. The scratch holds those tiles, then each column that is needed
// plain.
typedef struct {
    const cl_product *product;
    const cl_kernels *kernels;
    const cl_tiling *tiling; // NULL for plain weights
    const cl_panels *panels; // NULL if this product uses none
    cl_type activation;

    int64_t tiled_rows; // the first rows of repacked weights
    size_t tile_bytes;
    const char *plain_rows;
    size_t plain_row_stride;

    int64_t wide_rows, wide_columns, row_step, column_step;
    cl_pack_activations_fn *pack_activations;
    int64_t activation_tiles;
    size_t activation_tile_bytes;
    int64_t first_plain_column, plain_columns; // those to quantize one by one
    size_t plain_column_bytes;
    char *scratch;

    int64_t patch_rows, patch_columns, patches_per_column;
} plan;

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static int64_t round_up(int64_t a, int64_t step) {
    return divide_up(a, step) * step;
}

static cl_status check_shape(const cl_product *p) {
    if (!p)
        return CL_ERROR_ARGUMENT;
    if (!cl_is_weight(p->type) || (p->repacked && !cl_types[p->type].can_repack))
        return CL_ERROR_TYPE;
    const bool fits = cl_is_row_length(p->type, p->k) &&
                      cl_is_extent(p->m, cl_row_bytes(p->type, p->k)) &&
                      cl_is_extent(p->n, cl_row_bytes(CL_F32, p->k));
    return fits ? CL_OK : CL_ERROR_SIZE;
}

static cl_status check_buffers(const cl_product *p) {
    CL_TRY(p->repacked ? cl_check_buffer(p->weights, CL_TILE_ALIGNMENT, p->k == 0 || p->m == 0)
                       : cl_check_rows(p->type, p->weights, p->k, p->m, p->weight_stride));
    CL_TRY(cl_check_rows(CL_F32, p->activations, p->k, p->n, p->activation_stride));
    CL_TRY(cl_check_rows(CL_F32, p->output, p->m, p->n, p->output_stride));
    return p->threads < 0 ? CL_ERROR_ARGUMENT : CL_OK;
}

static void plan_wide_part(plan *plan, int64_t rows, int64_t columns, int64_t tile_bytes,
                           cl_pack_activations_fn *pack) {
    const cl_product *p = plan->product;
    if (p->m < rows || p->n < columns)
        return;
    plan->row_step = rows;
    plan->column_step = columns;
    plan->wide_rows = p->m - p->m % rows;
    plan->wide_columns = p->n - p->n % columns;
    plan->pack_activations = pack;
    plan->activation_tiles = pack ? p->n / columns : 0;
    plan->activation_tile_bytes = (size_t)round_up(tile_bytes, CL_TILE_ALIGNMENT);
}

// Decides which rows and columns go which way. Returns the bytes of scratch that this takes.
static size_t plan_layout(plan *plan, const cl_product *p) {
    plan->product = p;
    plan->kernels = cl_active_kernels();
    plan->activation = cl_types[p->type].activation;
    const cl_tiling *tiling = plan->tiling = p->repacked ? plan->kernels->tiling[p->type] : NULL;
    const cl_panels *panels = plan->kernels->panels[p->type];
    const int64_t blocks = cl_block_count(p->type, p->k);
    plan->row_step = tiling ? tiling->rows : PLAIN_ROW_STEP;
    plan->column_step = 1;
    if (tiling) {
        plan->tiled_rows = p->m - p->m % tiling->rows;
        plan->tile_bytes = cl_tile_bytes(tiling, p->type, p->k);
    }
    if (panels && (!tiling || panels->tiled)) {
        plan_wide_part(plan, panels->rows, panels->columns,
                       (blocks + panels->padded_blocks) * panels->activation_block_bytes,
                       panels->pack_activations);
        plan->panels = plan->wide_rows ? panels : NULL;
    } else if (tiling) {
        plan_wide_part(plan, tiling->rows, tiling->columns, blocks * tiling->activation_block_bytes,
                       tiling->pack_activations);
    }
    if (plan->activation == CL_F32)
        return plan->activation_tiles * plan->activation_tile_bytes;
    plan->first_plain_column = plan->wide_rows == p->m ? plan->wide_columns : 0;
    plan->plain_columns = p->n - plan->first_plain_column;
    plan->plain_column_bytes = cl_row_bytes(plan->activation, p->k);
    return plan->activation_tiles * plan->activation_tile_bytes +
           (size_t)round_up(plan->plain_columns * (int64_t)plan->plain_column_bytes,
                            CL_TILE_ALIGNMENT);
}

static const char *weight_tile(const plan *plan, int64_t row) {
    return (const char *)plan->product->weights + row / plan->tiling->rows * plan->tile_bytes;
}

static char *activation_tile(const plan *plan, int64_t index) {
    return plan->scratch + index * plan->activation_tile_bytes;
}

static char *quantized_column(const plan *plan, int64_t column) {
    return activation_tile(plan, plan->activation_tiles) +
           (column - plan->first_plain_column) * plan->plain_column_bytes;
}

static const float *source_column(const cl_product *p, int64_t column) {
    return (const float *)((const char *)p->activations + column * p->activation_stride);
}

static float *output_at(const cl_product *p, int64_t column, int64_t row) {
    return (float *)((char *)p->output + column * p->output_stride) + row;
}

static void quantize_activations(const void *context, int64_t index) {
    const plan *plan = context;
    const cl_product *p = plan->product;
    if (index < plan->activation_tiles) {
        plan->pack_activations(source_column(p, index * plan->column_step), p->activation_stride,
                               p->k, activation_tile(plan, index));
    } else {
        const int64_t column = plan->first_plain_column + index - plan->activation_tiles;
        plan->kernels->quantize[plan->activation].run(source_column(p, column),
                                                      quantized_column(plan, column), p->k);
    }
}

typedef struct {
    int64_t first, end;
} range;

static void multiply_panels(const plan *plan, range rows, range columns) {
    const cl_product *p = plan->product;
    const size_t stride = plan->tiling ? plan->tile_bytes / plan->tiling->rows : p->weight_stride;
    const bool is_packed = plan->pack_activations;
    const cl_patch patch = {
        .weights = (const char *)p->weights + rows.first * stride,
        .weight_stride = stride,
        .activations = is_packed ? activation_tile(plan, columns.first / plan->column_step)
                                 : (const char *)source_column(p, columns.first),
        .activation_stride =
            is_packed ? plan->activation_tile_bytes : plan->column_step * p->activation_stride,
        .k = p->k,
        .m = rows.end - rows.first,
        .n = columns.end - columns.first,
        .output = output_at(p, columns.first, rows.first),
        .output_stride = p->output_stride,
    };
    (plan->tiling ? plan->panels->tiled : plan->panels->plain)(&patch);
}

static void multiply_by_gemm(const plan *plan, range rows, range columns) {
    const cl_product *p = plan->product;
    const cl_tiling *tiling = plan->tiling;
    const char *weights = weight_tile(plan, rows.first);
    const int64_t tiles = (rows.end - rows.first) / tiling->rows;
    for (int64_t column = columns.first; column < columns.end; column += tiling->columns)
        tiling->gemm(weights, activation_tile(plan, column / tiling->columns), p->k, tiles,
                     output_at(p, column, rows.first), p->output_stride);
}

static void multiply_by_gemv(const plan *plan, range rows, range columns) {
    const cl_product *p = plan->product;
    const char *weights = weight_tile(plan, rows.first);
    const int64_t tiles = (rows.end - rows.first) / plan->tiling->rows;
    for (int64_t column = columns.first; column < columns.end; column++)
        plan->tiling->gemv(weights, quantized_column(plan, column), p->k, tiles,
                           output_at(p, column, rows.first));
}

static void multiply_plain_rows(const plan *plan, range rows, range columns) {
    const cl_product *p = plan->product;
    cl_matvec_fn *matvec = plan->kernels->matvec[p->type].run;
    cl_dot_fn *dot = plan->kernels->dot[p->type].run;
    const size_t stride = plan->plain_row_stride;
    const char *weights = plan->plain_rows + (rows.first - plan->tiled_rows) * stride;
    const int64_t k = p->k, count = rows.end - rows.first;
    for (int64_t column = columns.first; column < columns.end; column++) {
        const void *activations = plan->activation == CL_F32
                                      ? (const void *)source_column(p, column)
                                      : quantized_column(plan, column);
        float *output = output_at(p, column, rows.first);
        if (matvec)
            matvec(weights, stride, activations, k, count, output);
        else
            for (int64_t row = 0; row < count; row++)
                output[row] = dot(weights + row * stride, activations, k);
    }
}

static int64_t clamp(int64_t value, range limits) {
    return value < limits.first ? limits.first : smaller(value, limits.end);
}

static void multiply_columns(const plan *plan, range rows, range columns) {
    const int64_t border = clamp(plan->tiled_rows, rows);
    if (rows.first < border)
        multiply_by_gemv(plan, (range){rows.first, border}, columns);
    if (border < rows.end)
        multiply_plain_rows(plan, (range){border, rows.end}, columns);
}

static void multiply(const plan *plan, range rows, range columns) {
    const range wide_rows = {rows.first, clamp(plan->wide_rows, rows)};
    const range wide_columns = {columns.first, clamp(plan->wide_columns, columns)};
    if (wide_rows.first < wide_rows.end && wide_columns.first < wide_columns.end)
        (plan->panels ? multiply_panels : multiply_by_gemm)(plan, wide_rows, wide_columns);
    if (wide_columns.end < columns.end)
        multiply_columns(plan, wide_rows, (range){wide_columns.end, columns.end});
    multiply_columns(plan, (range){wide_rows.end, rows.end}, columns);
}

static void multiply_patch(const void *context, int64_t index) {
    const plan *plan = context;
    const int64_t row = index % plan->patches_per_column * plan->patch_rows;
    const int64_t column = index / plan->patches_per_column * plan->patch_columns;
    multiply(plan, (range){row, smaller(row + plan->patch_rows, plan->product->m)},
             (range){column, smaller(column + plan->patch_columns, plan->product->n)});
}

// Cuts the output at tile borders. Returns the number of patches.
static int64_t plan_patches(plan *plan) {
    const cl_product *p = plan->product;
    int64_t rows = p->m;
    if (plan->panels)
        rows = plan->panels->patch_rows ? plan->panels->patch_rows : PANEL_PATCH_ROWS;
    else if (p->n > 1) // a single column reads each weight once, so no cache can help it
        rows = divide_up(PATCH_WEIGHT_BYTES, (int64_t)cl_row_bytes(p->type, p->k));
    if (p->threads > 1)
        rows = smaller(rows, divide_up(p->m, (int64_t)p->threads * PATCHES_PER_THREAD));
    plan->patch_rows = round_up(rows, plan->row_step);
    plan->patch_columns =
        round_up(plan->panels ? PANEL_PATCH_COLUMNS : PATCH_COLUMNS, plan->column_step);
    plan->patches_per_column = divide_up(p->m, plan->patch_rows);
    return plan->patches_per_column * divide_up(p->n, plan->patch_columns);
}

static void run(plan *plan, void *scratch) {
    const cl_product *p = plan->product;
    plan->scratch = scratch;
    plan->plain_rows = p->repacked ? weight_tile(plan, plan->tiled_rows) : p->weights;
    plan->plain_row_stride = p->repacked ? cl_row_bytes(p->type, p->k) : p->weight_stride;
    cl_parallel_for(p->threads, plan->activation_tiles + plan->plain_columns, quantize_activations,
                    plan);
    if (p->n == 1 && p->threads <= 1)
        multiply_columns(plan, (range){0, p->m}, (range){0, 1});
    else
        cl_parallel_for(p->threads, plan_patches(plan), multiply_patch, plan);
}

static cl_status run_with_own_scratch(plan *plan, size_t bytes) {
    _Alignas(64) char on_stack[STACK_SCRATCH_BYTES];
    void *scratch = bytes <= sizeof on_stack
                        ? on_stack
                        : aligned_alloc(64, (size_t)round_up((int64_t)bytes, 64));
    if (!scratch)
        return CL_ERROR_SYSTEM;
    run(plan, scratch);
    if (scratch != on_stack)
        free(scratch);
    return CL_OK;
}

size_t cl_mul_mat_scratch_size(const cl_product *product) {
    return check_shape(product) == CL_OK ? plan_layout(&(plan){0}, product) : 0;
}

cl_status cl_mul_mat(const cl_product *product) {
    CL_TRY(check_shape(product));
    CL_TRY(check_buffers(product));
    if (product->m == 0 || product->n == 0)
        return CL_OK;
    if (product->k == 0) {
        for (int64_t column = 0; column < product->n; column++)
            __builtin_memset(output_at(product, column, 0), 0, cl_row_bytes(CL_F32, product->m));
        return CL_OK;
    }
    plan plan = {0};
    const size_t bytes = plan_layout(&plan, product);
    if (!product->scratch)
        return run_with_own_scratch(&plan, bytes);
    if (product->scratch_size < bytes)
        return CL_ERROR_ARGUMENT;
    CL_TRY(cl_check_buffer(product->scratch, CL_TILE_ALIGNMENT, bytes == 0));
    run(&plan, product->scratch);
    return CL_OK;
}
