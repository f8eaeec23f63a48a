# The CPUs that crosslane tests on. docs/matrix.md describes every key.
version: 1

default: [x86-avx2, arm-i8mm, riscv-vl128, riscv-vl256]

compilers:
  gcc:
    c: "{triple}-gcc"
    cxx: "{triple}-g++"
  clang:
    c: clang-19
    cxx: clang++-19
    flags: ["--target={triple}"]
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

  # QEMU has no AVX-512, so these two need a CPU that has.
  x86-avx512: &avx512
    arch: x86_64
    cpu: Skylake-Server
    runs_on: [hardware]
    features: [avx2, fma, f16c, avx512f, avx512cd, avx512dq, avx512bw, avx512vl]
    vlen: 512
    tier: avx512
    core_model: skylake-avx512
    flags: [-march=x86-64-v4]
    ggml: {GGML_SSE42: ON, GGML_AVX: ON, GGML_AVX2: ON, GGML_FMA: ON, GGML_F16C: ON, GGML_BMI2: ON,
           GGML_AVX512: ON}

  x86-avx512vnni:
    <<: *avx512
    cpu: Cascadelake-Server
    features: [avx2, fma, f16c, avx512f, avx512cd, avx512dq, avx512bw, avx512vl, avx512vnni]
    subject_tiers: {native: avx512vnni}
    core_model: cascadelake
    flags: [-march=x86-64-v4, -mavx512vnni]
    ggml: {GGML_SSE42: ON, GGML_AVX: ON, GGML_AVX2: ON, GGML_FMA: ON, GGML_F16C: ON, GGML_BMI2: ON,
           GGML_AVX512: ON, GGML_AVX512_VNNI: ON}

  # The bundled library needs more than these three have, so it runs its portable tier.
  x86-avx:
    arch: x86_64
    cpu: IvyBridge
    features: [sse42, avx, f16c]
    tier: avx
    subject_tiers: {native: generic}
    core_model: ivybridge
    flags: [-mavx, -mf16c]
    ggml: {GGML_SSE42: ON, GGML_AVX: ON, GGML_AVX2: OFF, GGML_FMA: OFF, GGML_F16C: ON, GGML_BMI2: OFF}

  x86-sse42:
    arch: x86_64
    cpu: Nehalem
    features: [sse42]
    tier: sse42
    subject_tiers: {native: generic}
    core_model: nehalem
    flags: [-msse4.2]
    ggml: {GGML_SSE42: ON, GGML_AVX: OFF, GGML_AVX2: OFF, GGML_FMA: OFF, GGML_F16C: OFF, GGML_BMI2: OFF}

  riscv-nozvfh:
    arch: riscv64
    cpu: rv64,v=true,vlen=128,rvv_ta_all_1s=true,rvv_ma_all_1s=true
    features: [rvv]
    vlen: 128
    tier: rvv
    subject_tiers: {native: generic}
    core_model: sifive-p670
    flags: [-march=rv64gcv]
    ggml: {GGML_RVV: ON, GGML_RV_ZFH: OFF, GGML_RV_ZVFH: OFF}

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

  # The bundled library has no SIMD code for the rest. Their compilers are fetched on first use.
  ppc-power9:
    arch: ppc64le
    cpu: power9
    features: [vsx, power9]
    vlen: 128
    tier: vsx
    subject_tiers: {native: generic}
    core_model: pwr9
    flags: [-mcpu=power9]
    ggml: {GGML_CPU_POWERPC_CPUTYPE: power9}

  ppc-power10:
    arch: ppc64le
    cpu: power10
    features: [vsx, power9, mma]
    vlen: 128
    tier: mma
    subject_tiers: {native: generic}
    core_model: pwr10
    flags: [-mcpu=power10]
    ggml: {GGML_CPU_POWERPC_CPUTYPE: power10}

  s390x-vxe:
    arch: s390x
    cpu: max
    features: [vx, vxe, vxe2]
    vlen: 128
    tier: vxe
    subject_tiers: {native: generic}
    core_model: z15
    flags: [-march=z15, -mvx, -mzvector]
    ggml: # which has no option for the machine's level
      GGML_VXE: ON
      CMAKE_C_FLAGS_RELEASE: -O3 -DNDEBUG -march=z15
      CMAKE_CXX_FLAGS_RELEASE: -O3 -DNDEBUG -march=z15

  loong-lasx:
    arch: loongarch64
    cpu: la464
    features: [lsx, lasx]
    vlen: 256
    tier: lasx
    subject_tiers: {native: generic}
    flags: [-mlasx, -mlsx]
    ggml: {GGML_LASX: ON, GGML_LSX: ON}

  loong-lsx:
    arch: loongarch64
    cpu: la464,lasx=off
    features: [lsx]
    vlen: 128
    tier: lsx
    subject_tiers: {native: generic}
    flags: [-mlsx]
    ggml: {GGML_LASX: OFF, GGML_LSX: ON}

  armv7-neon:
    arch: armv7
    cpu: cortex-a15
    features: [neon, vfpv4]
    vlen: 128
    tier: neon
    subject_tiers: {native: generic}
    flags: [-march=armv7-a+neon-vfpv4, -mfp16-format=ieee]
    ggml: {GGML_CPU_ARM_ARCH: armv7-a+neon-vfpv4}
