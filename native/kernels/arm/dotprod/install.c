#include "arm/install.h"

void cl_install_dotprod(cl_kernels *kernels) {
    CL_EACH_TUNED(CL_INSTALL_KERNEL, dot, dotprod)
    CL_EACH_REPACKED(ARM_INSTALL_TILING, dotprod, dotprod)
    cl_install_panels_dotprod(kernels);
}
