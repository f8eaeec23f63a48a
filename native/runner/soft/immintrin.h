// Hides the compiler's header. AVX-512 and AMX come from SIMDe and from intrinsics.h.
#pragma once

#ifdef __cplusplus
extern "C"
#endif
    __attribute__((noreturn)) void xl_soft_lacks(const char *intrinsic);

#include_next <immintrin.h>

#ifdef __cplusplus
extern "C++" { // for the standard headers that SIMDe includes
#endif

// SIMDe must take the CPU for one with AVX2, whatever the flags say.
#include <simde/simde-arch.h>
#undef SIMDE_ARCH_X86_AVX512VP2INTERSECT
#undef SIMDE_ARCH_X86_AVX512BITALG
#undef SIMDE_ARCH_X86_AVX512VPOPCNTDQ
#undef SIMDE_ARCH_X86_AVX512VBMI
#undef SIMDE_ARCH_X86_AVX512VBMI2
#undef SIMDE_ARCH_X86_AVX512VNNI
#undef SIMDE_ARCH_X86_AVX5124VNNIW
#undef SIMDE_ARCH_X86_AVX512BW
#undef SIMDE_ARCH_X86_AVX512BF16
#undef SIMDE_ARCH_X86_AVX512CD
#undef SIMDE_ARCH_X86_AVX512DQ
#undef SIMDE_ARCH_X86_AVX512F
#undef SIMDE_ARCH_X86_AVX512VL
#undef SIMDE_ARCH_X86_AVX512FP16
#undef SIMDE_ARCH_X86_GFNI
#undef SIMDE_ARCH_X86_VPCLMULQDQ
#define SIMDE_X86_AVX2_NATIVE
#define SIMDE_X86_FMA_NATIVE
#define SIMDE_X86_F16C_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_CHECK_IMMEDIATE_CONSTANT
#define SIMDE_X86_AVX512_SCALEF_H // it brings <complex.h>, whose macro I breaks programs
// These give wrong results, or evaluate an argument twice. intrinsics.h has some of them.
#define SIMDE_X86_AVX512_4DPWSSDS_H
#define SIMDE_X86_AVX512_DBSAD_H
#define SIMDE_X86_AVX512_DPWSSDS_H
#define SIMDE_X86_AVX512_FIXUPIMM_H
#define SIMDE_X86_AVX512_FIXUPIMM_ROUND_H
#define SIMDE_X86_AVX512_FPCLASS_H
#define SIMDE_X86_AVX512_RANGE_H
#define SIMDE_X86_AVX512_RANGE_ROUND_H
#define SIMDE_X86_AVX512_ROUNDSCALE_H
#define SIMDE_X86_AVX512_ROUNDSCALE_ROUND_H
#define __mmask64 __mmask64

#include <simde/x86/avx2.h>
#include <simde/x86/avx512/types.h>
#include <simde/x86/f16c.h>
#include <simde/x86/fma.h>

// Calls compile many times faster than inlined code. And a macro with statements would put
// branches into the subject's lines, which a review would want to see run.
#undef SIMDE_FUNCTION_ATTRIBUTES
#define SIMDE_FUNCTION_ATTRIBUTES static __attribute__((noinline, unused))
#undef SIMDE_HUGE_FUNCTION_ATTRIBUTES
#define SIMDE_HUGE_FUNCTION_ATTRIBUTES SIMDE_FUNCTION_ATTRIBUTES
#undef SIMDE_STATEMENT_EXPR_
#include <simde/x86/avx512.h>

#include "tiles.h"
#include <stdio.h>
#include <xl_aliases.h>

#include "intrinsics.h"

#ifdef __cplusplus
}
#endif
