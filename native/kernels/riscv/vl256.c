// The kernels of sized.h for registers of exactly 256 bits.
#define VLEN 256
#define KERNEL(name) cl_##name##_rvv_vl256
#define INSTALLER cl_install_rvv_vl256
#include "sized.h"
