// The kernels of sized_template.h for registers of exactly 128 bits.
#define VLEN 128
#define TIER rvv_vl128
#include "sized_template.h"
