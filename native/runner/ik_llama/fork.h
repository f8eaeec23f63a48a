// ik_llama.cpp as a subject. Where its API is ggml's, the functions of ../ggml serve it.
#pragma once

#include "../ggml/operations.h"
#include "ggml-cpu.h"

// The fork exports these for its model loader, from a header that is not public.
void iqk_repack_tensor(struct ggml_tensor *tensor);
int iqk_repacked_type(const struct ggml_tensor *tensor);

// adapter.c
// The rows in a group of an interleaved type, and otherwise 1.
int xl_interleaved_rows(enum ggml_type type);
// What a matrix of so many rows is repacked to. Its own type, if it stays plain.
enum ggml_type xl_repacked_type(enum ggml_type type, int rows);

// products.c
void xl_iqk_mul_mat(xl_call *call);
void xl_iqk_mul_mat_repack(xl_call *call);
void xl_iqk_mul_mat_id(xl_call *call);
void xl_iqk_flash_attn_ext(xl_call *call);
void xl_iqk_repack(xl_call *call);
void xl_iqk_dequantize(xl_call *call);
void xl_iqk_round_trip(xl_call *call);

// offers.c
void xl_list_forms(FILE *json, enum ggml_type type);
