// Plain rows of each quantized type times many activation rows, with smmla.
#define KERNEL(name) cl_matmul_##name##_i8mm
#define INSTALLER cl_install_panels_i8mm
#include "arm/unpack.h"
