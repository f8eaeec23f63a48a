// The kernels of sized.h for registers of any length above 256 bits.
#define VLEN 512
#define KERNEL(name) cl_##name##_rvv
#define INSTALLER cl_install_rvv_wide
#include "sized.h"
