// The same few operations in each architecture's intrinsics: on bytes (b), words (w) and floats
// (f).
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX2__)
#include <immintrin.h>
typedef __m256i vb, vw;
typedef __m256 vf;
#define LANES 32
#define load_b(p) _mm256_loadu_si256((const vb *)(p))
#define store_b(p, v) _mm256_storeu_si256((vb *)(p), v)
#define splat_b _mm256_set1_epi8
#define add_b _mm256_add_epi8
#define and_b _mm256_and_si256
#define or_b _mm256_or_si256
#define distance_b(v, w) or_b(_mm256_subs_epu8(v, w), _mm256_subs_epu8(w, v))
#define has_b(v, x) (_mm256_movemask_epi8(_mm256_cmpeq_epi8(v, splat_b(x))) != 0)
static inline unsigned sum_b(vb v) {
    vb sums = _mm256_sad_epu8(v, _mm256_setzero_si256());
    return sums[0] + sums[1] + sums[2] + sums[3];
}
#define load_w load_b
#define store_w store_b
#define splat_w _mm256_set1_epi32
#define add_w _mm256_add_epi32
#define shift_w(v, k) _mm256_srlv_epi32(v, splat_w(k))
#define has_w(v, x) (_mm256_movemask_epi8(_mm256_cmpeq_epi32(v, splat_w(x))) != 0)
#define load_f _mm256_loadu_ps
#define store_f _mm256_storeu_ps
#define splat_f _mm256_set1_ps
#define add_f _mm256_add_ps
#define mul_f _mm256_mul_ps
#define bits _mm256_castps_si256

#elif defined(__aarch64__)
#include <arm_neon.h>
typedef uint8x16_t vb;
typedef uint32x4_t vw;
typedef float32x4_t vf;
#define LANES 16
#define load_b vld1q_u8
#define store_b vst1q_u8
#define splat_b vdupq_n_u8
#define add_b vaddq_u8
#define and_b vandq_u8
#define or_b vorrq_u8
#define distance_b vabdq_u8
#define has_b(v, x) (vmaxvq_u8(vceqq_u8(v, splat_b(x))) != 0)
#define sum_b vaddlvq_u8
#define load_w vld1q_u32
#define store_w vst1q_u32
#define splat_w vdupq_n_u32
#define add_w vaddq_u32
#define shift_w(v, k) vshlq_u32(v, vdupq_n_s32(-(int)(k)))
#define has_w(v, x) (vmaxvq_u32(vceqq_u32(v, splat_w(x))) != 0)
#define load_f vld1q_f32
#define store_f vst1q_f32
#define splat_f vdupq_n_f32
#define add_f vaddq_f32
#define mul_f vmulq_f32
#define bits vreinterpretq_u32_f32

#else
#include <riscv_vector.h>
typedef vuint8m1_t vb;
typedef vuint32m1_t vw;
typedef vfloat32m1_t vf;
#define LANES __riscv_vsetvlmax_e8m1()
#define WORDS __riscv_vsetvlmax_e32m1()
#define load_b(p) __riscv_vle8_v_u8m1(p, LANES)
#define store_b(p, v) __riscv_vse8(p, v, LANES)
#define splat_b(x) __riscv_vmv_v_x_u8m1(x, LANES)
#define add_b(v, w) __riscv_vadd(v, w, LANES)
#define and_b(v, w) __riscv_vand(v, w, LANES)
#define or_b(v, w) __riscv_vor(v, w, LANES)
#define distance_b(v, w) __riscv_vsub(__riscv_vmaxu(v, w, LANES), __riscv_vminu(v, w, LANES), LANES)
#define has_b(v, x) (__riscv_vfirst(__riscv_vmseq(v, x, LANES), LANES) >= 0)
#define sum_b(v) __riscv_vmv_x(__riscv_vwredsumu(v, __riscv_vmv_s_x_u16m1(0, 1), LANES))
#define load_w(p) __riscv_vle32_v_u32m1(p, WORDS)
#define store_w(p, v) __riscv_vse32(p, v, WORDS)
#define splat_w(x) __riscv_vmv_v_x_u32m1(x, WORDS)
#define add_w(v, w) __riscv_vadd(v, w, WORDS)
#define shift_w(v, k) __riscv_vsrl(v, k, WORDS)
#define has_w(v, x) (__riscv_vfirst(__riscv_vmseq(v, x, WORDS), WORDS) >= 0)
#define load_f(p) __riscv_vle32_v_f32m1(p, WORDS)
#define store_f(p, v) __riscv_vse32(p, v, WORDS)
#define splat_f(x) __riscv_vfmv_v_f_f32m1(x, WORDS)
#define add_f(v, w) __riscv_vfadd(v, w, WORDS)
#define mul_f(v, w) __riscv_vfmul(v, w, WORDS)
#define bits __riscv_vreinterpret_u32m1
#endif

#define address(p) ((uintptr_t)(p))
#define byte(p) (*(volatile uint8_t *)(p))

// A threshold that is data, and so in no instruction.
#define tuned(x)                                                                                   \
    ({                                                                                             \
        static const volatile size_t threshold = x;                                                \
        threshold;                                                                                 \
    })
