# `bench` builds the peers for the widest target that the CPU runs. This one gives them all of
# Ice Lake's instructions, of which they use VBMI, VPOPCNTDQ and GFNI.
extends: bundled
targets:
  x86-icelake:
    arch: x86_64
    cpu: Icelake-Server
    features: [avx2, fma, f16c, avx512f, avx512cd, avx512dq, avx512bw, avx512vl, avx512vnni, avx512vbmi]
    vlen: 512
    tier: avx512
    subject_tiers: {native: avx512vnni}
    flags: [-march=icelake-server]
    ggml: {ARCH_FLAGS: -march=icelake-server, GGML_SSE42: ON, GGML_AVX: ON, GGML_AVX2: ON, GGML_FMA: ON,
           GGML_F16C: ON, GGML_BMI2: ON, GGML_AVX512: ON, GGML_AVX512_VNNI: ON, GGML_AVX512_VBMI: ON}
