// This file has no code, and is compiled with the options of ggml's kernels.
#include "built_with.h"

const struct xl_instruction_sets xl_built_with = {
#if defined __MMA__
    .mma = true,
#elif defined __s390x__ && defined __VEC__
    .vxe = true,
#elif defined __loongarch_asx
    .lsx = true,
    .lasx = true,
#elif defined __loongarch_sx
    .lsx = true,
#else
    .mma = false,
#endif
};
