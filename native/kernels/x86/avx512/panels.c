// The forms of AVX2, on 32 rows at a time.
#define TIER avx512
#include "two_panels.h"

#include "../form_products_template.h"

#define FIELDS(type, form)                                                                         \
    TWO_PANEL_FIELDS(form##_tile_bytes, cl_pack_##form##_avx2), CL_PLAIN(cl_matmul_##type##_avx512)

#define PLAIN_TYPE(type, form, unit)                                                               \
    TWO_PANELS(cl_matmul_##type##_avx512, cl_unpack_##type##_avx2, form, unit)                     \
    const cl_panels cl_panels_##type##_avx512 = {FIELDS(type, form)}

#define TILED_TYPE(type, form)                                                                     \
    TWO_PANELS(cl_matmul_##type##_avx512, cl_unpack_##type##_avx2, form, 1)                        \
    TWO_PANELS(cl_gemm_##type##_avx512, cl_unpack_##type##_tile_avx2, form, 1)                     \
    const cl_panels cl_panels_##type##_avx512 = {FIELDS(type, form),                               \
                                                 CL_TILED(cl_gemm_##type##_avx512)}

TILED_TYPE(q8_0, wide_small);
PLAIN_TYPE(q4_0, narrow_small, 1);
PLAIN_TYPE(iq4_nl, wide_small, 1);
PLAIN_TYPE(mxfp4, narrow_small, 1);
TILED_TYPE(q4_K, run32_minimums);
TILED_TYPE(q5_K, run16_minimums);
TILED_TYPE(q6_K, run16);
PLAIN_TYPE(iq4_xs, wide_super, 1);
PLAIN_TYPE(iq2_xxs, run8, 0.125f);
PLAIN_TYPE(iq2_xs, run8, 0.125f);
PLAIN_TYPE(iq3_xxs, run8, 0.25f);
