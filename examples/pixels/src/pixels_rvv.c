#include "pixels.h"

#include <riscv_vector.h>

void grey_rvv(uint8_t *grey, const uint8_t *rgb, size_t n) {
    for (size_t vl; n; n -= vl, grey += vl, rgb += 3 * vl) {
        vl = __riscv_vsetvl_e8m2(n);
        vuint8m2x3_t pixels = __riscv_vlseg3e8_v_u8m2x3(rgb, vl);
        vuint16m4_t sums = __riscv_vwmulu(__riscv_vget_u8m2(pixels, 0), 77, vl);
        sums = __riscv_vwmaccu(sums, 150, __riscv_vget_u8m2(pixels, 1), vl);
        sums = __riscv_vwmaccu(sums, 29, __riscv_vget_u8m2(pixels, 2), vl);
        __riscv_vse8(grey, __riscv_vnclipu(sums, 8, __RISCV_VXRM_RNU, vl), vl);
    }
}

uint64_t difference_rvv(const uint8_t *a, const uint8_t *b, size_t n) {
    uint64_t sum = 0;
    for (size_t vl; n; n -= vl, a += vl, b += vl) {
        vl = __riscv_vsetvl_e8m2(n);
        vuint8m2_t x = __riscv_vle8_v_u8m2(a, vl), y = __riscv_vle8_v_u8m2(b, vl);
        vuint8m2_t distances = __riscv_vsub(__riscv_vmaxu(x, y, vl), __riscv_vminu(x, y, vl), vl);
        vuint32m1_t zero = __riscv_vmv_s_x_u32m1(0, 1);
        sum += __riscv_vmv_x(__riscv_vwredsumu(__riscv_vzext_vf2(distances, vl), zero, vl));
    }
    return sum;
}

float energy_rvv(const float *x, size_t n) {
    size_t lanes = __riscv_vsetvlmax_e32m4();
    vfloat32m4_t sums = __riscv_vfmv_v_f_f32m4(0, lanes);
    for (size_t vl; n; n -= vl, x += vl) {
        vl = __riscv_vsetvl_e32m4(n);
        vfloat32m4_t samples = __riscv_vle32_v_f32m4(x, vl);
        sums = __riscv_vfmacc_tu(sums, samples, samples, vl);
    }
    return __riscv_vfmv_f(__riscv_vfredusum(sums, __riscv_vfmv_s_f_f32m1(0, 1), lanes));
}
