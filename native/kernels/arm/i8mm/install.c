#include "arm/install.h"

// With a single activation row half of each smmla would be wasted, so dots and gemv stay.
void cl_install_i8mm(cl_kernels *kernels) {
    CL_EACH_REPACKED(ARM_INSTALL_TILING, dotprod, i8mm)
    cl_install_panels_i8mm(kernels);
}
