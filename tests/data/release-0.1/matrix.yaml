# The CPUs that crosslane tests on. docs/matrix.md describes every key.
version: 1

default: [x86-avx2, arm-i8mm, riscv-vl128, riscv-vl256]

compilers:
  gcc:
    c: "{arch}-linux-gnu-gcc"
    cxx: "{arch}-linux-gnu-g++"
  clang:
    c: clang-19
    cxx: clang++-19
    flags: ["--target={arch}-linux-gnu"]
    link_flags: [-fuse-ld=lld-19]

targets:
  x86-avx2:
    arch: x86_64
    cpu: Haswell-v4
    features: [avx2, fma, f16c]
    vlen: 256
    tier: avx2
    core_model: znver3
    flags: [-mavx2, -mfma, -mf16c]
    ggml: {GGML_SSE42: ON, GGML_AVX: ON, GGML_AVX2: ON, GGML_FMA: ON, GGML_F16C: ON, GGML_BMI2: ON}

  arm-i8mm:
    arch: aarch64
    cpu: max,sve=off
    features: [neon, dotprod, i8mm]
    vlen: 128
    tier: i8mm
    core_model: neoverse-v2
    flags: [-march=armv8.6-a+dotprod+i8mm+fp16]
    ggml: {GGML_CPU_ARM_ARCH: armv8.6-a+dotprod+i8mm+fp16}

  riscv-vl128: &rvv
    arch: riscv64
    cpu: rv64,v=true,vlen=128,zfh=true,zvfh=true,rvv_ta_all_1s=true,rvv_ma_all_1s=true,rvv_vl_half_avl=true
    features: [rvv, zvfh]
    vlen: 128
    tier: rvv
    core_model: sifive-p670
    flags: [-march=rv64gcv_zfh_zvfh]
    ggml: {GGML_RVV: ON, GGML_RV_ZFH: ON, GGML_RV_ZVFH: ON}

  riscv-vl256:
    <<: *rvv
    cpu: rv64,v=true,vlen=256,zfh=true,zvfh=true,rvv_ta_all_1s=true,rvv_ma_all_1s=true
    vlen: 256

  riscv-vl512:
    <<: *rvv
    cpu: rv64,v=true,vlen=512,zfh=true,zvfh=true,rvv_ta_all_1s=true,rvv_ma_all_1s=true
    vlen: 512
    core_model: sifive-x280

  riscv-vl1024:
    <<: *rvv
    cpu: rv64,v=true,vlen=1024,zfh=true,zvfh=true,rvv_ta_all_1s=true,rvv_ma_all_1s=true
    vlen: 1024
    core_model: sifive-x280

  arm-dotprod:
    arch: aarch64
    cpu: neoverse-n1
    features: [neon, dotprod]
    vlen: 128
    tier: dotprod
    core_model: neoverse-n1
    flags: [-march=armv8.2-a+dotprod+fp16]
    ggml: {GGML_CPU_ARM_ARCH: armv8.2-a+dotprod+fp16}

  arm-neon:
    arch: aarch64
    cpu: cortex-a53
    features: [neon]
    vlen: 128
    tier: neon
    core_model: cortex-a53
    ggml: {GGML_CPU_ARM_ARCH: armv8-a}

  # The bundled library has no SVE code, so it runs its i8mm tier on these three.
  arm-sve128: &sve
    arch: aarch64
    cpu: max,sve-default-vector-length=16
    features: [neon, dotprod, i8mm, sve]
    vlen: 128
    tier: i8mm
    core_model: neoverse-v2
    flags: [-march=armv8.6-a+dotprod+i8mm+sve]
    ggml: {GGML_CPU_ARM_ARCH: armv8.6-a+dotprod+i8mm+sve}

  arm-sve256:
    <<: *sve
    cpu: max,sve-default-vector-length=32
    vlen: 256
    core_model: neoverse-v1

  arm-sve512:
    <<: *sve
    cpu: max,sve-default-vector-length=64
    vlen: 512
    core_model: neoverse-v1

  x86-scalar:
    arch: x86_64
    cpu: qemu64
    tier: generic
    core_model: znver3
    ggml: {GGML_SSE42: OFF, GGML_AVX: OFF, GGML_AVX2: OFF, GGML_FMA: OFF, GGML_F16C: OFF, GGML_BMI2: OFF}

  riscv-scalar:
    arch: riscv64
    cpu: rv64
    tier: generic
    core_model: sifive-u74
    ggml: {GGML_RVV: OFF, GGML_RV_ZFH: OFF, GGML_RV_ZVFH: OFF}

known_failures:
  - target: [riscv-vl256]
    kernel: mul_mat/iq4_nl
    symptom: wrong-value
    when: [blocks % 2 == 1]
  - target: [riscv-vl256]
    kernel: mul_mat/mxfp4
    symptom: wrong-value
    when: [blocks % 2 == 1]
  - target: [riscv-vl256]
    kernel: mul_mat/q4_K
    symptom: wrong-value
  - target: [riscv-vl256]
    kernel: mul_mat_id/iq4_nl
    symptom: wrong-value
  - target: [riscv-vl256]
    kernel: mul_mat_id/mxfp4
    symptom: wrong-value
    when: [blocks % 2 == 1]
  - target: [x86-avx2, riscv-vl256, arm-i8mm]
    kernel: mul_mat_repack/iq4_nl
    symptom: wrong-value
    when: [strided == 1, n >= 4]
  - target: [x86-avx2, arm-i8mm]
    kernel: mul_mat_repack/mxfp4
    symptom: wrong-value
    when: [strided == 1, n >= 4]
  - target: [arm-i8mm]
    kernel: mul_mat_repack/q1_0
    symptom: wrong-value
    when: [strided == 1, n >= 4]
  - target: [riscv-vl256]
    kernel: mul_mat_repack/q2_K
    symptom: wrong-value
    when: [strided == 1, n >= 4]
  - target: [x86-avx2, riscv-vl256, arm-i8mm]
    kernel: mul_mat_repack/q4_0
    symptom: wrong-value
    when: [strided == 1, n >= 4]
  - target: [x86-avx2, riscv-vl256, arm-i8mm]
    kernel: mul_mat_repack/q4_K
    symptom: wrong-value
    when: [strided == 1, n >= 4]
  - target: [arm-i8mm]
    kernel: mul_mat_repack/q5_K
    symptom: wrong-value
    when: [strided == 1, n >= 4]
  - target: [arm-i8mm]
    kernel: mul_mat_repack/q6_K
    symptom: wrong-value
    when: [strided == 1, n >= 4]
  - target: [riscv-vl256, arm-i8mm]
    kernel: mul_mat_repack/q8_0
    symptom: wrong-value
    when: [strided == 1, n >= 4]
  - target: [riscv-vl256]
    kernel: vec_dot/iq4_nl
    symptom: wrong-value
    when: [blocks % 2 == 1]
  - target: [riscv-vl256]
    kernel: vec_dot/mxfp4
    symptom: wrong-value
    when: [blocks % 2 == 1]
  - target: [riscv-vl256]
    kernel: vec_dot/q4_K
    symptom: wrong-value
