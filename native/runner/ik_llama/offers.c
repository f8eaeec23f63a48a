// Each operation is one row of the table at the end.
#include "fork.h"

static bool is_f32(int type) {
    return type == GGML_TYPE_F32;
}

static bool is_f32_or_f16(int type) {
    return type == GGML_TYPE_F32 || type == GGML_TYPE_F16;
}

static bool is_float(int type) {
    return is_f32_or_f16(type) || type == GGML_TYPE_BF16;
}

static bool is_plain(int type) {
    return xl_interleaved_rows(type) == 1;
}

// Such a type is tested as the repacked form of the plain one.
static bool comes_from_repacking(int type) {
    for (int plain = 0; plain < GGML_TYPE_COUNT; plain++)
        if (plain != type && ggml_internal_get_type_traits(plain).vec_dot &&
            (int)xl_repacked_type(plain, 16) == type)
            return true;
    return false;
}

static bool is_weight(int type) {
    return ggml_internal_get_type_traits(type).vec_dot &&
           (is_plain(type) || !comes_from_repacking(type));
}

static bool is_plain_weight(int type) {
    return is_weight(type) && is_plain(type);
}

// Their quantizers first cluster tens of thousands of points, which takes far too long under QEMU.
static bool is_trellis(int type) {
    return strstr(ggml_type_name(type), "_kt");
}

// That of q4_0 fits its scale, so no rule gives its bytes.
static bool has_quantizer(int type) {
    return is_plain_weight(type) && type != GGML_TYPE_Q4_0 && !is_trellis(type) &&
           ggml_internal_get_type_traits(type).from_float;
}

// Three of them first build their quantizer's tables, which takes longer than a call may.
static bool has_dequantizer(int type) {
    const char *name = ggml_type_name(type);
    bool is_slow = !strcmp(name, "iq1_kt") || !strcmp(name, "iq2_kt") || !strcmp(name, "iq3_kt");
    return is_weight(type) && ggml_internal_get_type_traits(type).to_float && !is_slow;
}

static bool can_go_round(int type) {
    ggml_type_traits_t traits = ggml_internal_get_type_traits(type);
    return traits.is_quantized && traits.from_float && traits.to_float && !is_trellis(type);
}

static bool has_rows(int type) {
    return is_f32(type) || (is_plain(type) && has_dequantizer(type));
}

static bool has_attention(int type) {
    return type == GGML_TYPE_F16 || type == GGML_TYPE_Q8_0 || type == GGML_TYPE_Q6_0;
}

static bool can_repack(int type) {
    return is_plain_weight(type) && ggml_is_quantized(type) &&
           (int)xl_repacked_type(type, 16) != type;
}

// What the fork keeps its keys and values in.
static bool is_cached(int type) {
    return is_float(type) || (has_quantizer(type) && ggml_blck_size(type) == 32 &&
                              type != GGML_TYPE_MXFP4 && !ggml_row_size(type, 0));
}

void xl_list_forms(FILE *json, enum ggml_type type) {
    if (!is_plain(type))
        fputs(" interleaved", json);
    if (!is_weight(type))
        return;
    fputs(" soft-max-mask row-views batches" TREE_FORMS, json);
    if (ggml_is_quantized(type))
        fputs(" iqk", json);
    if (has_attention(type))
        fputs(" iqk-attention" BUILT_HEADS, json);
    if (xl_repacked_type(type, 4) != type)
        fputs(" repacked-in-fours", json);
}

const xl_operation xl_operations[] = {
    {"quantize", xl_quantize, XL_MATRICES, has_quantizer},
    {"dequantize", xl_iqk_dequantize, XL_MATRICES, has_dequantizer},
    {"round_trip", xl_iqk_round_trip, XL_MATRICES, can_go_round},
    {"repack", xl_iqk_repack, XL_MATRICES, can_repack},
    {"vec_dot", xl_vec_dot, XL_MATRICES, is_float},
    {"mul_mat", xl_iqk_mul_mat, XL_VIEWS, is_weight},
    {"mul_mat_repack", xl_iqk_mul_mat_repack, XL_MATRICES, can_repack},
    {"mul_mat_id", xl_iqk_mul_mat_id, XL_MATRICES, is_weight},
    {"flash_attn_ext", xl_iqk_flash_attn_ext, XL_VIEWS, has_attention},
    {"get_rows", xl_get_rows, XL_VIEWS, has_rows},
    {"get_rows_back", xl_get_rows_back, XL_VIEWS, is_f32_or_f16},
    {"cpy", xl_cpy, XL_VIEWS, is_cached},
    {"cont", xl_cont, XL_VIEWS, is_float},
    {"dup", xl_dup, XL_VIEWS, is_float},
    {"add", xl_add, XL_VIEWS, is_f32},
    {"acc", xl_acc, XL_VIEWS, is_f32},
    {"mul", xl_mul, XL_VIEWS, is_f32},
    {"scale", xl_scale, XL_VIEWS, is_f32},
    {"norm", xl_norm, XL_VIEWS, is_f32},
    {"rms_norm", xl_rms_norm, XL_VIEWS, is_f32},
    {"group_norm", xl_group_norm, XL_VIEWS, is_f32},
    {"l2_norm", xl_l2_norm, XL_VIEWS, is_f32},
    {"soft_max", xl_soft_max, XL_VIEWS, is_f32},
    {"silu", xl_silu, XL_VIEWS, is_f32},
    {"gelu", xl_gelu, XL_VIEWS, is_f32},
    {"gelu_quick", xl_gelu_quick, XL_VIEWS, is_f32},
    {"swiglu", xl_swiglu, XL_VIEWS, is_f32},
    {"geglu", xl_geglu, XL_VIEWS, is_f32},
    {"geglu_quick", xl_geglu_quick, XL_VIEWS, is_f32},
    {"rope", xl_rope, XL_VIEWS, is_f32_or_f16},
    {"out_prod", xl_out_prod, XL_VIEWS, is_f32},
    {"set_rows", xl_set_rows, XL_VIEWS, is_cached},
    {"add_id", xl_add_id, XL_VIEWS, is_f32},
    {"conv_transpose_1d", xl_conv_transpose_1d, XL_VIEWS, is_f32_or_f16},
    {0},
};
