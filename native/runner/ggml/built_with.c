// This file has no code, and is compiled with the options of ggml's kernels.
// Where ggml has no query for a tier, or has one only in newer trees, cpu/ names it.
#include XL_CPU_HEADER

#ifndef XL_COMPILED_TIER
#define XL_COMPILED_TIER ""
#endif

const char xl_compiled_tier[] = XL_COMPILED_TIER;
