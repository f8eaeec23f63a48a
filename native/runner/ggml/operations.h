// The functions behind the rows of xl_operations, other than the products.
#pragma once

#include "adapter.h"

// rows.c: the output has the shape of the first input
void xl_add(xl_call *call);
void xl_mul(xl_call *call);
void xl_scale(xl_call *call);
void xl_norm(xl_call *call);
void xl_rms_norm(xl_call *call);
void xl_l2_norm(xl_call *call);
void xl_group_norm(xl_call *call);
void xl_soft_max(xl_call *call);
void xl_soft_max_back(xl_call *call);
void xl_cross_entropy_loss_back(xl_call *call);
void xl_silu(xl_call *call);
void xl_gelu(xl_call *call);
void xl_gelu_quick(xl_call *call);
void xl_swiglu(xl_call *call);
void xl_geglu(xl_call *call);
void xl_geglu_quick(xl_call *call);

// rope.c
void xl_rope(xl_call *call);
void xl_rope_back(xl_call *call);

// tables.c: rows that are copied, looked up or put in place
void xl_cpy(xl_call *call);
void xl_cont(xl_call *call);
void xl_dup(xl_call *call);
void xl_get_rows(xl_call *call);
void xl_get_rows_back(xl_call *call);
void xl_set_rows(xl_call *call);
void xl_add_id(xl_call *call);
void xl_acc(xl_call *call);

// sums.c: convolutions, and other sums of products
void xl_conv_2d(xl_call *call);
void xl_conv_2d_dw(xl_call *call);
void xl_conv_3d(xl_call *call);
void xl_conv_transpose_1d(xl_call *call);
void xl_conv_transpose_2d(xl_call *call);
void xl_out_prod(xl_call *call);
void xl_mul_mat_hadamard(xl_call *call);
void xl_lightning_indexer(xl_call *call);

// attention.c
void xl_flash_attn_ext(xl_call *call);

// recurrent.c: operations with a state
void xl_ssm_conv(xl_call *call);
void xl_ssm_scan(xl_call *call);
void xl_rwkv_wkv6(xl_call *call);
void xl_rwkv_wkv7(xl_call *call);
void xl_gated_linear_attn(xl_call *call);
void xl_gated_delta_net(xl_call *call);
