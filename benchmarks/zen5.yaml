# `bench` builds the peers for the widest target that the CPU runs. This one gives them all of
# Zen 5's instructions, such as VBMI, BF16, VPOPCNTDQ and GFNI.
extends: bundled
targets:
  x86-zen5:
    arch: x86_64
    cpu: EPYC-Genoa
    runs_on: [hardware]
    features: [avx2, fma, f16c, avx512f, avx512cd, avx512dq, avx512bw, avx512vl, avx512vnni, avx512vbmi, avx512bf16]
    vlen: 512
    tier: avx512
    subject_tiers: {native: avx512vnni}
    flags: [-march=znver5]
    ggml: {ARCH_FLAGS: -march=znver5, GGML_SSE42: ON, GGML_AVX: ON, GGML_AVX2: ON, GGML_FMA: ON, GGML_F16C: ON,
           GGML_BMI2: ON, GGML_AVX512: ON, GGML_AVX512_VNNI: ON, GGML_AVX512_VBMI: ON, GGML_AVX512_BF16: ON}
