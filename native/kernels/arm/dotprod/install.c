#include "arm/install.h"

void cl_install_dotprod(cl_kernels *kernels) {
    ARM_INSTALL_DOTS(kernels, dotprod);
    ARM_INSTALL_TILINGS(kernels, dotprod, dotprod);
    cl_install_panels_dotprod(kernels);
}
