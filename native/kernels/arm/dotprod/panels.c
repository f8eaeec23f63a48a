// Plain rows of each quantized type times many activation rows, with sdot.
#define KERNEL(name) cl_matmul_##name##_dotprod
#define INSTALLER cl_install_panels_dotprod
#include "arm/unpack.h"
