// The tier that has AVX-512 with VNNI.
#include "kernels.h"

CL_EACH_TUNED(CL_DECLARE_RECORD, panels, avx512vnni)

void cl_install_avx512vnni(cl_kernels *kernels) {
    CL_EACH_TUNED(CL_INSTALL_RECORD, panels, avx512vnni)
}
