// The fixed tree that ends a float sum: the upper half of the lanes is added to the lower half.
#pragma once

#include <riscv_vector.h>

#include "rvv.h"

INLINE float fold4(vfloat32m1_t a) {
    a = __riscv_vfadd(a, __riscv_vslidedown(a, 2, 4), 4);
    return __riscv_vfmv_f(__riscv_vfadd(a, __riscv_vslidedown(a, 1, 4), 4)) + 0.0f;
}

INLINE float fold8(vfloat32m2_t a) {
    const vfloat32m1_t upper = __riscv_vlmul_trunc_f32m1(__riscv_vslidedown(a, 4, 4));
    return fold4(__riscv_vfadd(__riscv_vlmul_trunc_f32m1(a), upper, 4));
}

INLINE float fold16(vfloat32m4_t a) {
    const vfloat32m2_t upper = __riscv_vlmul_trunc_f32m2(__riscv_vslidedown(a, 8, 8));
    return fold8(__riscv_vfadd(__riscv_vlmul_trunc_f32m2(a), upper, 8));
}

INLINE float fold32(vfloat32m8_t a) {
    const vfloat32m4_t upper = __riscv_vlmul_trunc_f32m4(__riscv_vslidedown(a, 16, 16));
    return fold16(__riscv_vfadd(__riscv_vlmul_trunc_f32m4(a), upper, 16));
}
