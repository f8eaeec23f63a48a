#include "dispatch.h"

#include <pthread.h>
#include <string.h>

#include "cpu.h"
#include "types.h"

// Those that were built, each on top of the one before it.
static const struct {
    const char *name;
    unsigned needs;
    void (*install)(cl_kernels *kernels);
} tiers[] = {
    {"generic", 0, cl_install_generic},
#ifdef CL_HAVE_AVX2
    {"avx2", CL_CPU_AVX2, cl_install_avx2},
#endif
#ifdef CL_HAVE_AVX512
    {"avx512", CL_CPU_AVX512, cl_install_avx512},
#endif
#ifdef CL_HAVE_AVX512VNNI
    {"avx512vnni", CL_CPU_AVX512 | CL_CPU_VNNI, cl_install_avx512vnni},
#endif
#ifdef CL_HAVE_NEON
    {"neon", 0, cl_install_neon},
#endif
#ifdef CL_HAVE_DOTPROD
    {"dotprod", CL_CPU_DOTPROD, cl_install_dotprod},
#endif
#ifdef CL_HAVE_I8MM
    {"i8mm", CL_CPU_DOTPROD | CL_CPU_I8MM, cl_install_i8mm},
#endif
#ifdef CL_HAVE_RVV
    {"rvv", CL_CPU_RVV, cl_install_rvv},
#endif
};

enum { TIER_COUNT = sizeof tiers / sizeof *tiers };

// Each table is filled once, so selecting a tier only moves a pointer.
static cl_kernels tables[TIER_COUNT];
static int usable_tiers;

_Atomic(const cl_kernels *) cl_installed_kernels;

static void install_usable_tiers(void) {
    const unsigned features = cl_cpu_features();
    cl_kernels kernels = {0};
    while (usable_tiers < TIER_COUNT && (tiers[usable_tiers].needs & ~features) == 0) {
        tiers[usable_tiers].install(&kernels);
        tables[usable_tiers++] = kernels;
    }
    cl_installed_kernels = &tables[usable_tiers - 1];
}

const cl_kernels *cl_install_on_first_use(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_usable_tiers);
    return cl_installed_kernels;
}

const char *cl_tier(void) {
    return tiers[cl_active_kernels() - tables].name;
}

cl_status cl_select_tier(const char *tier) {
    cl_install_on_first_use();
    for (int i = usable_tiers - 1; i >= 0; i--) {
        if (!tier || strcmp(tier, tiers[i].name) == 0) {
            cl_installed_kernels = &tables[i];
            return CL_OK;
        }
    }
    return CL_ERROR_TIER;
}

const char *cl_kernel_name(cl_op op, cl_type type) {
    if (!cl_is_type(type))
        return NULL;
    const cl_kernels *kernels = cl_active_kernels();
    const cl_tiling *tiling = kernels->tiling[type];
    const cl_panels *panels = kernels->panels[type];
    switch (op) {
    case CL_OP_QUANTIZE:
        return kernels->quantize[type].name;
    case CL_OP_DEQUANTIZE:
        return kernels->dequantize[type].name;
    case CL_OP_DOT:
        return kernels->dot[type].name;
    case CL_OP_DOT_F16:
        return type == CL_F16 ? kernels->dot_f16.name : NULL;
    case CL_OP_MATVEC:
        return kernels->matvec[type].name;
    case CL_OP_GEMV:
        return tiling ? tiling->gemv_name : NULL;
    case CL_OP_GEMM:
        return panels && panels->tiled ? panels->tiled_name : tiling ? tiling->gemm_name : NULL;
    case CL_OP_PANELS:
        return panels ? panels->plain_name : NULL;
    case CL_OP_RMS_NORM:
        return type == CL_F32 ? kernels->rms_norm.name : NULL;
    case CL_OP_SOFT_MAX:
        return type == CL_F32 ? kernels->soft_max.name : NULL;
    case CL_OP_SILU:
        return type == CL_F32 ? kernels->silu.name : NULL;
    default:
        return NULL;
    }
}
