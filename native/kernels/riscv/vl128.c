// The kernels of sized.h for registers of exactly 128 bits.
#define VLEN 128
#define KERNEL(name) cl_##name##_rvv_vl128
#define INSTALLER cl_install_rvv_vl128
#include "sized.h"
