#include "pixels.h"

#include <arm_neon.h>

void grey_neon(uint8_t *grey, const uint8_t *rgb, size_t n) {
    size_t i = 0;
    for (; i + 8 <= n; i += 8) {
        uint8x8x3_t pixels = vld3_u8(rgb + 3 * i);
        uint16x8_t sums = vmull_u8(pixels.val[0], vdup_n_u8(77));
        sums = vmlal_u8(sums, pixels.val[1], vdup_n_u8(150));
        sums = vmlal_u8(sums, pixels.val[2], vdup_n_u8(29));
        vst1_u8(grey + i, vrshrn_n_u16(sums, 8));
    }
    grey_c(grey + i, rgb + 3 * i, n - i);
}

uint64_t difference_neon(const uint8_t *a, const uint8_t *b, size_t n) {
    uint64x2_t sums = vdupq_n_u64(0);
    size_t i = 0;
    for (; i + 16 <= n; i += 16) {
        uint8x16_t distances = vabdq_u8(vld1q_u8(a + i), vld1q_u8(b + i));
        sums = vpadalq_u32(sums, vpaddlq_u16(vpaddlq_u8(distances)));
    }
    return vgetq_lane_u64(sums, 0) + vgetq_lane_u64(sums, 1) + difference_c(a + i, b + i, n - i);
}

float energy_neon(const float *x, size_t n) {
    float32x4_t sums = vdupq_n_f32(0);
    size_t i = 0;
    for (; i + 4 <= n; i += 4)
        sums = vfmaq_f32(sums, vld1q_f32(x + i), vld1q_f32(x + i));
    float32x2_t pairs = vadd_f32(vget_low_f32(sums), vget_high_f32(sums));
    return vget_lane_f32(vpadd_f32(pairs, pairs), 0) + energy_c(x + i, n - i);
}
