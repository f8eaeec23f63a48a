// The kernels of sized_template.h for registers of any length above 256 bits.
#define VLEN 512
#define TIER rvv
#include "sized_template.h"
