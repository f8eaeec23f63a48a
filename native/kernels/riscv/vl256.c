// The kernels of sized_template.h for registers of exactly 256 bits.
#define VLEN 256
#define TIER rvv_vl256
#include "sized_template.h"
