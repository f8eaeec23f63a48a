#include "arm/install.h"

// With a single activation row half of each smmla would be wasted, so only gemm changes.
void cl_install_i8mm(cl_kernels *kernels) {
    ARM_INSTALL_TILINGS(kernels, dotprod, i8mm);
}
