# For Debian 13's source of volk 3.2.0, unpacked beside this file.
version: 1
include_dirs: [volk/include, volk/kernels, volk/kernels/volk]
headers: [volk/volk_common.h, volk/volk_complex.h]
defines: {LV_HAVE_GENERIC: 1}
when:
  - {needs: [avx2], defines: {LV_HAVE_SSE: 1, LV_HAVE_AVX: 1, LV_HAVE_AVX2: 1}}
  - {needs: [neon], defines: {LV_HAVE_NEON: 1}}
  - {needs: [rvv], defines: {LV_HAVE_RVV: 1}}
x-kernel: &kernel
  headers: [volk/volk_common.h, volk/volk_complex.h, volk_$name.h]
  reference: volk_${name}_generic
  variants:
    - {symbol: "volk_${name}_u_$x86", needs: [$x86]}
    - {symbol: "volk_${name}_neon", needs: [neon]}
    - {symbol: "volk_${name}_rvv", needs: [rvv]}
functions:
  pairs_$name:
    <<: *kernel
    each:
      - {name: 32f_x2_subtract_32f, x86: avx, type: f32}
      - {name: 32f_x2_multiply_32f, x86: avx, type: f32}
      - {name: 32f_x2_max_32f, x86: avx, type: f32}
      - {name: 32f_x2_min_32f, x86: avx, type: f32}
      - {name: 32fc_x2_multiply_32fc, x86: avx, type: cf32}
      - {name: 32fc_x2_multiply_conjugate_32fc, x86: avx, type: cf32}
    arguments: ["out $type c[n]", "in $type a[n] -1..1 same c", "in $type b[n] -1..1", "size n 0..1100"]
    tolerance: {ulps: 4}
  bits_$name:
    <<: *kernel
    each: {name: [32i_x2_and_32i, 32i_x2_or_32i], x86: avx2}
    arguments: ["out i32 c[n]", "in i32 a[n]", "in i32 b[n]", "size n 0..1100"]
  sum_$name:
    <<: *kernel
    each:
      - {name: 32f_x2_dot_prod_32f, x86: avx, type: f32}
      - {name: 32fc_x2_dot_prod_32fc, x86: avx, type: cf32}
      - {name: 32fc_x2_conjugate_dot_prod_32fc, x86: avx, type: cf32}
    arguments: ["out $type sum", "in $type a[n] -1..1", "in $type b[n] -1..1", "size n 1..1100"]
    tolerance: {relative: 2e-5, absolute: 3e-7 * n}
  parts_$name:
    <<: *kernel
    each: {name: [32fc_deinterleave_32f_x2], x86: avx}
    arguments: ["out f32 real[n]", "out f32 imaginary[n]", "in cf32 x[n]", "size n 0..1100"]
  unary_$name:
    <<: *kernel
    each:
      - {name: 32fc_magnitude_squared_32f, x86: avx, from: cf32}
      - {name: 32fc_deinterleave_imag_32f, x86: avx, from: cf32}
    arguments: ["out f32 y[n]", "in $from x[n] -1..1", "size n 0..1100"]
    tolerance: {ulps: 4}
  joined_$name:
    <<: *kernel
    each: {name: [32f_x2_interleave_32fc], x86: avx}
    arguments: ["out cf32 y[n]", "in f32 real[n]", "in f32 imaginary[n]", "size n 0..1100"]
  scale:
    headers: [volk/volk_common.h, volk/volk_complex.h, volk_32fc_s32fc_multiply_32fc.h]
    reference: volk_32fc_s32fc_multiply_32fc_generic
    variants:
      - {symbol: volk_32fc_s32fc_multiply_32fc_u_avx, needs: [avx]}
      - {symbol: volk_32fc_s32fc_multiply_32fc_neon, needs: [neon]}
    arguments: ["out cf32 y[n]", "in cf32 x[n] -1..1", "cf32 factor -1..1", "size n 0..1100"]
    tolerance: {ulps: 4}
  distance:
    headers: [volk/volk_common.h, volk/volk_complex.h, volk_32fc_x2_square_dist_32f.h]
    reference: volk_32fc_x2_square_dist_32f_generic
    variants:
      - {symbol: volk_32fc_x2_square_dist_32f_u_avx2, needs: [avx2]}
      - {symbol: volk_32fc_x2_square_dist_32f_neon, needs: [neon]}
      - {symbol: volk_32fc_x2_square_dist_32f_rvv, needs: [rvv]}
    arguments: ["out f32 y[n]", "in cf32 centre -1..1", "in cf32 x[n] -1..1", "size n 0..1100"]
    tolerance: {ulps: 4}
  index_${end}_$bits:
    # They use macros for RVV that only another kernel includes.
    each: {end: [max, min], bits: [16, 32]}
    headers: [volk/volk_complex.h, volk_32f_accumulator_s32f.h, "volk_32f_index_${end}_${bits}u.h"]
    reference: volk_32f_index_${end}_${bits}u_generic
    variants:
      - {symbol: "volk_32f_index_${end}_${bits}u_u_avx", needs: [avx]}
      - {symbol: "volk_32f_index_${end}_${bits}u_rvv", needs: [rvv]}
    arguments: ["out u$bits index", "in f32 x[n] -1..1", "size n 1..1100"]
