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

  # Its ggml has the KleidiAI backend. Some of the cases get a streaming vector of 128 bits.
  # Older trees list KleidiAI's SVE files only if they find "+sve" spelt out.
  arm-sme2:
    <<: *sve
    cpu: max,sve-default-vector-length=16,sme-default-vector-length=64,sme_fa64=off
    features: [neon, dotprod, i8mm, sve, sme2]
    flags: [-march=armv9.2-a+sme2]
    ggml: {GGML_CPU_ARM_ARCH: armv9.2-a+dotprod+i8mm+fp16+sve+sme2, GGML_CPU_KLEIDIAI: ON}

  # QEMU has no AVX-512 and no AMX. These two compile that source to stand-ins for AVX2.
  x86-avx512-soft: &soft
    arch: x86_64
    cpu: Haswell-v4
    soft: true
    features: [avx2, fma, f16c, avx512f, avx512cd, avx512dq, avx512bw, avx512vl, avx512vbmi, avx512vnni,
               avx512bf16]
    vlen: 512
    tier: avx512
    subject_tiers: {native: avx512vnni}
    flags: [-march=x86-64-v4, -mavx512vbmi, -mavx512vnni, -mavx512bf16]
    ggml: &with_bf16 {GGML_SSE42: ON, GGML_AVX: ON, GGML_AVX2: ON, GGML_FMA: ON, GGML_F16C: ON, GGML_BMI2: ON,
                      GGML_AVX512: ON, GGML_AVX512_VBMI: ON, GGML_AVX512_VNNI: ON, GGML_AVX512_BF16: ON}

  x86-amx-soft:
    <<: *soft
    features: [avx2, fma, f16c, avx512f, avx512cd, avx512dq, avx512bw, avx512vl, avx512vbmi, avx512vnni,
               avx512bf16, amx]
    flags: [-march=x86-64-v4, -mavx512vbmi, -mavx512vnni, -mavx512bf16, -mamx-tile, -mamx-int8, -mamx-bf16]
    ggml: {<<: *with_bf16, GGML_AMX_TILE: ON, GGML_AMX_INT8: ON, GGML_AMX_BF16: ON}

  # These two run the machine code itself, and so need a CPU that has AVX-512.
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

  # These test no kernel, but which variant a release of ggml picks for each CPU of a ladder.
  # After QEMU's CPU come features that it seems to have too, or that the system has turned off.
  x86-variants:
    arch: x86_64
    cpu: qemu64
    tier: generic
    ladder:
      first: qemu64
      penryn: Penryn
      nehalem: Nehalem
      sandy-bridge: SandyBridge
      ivy-bridge: IvyBridge
      piledriver: Opteron_G5
      haswell: Haswell-v4
      zen: EPYC
      no-sse42: Haswell-v4,-sse4.2,-avx,-avx2,-fma,-f16c
      no-xsave: Haswell-v4,-xsave
      no-avx: Haswell-v4,-avx
      no-avx2: Haswell-v4,-avx2
      no-fma: Haswell-v4,-fma
      no-f16c: Haswell-v4,-f16c
      no-bmi2: Haswell-v4,-bmi2
      alder-lake: Haswell-v4 +avxvnni
      knights-landing: Haswell-v4 +avx512f +avx512cd
      skylake: Haswell-v4 +avx512f +avx512cd +avx512dq +avx512bw +avx512vl
      no-avx512f: Haswell-v4 +avx512cd +avx512dq +avx512bw +avx512vl
      no-avx512cd: Haswell-v4 +avx512f +avx512dq +avx512bw +avx512vl
      no-avx512dq: Haswell-v4 +avx512f +avx512cd +avx512bw +avx512vl
      no-avx512bw: Haswell-v4 +avx512f +avx512cd +avx512dq +avx512vl
      no-avx512vl: Haswell-v4 +avx512f +avx512cd +avx512dq +avx512bw
      no-avx512-state: Haswell-v4 +avx512f +avx512cd +avx512dq +avx512bw +avx512vl unsaved
      cannon-lake: Haswell-v4 +avx512f +avx512cd +avx512dq +avx512bw +avx512vl +avx512vbmi
      cascade-lake: Haswell-v4 +avx512f +avx512cd +avx512dq +avx512bw +avx512vl +avx512vnni
      ice-lake: Haswell-v4 +avx512f +avx512cd +avx512dq +avx512bw +avx512vl +avx512vnni +avx512vbmi
      cooper-lake: Haswell-v4 +avx512f +avx512cd +avx512dq +avx512bw +avx512vl +avx512vnni +avx512bf16
      zen-4: EPYC +avx512f +avx512cd +avx512dq +avx512bw +avx512vl +avx512vnni +avx512bf16 +avx512vbmi
      zen-5: EPYC +avx512f +avx512cd +avx512dq +avx512bw +avx512vl +avx512vnni +avx512bf16 +avx512vbmi +avxvnni
      sapphire-rapids: Haswell-v4 +avx512f +avx512cd +avx512dq +avx512bw +avx512vl +avx512vnni +avx512bf16 +avx512vbmi +avxvnni +amx

  arm-variants:
    arch: aarch64
    cpu: cortex-a53
    features: [neon]
    vlen: 128
    tier: generic
    ladder:
      cortex-a53: cortex-a53
      cortex-a55: cortex-a55
      neoverse-n1: neoverse-n1
      a64fx: a64fx
      neoverse-v1: neoverse-v1
      neoverse-n2: neoverse-n2
      all: max
      no-sve: max,sve=off
      no-sme: max,sme=off
      no-dotprod: max -dotprod
      no-fp16: max -fp16
      no-i8mm: max -i8mm
      no-sve2: max,sme=off -sve2
      sme-alone: max -sve -sve2

  riscv-variants:
    arch: riscv64
    cpu: rv64
    tier: generic
    ladder:
      sifive-u54: sifive-u54
      no-vectors: rv64
      vectors: rv64,v=true,zba=false,zbb=false
      half-vectors: rv64,v=true,zfh=true,zvfh=true
      long-vectors: rv64,v=true,vlen=256,zvbb=true,zicond=true
      vectors-turned-off: rv64,v=true -v

  ppc-variants:
    arch: ppc64le
    cpu: power8
    features: [vsx]
    vlen: 128
    tier: generic
    ladder:
      power8: power8 platform=power8
      power9: power9 platform=power9
      power10: power10 platform=power10
      power11: power11 platform=power11
      no-platform: power9

  s390x-variants:
    arch: s390x
    cpu: max
    features: [vx, vxe, vxe2]
    vlen: 128
    tier: generic
    ladder:
      z14: max,vxeh2=off
      z15: max
      z16: max +nnpa
