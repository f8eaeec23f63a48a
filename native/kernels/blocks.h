// ggml's block formats, and the table of the quantized weight types. Half floats are kept as bits.
#pragma once

#include <stdint.h>

// A row has the type's name, its id, and the type of its activations. Its first word says which
// kernels it has, and every tier declares and installs them from that:
//
//   PORTABLE  a dequantizer and a dot product in generic/, on which all tiers fall back
//   TUNED     those and panels on every ISA too
//   REPACKED  and a repacked layout on every ISA
#define CL_TYPE_TABLE(PORTABLE, TUNED, REPACKED, ...)                                              \
    REPACKED(q8_0, CL_Q8_0, q8_0, __VA_ARGS__)                                                     \
    TUNED(q4_0, CL_Q4_0, q8_0, __VA_ARGS__)                                                        \
    TUNED(iq4_nl, CL_IQ4_NL, q8_0, __VA_ARGS__)                                                    \
    TUNED(mxfp4, CL_MXFP4, q8_0, __VA_ARGS__)                                                      \
    REPACKED(q4_K, CL_Q4_K, q8_K, __VA_ARGS__)                                                     \
    REPACKED(q5_K, CL_Q5_K, q8_K, __VA_ARGS__)                                                     \
    REPACKED(q6_K, CL_Q6_K, q8_K, __VA_ARGS__)                                                     \
    TUNED(iq4_xs, CL_IQ4_XS, q8_K, __VA_ARGS__)                                                    \
    TUNED(iq2_xxs, CL_IQ2_XXS, q8_K, __VA_ARGS__)                                                  \
    TUNED(iq2_xs, CL_IQ2_XS, q8_K, __VA_ARGS__)                                                    \
    TUNED(iq3_xxs, CL_IQ3_XXS, q8_K, __VA_ARGS__)

// Each expands DO(name, id, activation, ...) for the rows of its kind and of the later kinds.
#define CL_EACH_QUANTIZED(DO, ...) CL_TYPE_TABLE(DO, DO, DO, __VA_ARGS__)
#define CL_EACH_TUNED(DO, ...) CL_TYPE_TABLE(CL_SKIP, DO, DO, __VA_ARGS__)
#define CL_EACH_REPACKED(DO, ...) CL_TYPE_TABLE(CL_SKIP, CL_SKIP, DO, __VA_ARGS__)
#define CL_SKIP(...)

enum { CL_BLOCK = 32, CL_SUPER_BLOCK = 256 };

typedef uint16_t cl_half;

typedef struct {
    cl_half d;
    uint8_t qs[16];
} cl_block_q4_0, cl_block_iq4_nl;

typedef struct {
    uint8_t e;
    uint8_t qs[16];
} cl_block_mxfp4;

typedef struct {
    cl_half d;
    int8_t qs[32];
} cl_block_q8_0;

typedef struct {
    float d;
    int8_t qs[256];
    int16_t bsums[16];
} cl_block_q8_K;

typedef struct {
    cl_half d, dmin;
    uint8_t scales[12];
    uint8_t qs[128];
} cl_block_q4_K;

typedef struct {
    cl_half d, dmin;
    uint8_t scales[12];
    uint8_t qh[32];
    uint8_t qs[128];
} cl_block_q5_K;

typedef struct {
    uint8_t ql[128];
    uint8_t qh[64];
    int8_t scales[16];
    cl_half d;
} cl_block_q6_K;

typedef struct {
    cl_half d;
    uint16_t scales_high;
    uint8_t scales_low[4];
    uint8_t qs[128];
} cl_block_iq4_xs;

typedef struct {
    cl_half d;
    struct {
        uint8_t grid[4];
        uint16_t signs_and_scale[2]; // one 32-bit word on 2-byte alignment
    } groups[8];
} cl_block_iq2_xxs;

typedef struct {
    cl_half d;
    uint16_t qs[32];
    uint8_t scales[8];
} cl_block_iq2_xs;

typedef struct {
    cl_half d;
    uint8_t grid[64];
    uint16_t signs_and_scale[8][2]; // 32-bit words on 2-byte alignment
} cl_block_iq3_xxs;
