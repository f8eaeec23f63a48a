// The instruction sets of which ggml has no query, or has one only in newer trees.
#pragma once

#include <stdbool.h>

extern const struct xl_instruction_sets {
    bool mma, vxe, lsx, lasx;
} xl_built_with;
