// ggml's block formats. Half floats are kept as their bits.
#pragma once

#include <stdint.h>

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
