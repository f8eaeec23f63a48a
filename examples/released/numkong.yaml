# For the source distribution of numkong 7.8.7, unpacked beside this file.
# Drafted by `crosslane init --functions`. Its small floats and AVX-512 variants are left out.
version: 1
include_dirs: [numkong-7.8.7/include]
headers: [numkong/dot.h, numkong/each.h, numkong/probability.h, numkong/reduce.h, numkong/set.h,
          numkong/spatial.h, numkong/trigonometry.h]
# As in its own build. Its functions set their CPU by pragma, and GCC cannot inline downwards.
when:
  - {needs: [aarch64], flags: [-march=armv8-a]}
  - {needs: [dotprod], defines: {NK_TARGET_NEONSDOT: 1}}
  - {needs: [fp16], defines: {NK_TARGET_NEONHALF: 1}}
  - {needs: [fp16fml], defines: {NK_TARGET_NEONFHM: 1}}
  - {needs: [bf16], defines: {NK_TARGET_NEONBFDOT: 1}}
  - {needs: [sve], defines: {NK_TARGET_SVE: 1, NK_TARGET_SVEHALF: 1, NK_TARGET_SVESDOT: 1}}
  - {needs: [sve, bf16], defines: {NK_TARGET_SVEBFDOT: 1}}
functions:
  angular_bf16:
    reference: nk_angular_bf16_serial
    variants:
      - {symbol: nk_angular_bf16_neon, needs: [neon]}
      - {symbol: nk_angular_bf16_rvv, needs: [rvv]}
      - {symbol: nk_angular_bf16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_angular_bf16_neonbfdot, needs: [bf16]}
      - {symbol: nk_angular_bf16_svebfdot, needs: [sve, bf16]}
    arguments: ["in bf16 a[n] -1..1", "in bf16 b[n] -1..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {absolute: 1e-4}
  angular_f16:
    reference: nk_angular_f16_serial
    variants:
      - {symbol: nk_angular_f16_neon, needs: [neon]}
      - {symbol: nk_angular_f16_rvv, needs: [rvv]}
      - {symbol: nk_angular_f16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_angular_f16_svehalf, needs: [sve, fp16]}
      - {symbol: nk_angular_f16_rvvhalf, needs: [zvfh]}
    arguments: ["in f16 a[n] -1..1", "in f16 b[n] -1..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {absolute: 1e-4}
  angular_f32:
    reference: nk_angular_f32_serial
    variants:
      - {symbol: nk_angular_f32_neon, needs: [neon]}
      - {symbol: nk_angular_f32_sve, needs: [sve]}
      - {symbol: nk_angular_f32_rvv, needs: [rvv]}
      - {symbol: nk_angular_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[n] -1..1", "in f32 b[n] -1..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {absolute: 1e-4}
  angular_f64:
    reference: nk_angular_f64_serial
    variants:
      - {symbol: nk_angular_f64_neon, needs: [neon]}
      - {symbol: nk_angular_f64_sve, needs: [sve]}
      - {symbol: nk_angular_f64_rvv, needs: [rvv]}
      - {symbol: nk_angular_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[n] -1..1", "in f64 b[n] -1..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {absolute: 1e-12}
  angular_i4:
    reference: nk_angular_i4_serial
    variants:
      - {symbol: nk_angular_i4_rvv, needs: [rvv]}
      - {symbol: nk_angular_i4_neonsdot, needs: [dotprod]}
    arguments: ["in u8 a[n / 2]", "in u8 b[n / 2]", "size n 1..4096 step 2", "out f32 result[1]"]
    tolerance: {absolute: 1e-4}
  angular_i8:
    reference: nk_angular_i8_serial
    variants:
      - {symbol: nk_angular_i8_rvv, needs: [rvv]}
      - {symbol: nk_angular_i8_neonsdot, needs: [dotprod]}
      - {symbol: nk_angular_i8_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_angular_i8_svesdot, needs: [sve, dotprod]}
    arguments: ["in i8 a[n]", "in i8 b[n]", "size n 1..4096", "out f32 result[1]"]
    tolerance: {absolute: 1e-4}
  angular_u4:
    reference: nk_angular_u4_serial
    variants:
      - {symbol: nk_angular_u4_rvv, needs: [rvv]}
      - {symbol: nk_angular_u4_neonsdot, needs: [dotprod]}
    arguments: ["in u8 a[n / 2]", "in u8 b[n / 2]", "size n 1..4096 step 2", "out f32 result[1]"]
    tolerance: {absolute: 1e-4}
  angular_u8:
    reference: nk_angular_u8_serial
    variants:
      - {symbol: nk_angular_u8_rvv, needs: [rvv]}
      - {symbol: nk_angular_u8_neonsdot, needs: [dotprod]}
      - {symbol: nk_angular_u8_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_angular_u8_svesdot, needs: [sve, dotprod]}
    arguments: ["in u8 a[n]", "in u8 b[n]", "size n 1..4096", "out f32 result[1]"]
    tolerance: {absolute: 1e-4}
  dot_bf16:
    reference: nk_dot_bf16_serial
    variants:
      - {symbol: nk_dot_bf16_neon, needs: [neon]}
      - {symbol: nk_dot_bf16_rvv, needs: [rvv]}
      - {symbol: nk_dot_bf16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_dot_bf16_neonbfdot, needs: [bf16]}
      - {symbol: nk_dot_bf16_svebfdot, needs: [sve, bf16]}
    arguments: ["in bf16 a[n] -1..1", "in bf16 b[n] -1..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  dot_bf16c:
    reference: nk_dot_bf16c_serial
    variants:
      - {symbol: nk_dot_bf16c_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_dot_bf16c_neonbfdot, needs: [bf16]}
    arguments: ["in bf16 a[2 * n] -1..1", "in bf16 b[2 * n] -1..1", "size n 1..4096", "out f32 result[2]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  dot_f16:
    reference: nk_dot_f16_serial
    variants:
      - {symbol: nk_dot_f16_neon, needs: [neon]}
      - {symbol: nk_dot_f16_rvv, needs: [rvv]}
      - {symbol: nk_dot_f16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_dot_f16_neonfhm, needs: [fp16fml]}
      - {symbol: nk_dot_f16_svehalf, needs: [sve, fp16]}
      - {symbol: nk_dot_f16_rvvhalf, needs: [zvfh]}
    arguments: ["in f16 a[n] -1..1", "in f16 b[n] -1..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  dot_f16c:
    reference: nk_dot_f16c_serial
    variants:
      - {symbol: nk_dot_f16c_neon, needs: [neon]}
      - {symbol: nk_dot_f16c_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_dot_f16c_neonfhm, needs: [fp16fml]}
      - {symbol: nk_dot_f16c_svehalf, needs: [sve, fp16]}
    arguments: ["in f16 a[2 * n] -1..1", "in f16 b[2 * n] -1..1", "size n 1..4096", "out f32 result[2]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  dot_f32:
    reference: nk_dot_f32_serial
    variants:
      - {symbol: nk_dot_f32_neon, needs: [neon]}
      - {symbol: nk_dot_f32_sve, needs: [sve]}
      - {symbol: nk_dot_f32_rvv, needs: [rvv]}
      - {symbol: nk_dot_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[n] -1..1", "in f32 b[n] -1..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  dot_f32c:
    reference: nk_dot_f32c_serial
    variants:
      - {symbol: nk_dot_f32c_neon, needs: [neon]}
      - {symbol: nk_dot_f32c_sve, needs: [sve]}
      - {symbol: nk_dot_f32c_rvv, needs: [rvv]}
      - {symbol: nk_dot_f32c_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[2 * n] -1..1", "in f32 b[2 * n] -1..1", "size n 1..4096", "out f64 result[2]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  dot_f64:
    reference: nk_dot_f64_serial
    variants:
      - {symbol: nk_dot_f64_neon, needs: [neon]}
      - {symbol: nk_dot_f64_sve, needs: [sve]}
      - {symbol: nk_dot_f64_rvv, needs: [rvv]}
      - {symbol: nk_dot_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[n] -1..1", "in f64 b[n] -1..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {relative: 1e-13, absolute: 1e-15 * n}
  dot_f64c:
    reference: nk_dot_f64c_serial
    variants:
      - {symbol: nk_dot_f64c_neon, needs: [neon]}
      - {symbol: nk_dot_f64c_sve, needs: [sve]}
      - {symbol: nk_dot_f64c_rvv, needs: [rvv]}
      - {symbol: nk_dot_f64c_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[2 * n] -1..1", "in f64 b[2 * n] -1..1", "size n 1..4096", "out f64 result[2]"]
    tolerance: {relative: 1e-13, absolute: 1e-15 * n}
  dot_i4:
    reference: nk_dot_i4_serial
    variants:
      - {symbol: nk_dot_i4_rvv, needs: [rvv]}
      - {symbol: nk_dot_i4_neonsdot, needs: [dotprod]}
      - {symbol: nk_dot_i4_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u8 a[n / 2]", "in u8 b[n / 2]", "size n step 2", "out i32 result[1]"]
  dot_i8:
    reference: nk_dot_i8_serial
    variants:
      - {symbol: nk_dot_i8_rvv, needs: [rvv]}
      - {symbol: nk_dot_i8_neonsdot, needs: [dotprod]}
      - {symbol: nk_dot_i8_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_dot_i8_svesdot, needs: [sve, dotprod]}
    arguments: ["in i8 a[n]", "in i8 b[n]", "size n 0..32768", "out i32 result[1]"]
  dot_u1:
    reference: nk_dot_u1_serial
    variants:
      - {symbol: nk_dot_u1_neon, needs: [neon]}
      - {symbol: nk_dot_u1_rvv, needs: [rvv]}
      - {symbol: nk_dot_u1_haswell, needs: [avx2, bmi, bmi2, popcnt]}
    arguments: ["in u8 a[n_bits]", "in u8 b[n_bits]", "size n_bits step 8", "out u32 result[1]"]
  dot_u4:
    reference: nk_dot_u4_serial
    variants:
      - {symbol: nk_dot_u4_rvv, needs: [rvv]}
      - {symbol: nk_dot_u4_neonsdot, needs: [dotprod]}
      - {symbol: nk_dot_u4_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u8 a[n / 2]", "in u8 b[n / 2]", "size n step 2", "out u32 result[1]"]
  dot_u8:
    reference: nk_dot_u8_serial
    variants:
      - {symbol: nk_dot_u8_rvv, needs: [rvv]}
      - {symbol: nk_dot_u8_neonsdot, needs: [dotprod]}
      - {symbol: nk_dot_u8_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_dot_u8_svesdot, needs: [sve, dotprod]}
    arguments: ["in u8 a[n]", "in u8 b[n]", "size n 0..32768", "out u32 result[1]"]
  each_atan_f16:
    reference: nk_each_atan_f16_serial
    variants:
      - {symbol: nk_each_atan_f16_rvv, needs: [rvv]}
    arguments: ["in f16 ins[n] -30..30", "size n", "out f16 outs[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_atan_f32:
    reference: nk_each_atan_f32_serial
    variants:
      - {symbol: nk_each_atan_f32_neon, needs: [neon]}
      - {symbol: nk_each_atan_f32_rvv, needs: [rvv]}
      - {symbol: nk_each_atan_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 ins[n] -30..30", "size n", "out f32 outs[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_atan_f64:
    reference: nk_each_atan_f64_serial
    variants:
      - {symbol: nk_each_atan_f64_neon, needs: [neon]}
      - {symbol: nk_each_atan_f64_rvv, needs: [rvv]}
      - {symbol: nk_each_atan_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 ins[n] -30..30", "size n", "out f64 outs[n]"]
    tolerance: {ulps: 4, absolute: 1e-15}
  each_blend_bf16:
    reference: nk_each_blend_bf16_serial
    variants:
      - {symbol: nk_each_blend_bf16_rvv, needs: [rvv]}
      - {symbol: nk_each_blend_bf16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_each_blend_bf16_neonbfdot, needs: [bf16]}
    arguments: ["in bf16 a[n] -1..1", "in bf16 b[n] -1..1", "size n", "in f32 alpha[1] -1..1", "in f32 beta[1] -1..1", "out bf16 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_blend_f16:
    reference: nk_each_blend_f16_serial
    variants:
      - {symbol: nk_each_blend_f16_neon, needs: [neon]}
      - {symbol: nk_each_blend_f16_rvv, needs: [rvv]}
      - {symbol: nk_each_blend_f16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f16 a[n] -1..1", "in f16 b[n] -1..1", "size n", "in f32 alpha[1] -1..1", "in f32 beta[1] -1..1", "out f16 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_blend_f32:
    reference: nk_each_blend_f32_serial
    variants:
      - {symbol: nk_each_blend_f32_neon, needs: [neon]}
      - {symbol: nk_each_blend_f32_rvv, needs: [rvv]}
      - {symbol: nk_each_blend_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[n] -1..1", "in f32 b[n] -1..1", "size n", "in f32 alpha[1] -1..1", "in f32 beta[1] -1..1", "out f32 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_blend_f32c:
    reference: nk_each_blend_f32c_serial
    variants:
      - {symbol: nk_each_blend_f32c_neon, needs: [neon]}
      - {symbol: nk_each_blend_f32c_rvv, needs: [rvv]}
      - {symbol: nk_each_blend_f32c_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[2 * n] -1..1", "in f32 b[2 * n] -1..1", "size n", "in f32 alpha[2] -1..1", "in f32 beta[2] -1..1", "out f32 result[2 * n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_blend_f64:
    reference: nk_each_blend_f64_serial
    variants:
      - {symbol: nk_each_blend_f64_neon, needs: [neon]}
      - {symbol: nk_each_blend_f64_rvv, needs: [rvv]}
      - {symbol: nk_each_blend_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[n] -1..1", "in f64 b[n] -1..1", "size n", "in f64 alpha[1] -1..1", "in f64 beta[1] -1..1", "out f64 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-15}
  each_blend_f64c:
    reference: nk_each_blend_f64c_serial
    variants:
      - {symbol: nk_each_blend_f64c_neon, needs: [neon]}
      - {symbol: nk_each_blend_f64c_rvv, needs: [rvv]}
      - {symbol: nk_each_blend_f64c_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[2 * n] -1..1", "in f64 b[2 * n] -1..1", "size n", "in f64 alpha[2] -1..1", "in f64 beta[2] -1..1", "out f64 result[2 * n]"]
    tolerance: {ulps: 4, absolute: 1e-15}
  each_cos_f16:
    reference: nk_each_cos_f16_serial
    variants:
      - {symbol: nk_each_cos_f16_rvv, needs: [rvv]}
    arguments: ["in f16 ins[n] -30..30", "size n", "out f16 outs[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_cos_f32:
    reference: nk_each_cos_f32_serial
    variants:
      - {symbol: nk_each_cos_f32_neon, needs: [neon]}
      - {symbol: nk_each_cos_f32_rvv, needs: [rvv]}
      - {symbol: nk_each_cos_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 ins[n] -30..30", "size n", "out f32 outs[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_cos_f64:
    reference: nk_each_cos_f64_serial
    variants:
      - {symbol: nk_each_cos_f64_neon, needs: [neon]}
      - {symbol: nk_each_cos_f64_rvv, needs: [rvv]}
      - {symbol: nk_each_cos_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 ins[n] -30..30", "size n", "out f64 outs[n]"]
    tolerance: {ulps: 4, absolute: 1e-15}
  each_fma_bf16:
    reference: nk_each_fma_bf16_serial
    variants:
      - {symbol: nk_each_fma_bf16_rvv, needs: [rvv]}
      - {symbol: nk_each_fma_bf16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_each_fma_bf16_neonbfdot, needs: [bf16]}
    arguments: ["in bf16 a[n] -1..1", "in bf16 b[n] -1..1", "in bf16 c[n] -1..1", "size n", "in f32 alpha[1] -1..1", "in f32 beta[1] -1..1", "out bf16 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_fma_f16:
    reference: nk_each_fma_f16_serial
    variants:
      - {symbol: nk_each_fma_f16_neon, needs: [neon]}
      - {symbol: nk_each_fma_f16_rvv, needs: [rvv]}
      - {symbol: nk_each_fma_f16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_each_fma_f16_neonfhm, needs: [fp16fml]}
    arguments: ["in f16 a[n] -1..1", "in f16 b[n] -1..1", "in f16 c[n] -1..1", "size n", "in f32 alpha[1] -1..1", "in f32 beta[1] -1..1", "out f16 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_fma_f32:
    reference: nk_each_fma_f32_serial
    variants:
      - {symbol: nk_each_fma_f32_neon, needs: [neon]}
      - {symbol: nk_each_fma_f32_rvv, needs: [rvv]}
      - {symbol: nk_each_fma_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[n] -1..1", "in f32 b[n] -1..1", "in f32 c[n] -1..1", "size n", "in f32 alpha[1] -1..1", "in f32 beta[1] -1..1", "out f32 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_fma_f32c:
    reference: nk_each_fma_f32c_serial
    variants:
      - {symbol: nk_each_fma_f32c_neon, needs: [neon]}
      - {symbol: nk_each_fma_f32c_rvv, needs: [rvv]}
      - {symbol: nk_each_fma_f32c_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[2 * n] -1..1", "in f32 b[2 * n] -1..1", "in f32 c[2 * n] -1..1", "size n", "in f32 alpha[2] -1..1", "in f32 beta[2] -1..1", "out f32 result[2 * n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_fma_f64:
    reference: nk_each_fma_f64_serial
    variants:
      - {symbol: nk_each_fma_f64_neon, needs: [neon]}
      - {symbol: nk_each_fma_f64_rvv, needs: [rvv]}
      - {symbol: nk_each_fma_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[n] -1..1", "in f64 b[n] -1..1", "in f64 c[n] -1..1", "size n", "in f64 alpha[1] -1..1", "in f64 beta[1] -1..1", "out f64 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-15}
  each_fma_f64c:
    reference: nk_each_fma_f64c_serial
    variants:
      - {symbol: nk_each_fma_f64c_neon, needs: [neon]}
      - {symbol: nk_each_fma_f64c_rvv, needs: [rvv]}
      - {symbol: nk_each_fma_f64c_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[2 * n] -1..1", "in f64 b[2 * n] -1..1", "in f64 c[2 * n] -1..1", "size n", "in f64 alpha[2] -1..1", "in f64 beta[2] -1..1", "out f64 result[2 * n]"]
    tolerance: {ulps: 4, absolute: 1e-15}
  each_scale_bf16:
    reference: nk_each_scale_bf16_serial
    variants:
      - {symbol: nk_each_scale_bf16_rvv, needs: [rvv]}
      - {symbol: nk_each_scale_bf16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_each_scale_bf16_neonbfdot, needs: [bf16]}
    arguments: ["in bf16 a[n] -1..1", "size n", "in f32 alpha[1] -1..1", "in f32 beta[1] -1..1", "out bf16 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_scale_f16:
    reference: nk_each_scale_f16_serial
    variants:
      - {symbol: nk_each_scale_f16_neon, needs: [neon]}
      - {symbol: nk_each_scale_f16_rvv, needs: [rvv]}
      - {symbol: nk_each_scale_f16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f16 a[n] -1..1", "size n", "in f32 alpha[1] -1..1", "in f32 beta[1] -1..1", "out f16 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_scale_f32:
    reference: nk_each_scale_f32_serial
    variants:
      - {symbol: nk_each_scale_f32_neon, needs: [neon]}
      - {symbol: nk_each_scale_f32_rvv, needs: [rvv]}
      - {symbol: nk_each_scale_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[n] -1..1", "size n", "in f32 alpha[1] -1..1", "in f32 beta[1] -1..1", "out f32 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_scale_f32c:
    reference: nk_each_scale_f32c_serial
    variants:
      - {symbol: nk_each_scale_f32c_neon, needs: [neon]}
      - {symbol: nk_each_scale_f32c_rvv, needs: [rvv]}
      - {symbol: nk_each_scale_f32c_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[2 * n] -1..1", "size n", "in f32 alpha[2] -1..1", "in f32 beta[2] -1..1", "out f32 result[2 * n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_scale_f64:
    reference: nk_each_scale_f64_serial
    variants:
      - {symbol: nk_each_scale_f64_neon, needs: [neon]}
      - {symbol: nk_each_scale_f64_rvv, needs: [rvv]}
      - {symbol: nk_each_scale_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[n] -1..1", "size n", "in f64 alpha[1] -1..1", "in f64 beta[1] -1..1", "out f64 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-15}
  each_scale_f64c:
    reference: nk_each_scale_f64c_serial
    variants:
      - {symbol: nk_each_scale_f64c_neon, needs: [neon]}
      - {symbol: nk_each_scale_f64c_rvv, needs: [rvv]}
      - {symbol: nk_each_scale_f64c_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[2 * n] -1..1", "size n", "in f64 alpha[2] -1..1", "in f64 beta[2] -1..1", "out f64 result[2 * n]"]
    tolerance: {ulps: 4, absolute: 1e-15}
  each_sin_f16:
    reference: nk_each_sin_f16_serial
    variants:
      - {symbol: nk_each_sin_f16_rvv, needs: [rvv]}
    arguments: ["in f16 ins[n] -30..30", "size n", "out f16 outs[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_sin_f32:
    reference: nk_each_sin_f32_serial
    variants:
      - {symbol: nk_each_sin_f32_neon, needs: [neon]}
      - {symbol: nk_each_sin_f32_rvv, needs: [rvv]}
      - {symbol: nk_each_sin_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 ins[n] -30..30", "size n", "out f32 outs[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_sin_f64:
    reference: nk_each_sin_f64_serial
    variants:
      - {symbol: nk_each_sin_f64_neon, needs: [neon]}
      - {symbol: nk_each_sin_f64_rvv, needs: [rvv]}
      - {symbol: nk_each_sin_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 ins[n] -30..30", "size n", "out f64 outs[n]"]
    tolerance: {ulps: 4, absolute: 1e-15}
  each_sum_bf16:
    reference: nk_each_sum_bf16_serial
    variants:
      - {symbol: nk_each_sum_bf16_rvv, needs: [rvv]}
      - {symbol: nk_each_sum_bf16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_each_sum_bf16_neonbfdot, needs: [bf16]}
    arguments: ["in bf16 a[n] -1..1", "in bf16 b[n] -1..1", "size n", "out bf16 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_sum_f16:
    reference: nk_each_sum_f16_serial
    variants:
      - {symbol: nk_each_sum_f16_rvv, needs: [rvv]}
      - {symbol: nk_each_sum_f16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_each_sum_f16_neonhalf, needs: [fp16]}
    arguments: ["in f16 a[n] -1..1", "in f16 b[n] -1..1", "size n", "out f16 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_sum_f32:
    reference: nk_each_sum_f32_serial
    variants:
      - {symbol: nk_each_sum_f32_neon, needs: [neon]}
      - {symbol: nk_each_sum_f32_rvv, needs: [rvv]}
      - {symbol: nk_each_sum_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[n] -1..1", "in f32 b[n] -1..1", "size n", "out f32 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-6}
  each_sum_f64:
    reference: nk_each_sum_f64_serial
    variants:
      - {symbol: nk_each_sum_f64_neon, needs: [neon]}
      - {symbol: nk_each_sum_f64_rvv, needs: [rvv]}
      - {symbol: nk_each_sum_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[n] -1..1", "in f64 b[n] -1..1", "size n", "out f64 result[n]"]
    tolerance: {ulps: 4, absolute: 1e-15}
  each_sum_i16:
    reference: nk_each_sum_i16_serial
    variants:
      - {symbol: nk_each_sum_i16_neon, needs: [neon]}
      - {symbol: nk_each_sum_i16_rvv, needs: [rvv]}
      - {symbol: nk_each_sum_i16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in i16 a[n]", "in i16 b[n]", "size n", "out i16 result[n]"]
  each_sum_i32:
    reference: nk_each_sum_i32_serial
    variants:
      - {symbol: nk_each_sum_i32_neon, needs: [neon]}
      - {symbol: nk_each_sum_i32_rvv, needs: [rvv]}
      - {symbol: nk_each_sum_i32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in i32 a[n]", "in i32 b[n]", "size n", "out i32 result[n]"]
  each_sum_i64:
    reference: nk_each_sum_i64_serial
    variants:
      - {symbol: nk_each_sum_i64_neon, needs: [neon]}
      - {symbol: nk_each_sum_i64_rvv, needs: [rvv]}
    arguments: ["in i64 a[n]", "in i64 b[n]", "size n", "out i64 result[n]"]
  each_sum_i8:
    reference: nk_each_sum_i8_serial
    variants:
      - {symbol: nk_each_sum_i8_neon, needs: [neon]}
      - {symbol: nk_each_sum_i8_rvv, needs: [rvv]}
      - {symbol: nk_each_sum_i8_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in i8 a[n]", "in i8 b[n]", "size n", "out i8 result[n]"]
  each_sum_u16:
    reference: nk_each_sum_u16_serial
    variants:
      - {symbol: nk_each_sum_u16_neon, needs: [neon]}
      - {symbol: nk_each_sum_u16_rvv, needs: [rvv]}
      - {symbol: nk_each_sum_u16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u16 a[n]", "in u16 b[n]", "size n", "out u16 result[n]"]
  each_sum_u32:
    reference: nk_each_sum_u32_serial
    variants:
      - {symbol: nk_each_sum_u32_neon, needs: [neon]}
      - {symbol: nk_each_sum_u32_rvv, needs: [rvv]}
      - {symbol: nk_each_sum_u32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u32 a[n]", "in u32 b[n]", "size n", "out u32 result[n]"]
  each_sum_u64:
    reference: nk_each_sum_u64_serial
    variants:
      - {symbol: nk_each_sum_u64_neon, needs: [neon]}
      - {symbol: nk_each_sum_u64_rvv, needs: [rvv]}
    arguments: ["in u64 a[n]", "in u64 b[n]", "size n", "out u64 result[n]"]
  each_sum_u8:
    reference: nk_each_sum_u8_serial
    variants:
      - {symbol: nk_each_sum_u8_neon, needs: [neon]}
      - {symbol: nk_each_sum_u8_rvv, needs: [rvv]}
      - {symbol: nk_each_sum_u8_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u8 a[n]", "in u8 b[n]", "size n", "out u8 result[n]"]
  euclidean_bf16:
    reference: nk_euclidean_bf16_serial
    variants:
      - {symbol: nk_euclidean_bf16_neon, needs: [neon]}
      - {symbol: nk_euclidean_bf16_rvv, needs: [rvv]}
      - {symbol: nk_euclidean_bf16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_euclidean_bf16_neonbfdot, needs: [bf16]}
      - {symbol: nk_euclidean_bf16_svebfdot, needs: [sve, bf16]}
    arguments: ["in bf16 a[n] -1..1", "in bf16 b[n] -1..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  euclidean_f16:
    reference: nk_euclidean_f16_serial
    variants:
      - {symbol: nk_euclidean_f16_neon, needs: [neon]}
      - {symbol: nk_euclidean_f16_rvv, needs: [rvv]}
      - {symbol: nk_euclidean_f16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_euclidean_f16_svehalf, needs: [sve, fp16]}
      - {symbol: nk_euclidean_f16_rvvhalf, needs: [zvfh]}
    arguments: ["in f16 a[n] -1..1", "in f16 b[n] -1..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  euclidean_f32:
    reference: nk_euclidean_f32_serial
    variants:
      - {symbol: nk_euclidean_f32_neon, needs: [neon]}
      - {symbol: nk_euclidean_f32_sve, needs: [sve]}
      - {symbol: nk_euclidean_f32_rvv, needs: [rvv]}
      - {symbol: nk_euclidean_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[n] -1..1", "in f32 b[n] -1..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  euclidean_f64:
    reference: nk_euclidean_f64_serial
    variants:
      - {symbol: nk_euclidean_f64_neon, needs: [neon]}
      - {symbol: nk_euclidean_f64_sve, needs: [sve]}
      - {symbol: nk_euclidean_f64_rvv, needs: [rvv]}
      - {symbol: nk_euclidean_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[n] -1..1", "in f64 b[n] -1..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {relative: 1e-13, absolute: 1e-15 * n}
  euclidean_i4:
    reference: nk_euclidean_i4_serial
    variants:
      - {symbol: nk_euclidean_i4_rvv, needs: [rvv]}
      - {symbol: nk_euclidean_i4_neonsdot, needs: [dotprod]}
    arguments: ["in u8 a[n / 2]", "in u8 b[n / 2]", "size n 1..4096 step 2", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  euclidean_i8:
    reference: nk_euclidean_i8_serial
    variants:
      - {symbol: nk_euclidean_i8_rvv, needs: [rvv]}
      - {symbol: nk_euclidean_i8_neonsdot, needs: [dotprod]}
      - {symbol: nk_euclidean_i8_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_euclidean_i8_svesdot, needs: [sve, dotprod]}
    arguments: ["in i8 a[n]", "in i8 b[n]", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  euclidean_u4:
    reference: nk_euclidean_u4_serial
    variants:
      - {symbol: nk_euclidean_u4_rvv, needs: [rvv]}
      - {symbol: nk_euclidean_u4_neonsdot, needs: [dotprod]}
    arguments: ["in u8 a[n / 2]", "in u8 b[n / 2]", "size n 1..4096 step 2", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  euclidean_u8:
    reference: nk_euclidean_u8_serial
    variants:
      - {symbol: nk_euclidean_u8_rvv, needs: [rvv]}
      - {symbol: nk_euclidean_u8_neonsdot, needs: [dotprod]}
      - {symbol: nk_euclidean_u8_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_euclidean_u8_svesdot, needs: [sve, dotprod]}
    arguments: ["in u8 a[n]", "in u8 b[n]", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  hamming_u1:
    reference: nk_hamming_u1_serial
    variants:
      - {symbol: nk_hamming_u1_neon, needs: [neon]}
      - {symbol: nk_hamming_u1_sve, needs: [sve]}
      - {symbol: nk_hamming_u1_rvv, needs: [rvv]}
      - {symbol: nk_hamming_u1_haswell, needs: [avx2, bmi, bmi2, popcnt]}
    arguments: ["in u8 a[n / 8]", "in u8 b[n / 8]", "size n step 8", "out u32 result[1]"]
  hamming_u8:
    reference: nk_hamming_u8_serial
    variants:
      - {symbol: nk_hamming_u8_neon, needs: [neon]}
      - {symbol: nk_hamming_u8_sve, needs: [sve]}
      - {symbol: nk_hamming_u8_rvv, needs: [rvv]}
      - {symbol: nk_hamming_u8_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u8 a[n]", "in u8 b[n]", "size n", "out u32 result[1]"]
  jaccard_u1:
    reference: nk_jaccard_u1_serial
    variants:
      - {symbol: nk_jaccard_u1_neon, needs: [neon]}
      - {symbol: nk_jaccard_u1_sve, needs: [sve]}
      - {symbol: nk_jaccard_u1_rvv, needs: [rvv]}
      - {symbol: nk_jaccard_u1_haswell, needs: [avx2, bmi, bmi2, popcnt]}
    arguments: ["in u8 a[n / 8]", "in u8 b[n / 8]", "size n 1..4096 step 8", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  jaccard_u16:
    reference: nk_jaccard_u16_serial
    variants:
      - {symbol: nk_jaccard_u16_neon, needs: [neon]}
      - {symbol: nk_jaccard_u16_sve, needs: [sve]}
      - {symbol: nk_jaccard_u16_rvv, needs: [rvv]}
      - {symbol: nk_jaccard_u16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u16 a[n]", "in u16 b[n]", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  jaccard_u32:
    reference: nk_jaccard_u32_serial
    variants:
      - {symbol: nk_jaccard_u32_neon, needs: [neon]}
      - {symbol: nk_jaccard_u32_sve, needs: [sve]}
      - {symbol: nk_jaccard_u32_rvv, needs: [rvv]}
      - {symbol: nk_jaccard_u32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u32 a[n]", "in u32 b[n]", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  jsd_bf16:
    reference: nk_jsd_bf16_serial
    variants:
      - {symbol: nk_jsd_bf16_rvv, needs: [rvv]}
    arguments: ["in bf16 a[n] 0.001..1", "in bf16 b[n] 0.001..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-2, absolute: 1e-2}
  jsd_f16:
    reference: nk_jsd_f16_serial
    variants:
      - {symbol: nk_jsd_f16_neon, needs: [neon]}
      - {symbol: nk_jsd_f16_rvv, needs: [rvv]}
      - {symbol: nk_jsd_f16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f16 a[n] 0.001..1", "in f16 b[n] 0.001..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-2, absolute: 1e-2}
  jsd_f32:
    reference: nk_jsd_f32_serial
    variants:
      - {symbol: nk_jsd_f32_neon, needs: [neon]}
      - {symbol: nk_jsd_f32_rvv, needs: [rvv]}
    arguments: ["in f32 a[n] 0.001..1", "in f32 b[n] 0.001..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {relative: 1e-2, absolute: 1e-2}
  jsd_f64:
    reference: nk_jsd_f64_serial
    variants:
      - {symbol: nk_jsd_f64_rvv, needs: [rvv]}
      - {symbol: nk_jsd_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[n] 0.001..1", "in f64 b[n] 0.001..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {relative: 1e-2, absolute: 1e-2}
  kld_bf16:
    reference: nk_kld_bf16_serial
    variants:
      - {symbol: nk_kld_bf16_rvv, needs: [rvv]}
    arguments: ["in bf16 a[n] 0.001..1", "in bf16 b[n] 0.001..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-2, absolute: 1e-3 * n}
  kld_f16:
    reference: nk_kld_f16_serial
    variants:
      - {symbol: nk_kld_f16_neon, needs: [neon]}
      - {symbol: nk_kld_f16_rvv, needs: [rvv]}
      - {symbol: nk_kld_f16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f16 a[n] 0.001..1", "in f16 b[n] 0.001..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-2, absolute: 1e-3 * n}
  kld_f32:
    reference: nk_kld_f32_serial
    variants:
      - {symbol: nk_kld_f32_neon, needs: [neon]}
      - {symbol: nk_kld_f32_rvv, needs: [rvv]}
    arguments: ["in f32 a[n] 0.001..1", "in f32 b[n] 0.001..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {relative: 1e-2, absolute: 1e-3 * n}
  kld_f64:
    reference: nk_kld_f64_serial
    variants:
      - {symbol: nk_kld_f64_rvv, needs: [rvv]}
      - {symbol: nk_kld_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[n] 0.001..1", "in f64 b[n] 0.001..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {relative: 1e-2, absolute: 1e-3 * n}
  reduce_minmax_bf16:
    reference: nk_reduce_minmax_bf16_serial
    variants:
      - {symbol: nk_reduce_minmax_bf16_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_bf16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in bf16 data[n] -1..1", "size n", "size stride = 2", "out bf16 min_value[1]", "out u64 min_index[1]", "out bf16 max_value[1]", "out u64 max_index[1]"]
  reduce_minmax_f16:
    reference: nk_reduce_minmax_f16_serial
    variants:
      - {symbol: nk_reduce_minmax_f16_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_f16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f16 data[n] -1..1", "size n", "size stride = 2", "out f16 min_value[1]", "out u64 min_index[1]", "out f16 max_value[1]", "out u64 max_index[1]"]
  reduce_minmax_f32:
    reference: nk_reduce_minmax_f32_serial
    variants:
      - {symbol: nk_reduce_minmax_f32_neon, needs: [neon]}
      - {symbol: nk_reduce_minmax_f32_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 data[n] -1..1", "size n", "size stride = 4", "out f32 min_value[1]", "out u64 min_index[1]", "out f32 max_value[1]", "out u64 max_index[1]"]
  reduce_minmax_f64:
    reference: nk_reduce_minmax_f64_serial
    variants:
      - {symbol: nk_reduce_minmax_f64_neon, needs: [neon]}
      - {symbol: nk_reduce_minmax_f64_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 data[n] -1..1", "size n", "size stride = 8", "out f64 min_value[1]", "out u64 min_index[1]", "out f64 max_value[1]", "out u64 max_index[1]"]
  reduce_minmax_i16:
    reference: nk_reduce_minmax_i16_serial
    variants:
      - {symbol: nk_reduce_minmax_i16_neon, needs: [neon]}
      - {symbol: nk_reduce_minmax_i16_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_i16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in i16 data[n]", "size n", "size stride = 2", "out i16 min_value[1]", "out u64 min_index[1]", "out i16 max_value[1]", "out u64 max_index[1]"]
  reduce_minmax_i32:
    reference: nk_reduce_minmax_i32_serial
    variants:
      - {symbol: nk_reduce_minmax_i32_neon, needs: [neon]}
      - {symbol: nk_reduce_minmax_i32_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_i32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in i32 data[n]", "size n", "size stride = 4", "out i32 min_value[1]", "out u64 min_index[1]", "out i32 max_value[1]", "out u64 max_index[1]"]
  reduce_minmax_i64:
    reference: nk_reduce_minmax_i64_serial
    variants:
      - {symbol: nk_reduce_minmax_i64_neon, needs: [neon]}
      - {symbol: nk_reduce_minmax_i64_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_i64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in i64 data[n]", "size n", "size stride = 8", "out i64 min_value[1]", "out u64 min_index[1]", "out i64 max_value[1]", "out u64 max_index[1]"]
  reduce_minmax_i8:
    reference: nk_reduce_minmax_i8_serial
    variants:
      - {symbol: nk_reduce_minmax_i8_neon, needs: [neon]}
      - {symbol: nk_reduce_minmax_i8_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_i8_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in i8 data[n]", "size n", "size stride = 1", "out i8 min_value[1]", "out u64 min_index[1]", "out i8 max_value[1]", "out u64 max_index[1]"]
  reduce_minmax_u16:
    reference: nk_reduce_minmax_u16_serial
    variants:
      - {symbol: nk_reduce_minmax_u16_neon, needs: [neon]}
      - {symbol: nk_reduce_minmax_u16_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_u16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u16 data[n]", "size n", "size stride = 2", "out u16 min_value[1]", "out u64 min_index[1]", "out u16 max_value[1]", "out u64 max_index[1]"]
  reduce_minmax_u32:
    reference: nk_reduce_minmax_u32_serial
    variants:
      - {symbol: nk_reduce_minmax_u32_neon, needs: [neon]}
      - {symbol: nk_reduce_minmax_u32_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_u32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u32 data[n]", "size n", "size stride = 4", "out u32 min_value[1]", "out u64 min_index[1]", "out u32 max_value[1]", "out u64 max_index[1]"]
  reduce_minmax_u64:
    reference: nk_reduce_minmax_u64_serial
    variants:
      - {symbol: nk_reduce_minmax_u64_neon, needs: [neon]}
      - {symbol: nk_reduce_minmax_u64_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_u64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u64 data[n]", "size n", "size stride = 8", "out u64 min_value[1]", "out u64 min_index[1]", "out u64 max_value[1]", "out u64 max_index[1]"]
  reduce_minmax_u8:
    reference: nk_reduce_minmax_u8_serial
    variants:
      - {symbol: nk_reduce_minmax_u8_neon, needs: [neon]}
      - {symbol: nk_reduce_minmax_u8_rvv, needs: [rvv]}
      - {symbol: nk_reduce_minmax_u8_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u8 data[n]", "size n", "size stride = 1", "out u8 min_value[1]", "out u64 min_index[1]", "out u8 max_value[1]", "out u64 max_index[1]"]
  reduce_moments_bf16:
    reference: nk_reduce_moments_bf16_serial
    variants:
      - {symbol: nk_reduce_moments_bf16_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_bf16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_reduce_moments_bf16_neonbfdot, needs: [bf16]}
    arguments: ["in bf16 data[n] -1..1", "size n 1..4096", "size stride = 2", "out f32 sum[1]", "out f32 sumsq[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  reduce_moments_f16:
    reference: nk_reduce_moments_f16_serial
    variants:
      - {symbol: nk_reduce_moments_f16_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_f16_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_f16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f16 data[n] -1..1", "size n 1..4096", "size stride = 2", "out f32 sum[1]", "out f32 sumsq[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  reduce_moments_f32:
    reference: nk_reduce_moments_f32_serial
    variants:
      - {symbol: nk_reduce_moments_f32_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_f32_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 data[n] -1..1", "size n 1..4096", "size stride = 4", "out f64 sum[1]", "out f64 sumsq[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  reduce_moments_f64:
    reference: nk_reduce_moments_f64_serial
    variants:
      - {symbol: nk_reduce_moments_f64_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_f64_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 data[n] -1..1", "size n 1..4096", "size stride = 8", "out f64 sum[1]", "out f64 sumsq[1]"]
    tolerance: {relative: 1e-13, absolute: 1e-15 * n}
  reduce_moments_i16:
    reference: nk_reduce_moments_i16_serial
    variants:
      - {symbol: nk_reduce_moments_i16_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_i16_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_i16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in i16 data[n]", "size n", "size stride = 2", "out i64 sum[1]", "out u64 sumsq[1]"]
  reduce_moments_i32:
    reference: nk_reduce_moments_i32_serial
    variants:
      - {symbol: nk_reduce_moments_i32_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_i32_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_i32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in i32 data[n]", "size n", "size stride = 4", "out i64 sum[1]", "out u64 sumsq[1]"]
  reduce_moments_i4:
    reference: nk_reduce_moments_i4_serial
    variants:
      - {symbol: nk_reduce_moments_i4_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u8 data[n / 2]", "size n step 2", "size stride = 1", "out i64 sum[1]", "out u64 sumsq[1]"]
  reduce_moments_i64:
    reference: nk_reduce_moments_i64_serial
    variants:
      - {symbol: nk_reduce_moments_i64_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_i64_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_i64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in i64 data[n]", "size n", "size stride = 8", "out i64 sum[1]", "out u64 sumsq[1]"]
  reduce_moments_i8:
    reference: nk_reduce_moments_i8_serial
    variants:
      - {symbol: nk_reduce_moments_i8_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_i8_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_i8_neonsdot, needs: [dotprod]}
      - {symbol: nk_reduce_moments_i8_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in i8 data[n]", "size n", "size stride = 1", "out i64 sum[1]", "out u64 sumsq[1]"]
  reduce_moments_u1:
    reference: nk_reduce_moments_u1_serial
    variants:
      - {symbol: nk_reduce_moments_u1_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_u1_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u8 data[n / 8]", "size n step 8", "size stride = 1", "out u64 sum[1]", "out u64 sumsq[1]"]
  reduce_moments_u16:
    reference: nk_reduce_moments_u16_serial
    variants:
      - {symbol: nk_reduce_moments_u16_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_u16_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_u16_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u16 data[n]", "size n", "size stride = 2", "out u64 sum[1]", "out u64 sumsq[1]"]
  reduce_moments_u32:
    reference: nk_reduce_moments_u32_serial
    variants:
      - {symbol: nk_reduce_moments_u32_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_u32_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_u32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u32 data[n]", "size n", "size stride = 4", "out u64 sum[1]", "out u64 sumsq[1]"]
  reduce_moments_u4:
    reference: nk_reduce_moments_u4_serial
    variants:
      - {symbol: nk_reduce_moments_u4_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u8 data[n / 2]", "size n step 2", "size stride = 1", "out u64 sum[1]", "out u64 sumsq[1]"]
  reduce_moments_u64:
    reference: nk_reduce_moments_u64_serial
    variants:
      - {symbol: nk_reduce_moments_u64_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_u64_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_u64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u64 data[n]", "size n", "size stride = 8", "out u64 sum[1]", "out u64 sumsq[1]"]
  reduce_moments_u8:
    reference: nk_reduce_moments_u8_serial
    variants:
      - {symbol: nk_reduce_moments_u8_neon, needs: [neon]}
      - {symbol: nk_reduce_moments_u8_rvv, needs: [rvv]}
      - {symbol: nk_reduce_moments_u8_neonsdot, needs: [dotprod]}
      - {symbol: nk_reduce_moments_u8_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in u8 data[n]", "size n", "size stride = 1", "out u64 sum[1]", "out u64 sumsq[1]"]
  sqeuclidean_bf16:
    reference: nk_sqeuclidean_bf16_serial
    variants:
      - {symbol: nk_sqeuclidean_bf16_neon, needs: [neon]}
      - {symbol: nk_sqeuclidean_bf16_rvv, needs: [rvv]}
      - {symbol: nk_sqeuclidean_bf16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_sqeuclidean_bf16_neonbfdot, needs: [bf16]}
      - {symbol: nk_sqeuclidean_bf16_svebfdot, needs: [sve, bf16]}
    arguments: ["in bf16 a[n] -1..1", "in bf16 b[n] -1..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  sqeuclidean_f16:
    reference: nk_sqeuclidean_f16_serial
    variants:
      - {symbol: nk_sqeuclidean_f16_neon, needs: [neon]}
      - {symbol: nk_sqeuclidean_f16_rvv, needs: [rvv]}
      - {symbol: nk_sqeuclidean_f16_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_sqeuclidean_f16_svehalf, needs: [sve, fp16]}
      - {symbol: nk_sqeuclidean_f16_rvvhalf, needs: [zvfh]}
    arguments: ["in f16 a[n] -1..1", "in f16 b[n] -1..1", "size n 1..4096", "out f32 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  sqeuclidean_f32:
    reference: nk_sqeuclidean_f32_serial
    variants:
      - {symbol: nk_sqeuclidean_f32_neon, needs: [neon]}
      - {symbol: nk_sqeuclidean_f32_sve, needs: [sve]}
      - {symbol: nk_sqeuclidean_f32_rvv, needs: [rvv]}
      - {symbol: nk_sqeuclidean_f32_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[n] -1..1", "in f32 b[n] -1..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  sqeuclidean_f64:
    reference: nk_sqeuclidean_f64_serial
    variants:
      - {symbol: nk_sqeuclidean_f64_neon, needs: [neon]}
      - {symbol: nk_sqeuclidean_f64_sve, needs: [sve]}
      - {symbol: nk_sqeuclidean_f64_rvv, needs: [rvv]}
      - {symbol: nk_sqeuclidean_f64_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[n] -1..1", "in f64 b[n] -1..1", "size n 1..4096", "out f64 result[1]"]
    tolerance: {relative: 1e-13, absolute: 1e-15 * n}
  sqeuclidean_i4:
    reference: nk_sqeuclidean_i4_serial
    variants:
      - {symbol: nk_sqeuclidean_i4_rvv, needs: [rvv]}
      - {symbol: nk_sqeuclidean_i4_neonsdot, needs: [dotprod]}
    arguments: ["in u8 a[n / 2]", "in u8 b[n / 2]", "size n step 2", "out u32 result[1]"]
  sqeuclidean_i8:
    reference: nk_sqeuclidean_i8_serial
    variants:
      - {symbol: nk_sqeuclidean_i8_rvv, needs: [rvv]}
      - {symbol: nk_sqeuclidean_i8_neonsdot, needs: [dotprod]}
      - {symbol: nk_sqeuclidean_i8_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_sqeuclidean_i8_svesdot, needs: [sve, dotprod]}
    arguments: ["in i8 a[n]", "in i8 b[n]", "size n 0..32768", "out u32 result[1]"]
  sqeuclidean_u4:
    reference: nk_sqeuclidean_u4_serial
    variants:
      - {symbol: nk_sqeuclidean_u4_rvv, needs: [rvv]}
      - {symbol: nk_sqeuclidean_u4_neonsdot, needs: [dotprod]}
    arguments: ["in u8 a[n / 2]", "in u8 b[n / 2]", "size n step 2", "out u32 result[1]"]
  sqeuclidean_u8:
    reference: nk_sqeuclidean_u8_serial
    variants:
      - {symbol: nk_sqeuclidean_u8_rvv, needs: [rvv]}
      - {symbol: nk_sqeuclidean_u8_neonsdot, needs: [dotprod]}
      - {symbol: nk_sqeuclidean_u8_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_sqeuclidean_u8_svesdot, needs: [sve, dotprod]}
    arguments: ["in u8 a[n]", "in u8 b[n]", "size n 0..32768", "out u32 result[1]"]
  vdot_bf16c:
    reference: nk_vdot_bf16c_serial
    variants:
      - {symbol: nk_vdot_bf16c_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_vdot_bf16c_neonbfdot, needs: [bf16]}
    arguments: ["in bf16 a[2 * n] -1..1", "in bf16 b[2 * n] -1..1", "size n 1..4096", "out f32 result[2]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  vdot_f16c:
    reference: nk_vdot_f16c_serial
    variants:
      - {symbol: nk_vdot_f16c_neon, needs: [neon]}
      - {symbol: nk_vdot_f16c_haswell, needs: [avx2, bmi, bmi2]}
      - {symbol: nk_vdot_f16c_neonfhm, needs: [fp16fml]}
      - {symbol: nk_vdot_f16c_svehalf, needs: [sve, fp16]}
    arguments: ["in f16 a[2 * n] -1..1", "in f16 b[2 * n] -1..1", "size n 1..4096", "out f32 result[2]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  vdot_f32c:
    reference: nk_vdot_f32c_serial
    variants:
      - {symbol: nk_vdot_f32c_neon, needs: [neon]}
      - {symbol: nk_vdot_f32c_sve, needs: [sve]}
      - {symbol: nk_vdot_f32c_rvv, needs: [rvv]}
      - {symbol: nk_vdot_f32c_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f32 a[2 * n] -1..1", "in f32 b[2 * n] -1..1", "size n 1..4096", "out f64 result[2]"]
    tolerance: {relative: 1e-4, absolute: 1e-6 * n}
  vdot_f64c:
    reference: nk_vdot_f64c_serial
    variants:
      - {symbol: nk_vdot_f64c_neon, needs: [neon]}
      - {symbol: nk_vdot_f64c_sve, needs: [sve]}
      - {symbol: nk_vdot_f64c_rvv, needs: [rvv]}
      - {symbol: nk_vdot_f64c_haswell, needs: [avx2, bmi, bmi2]}
    arguments: ["in f64 a[2 * n] -1..1", "in f64 b[2 * n] -1..1", "size n 1..4096", "out f64 result[2]"]
    tolerance: {relative: 1e-13, absolute: 1e-15 * n}
