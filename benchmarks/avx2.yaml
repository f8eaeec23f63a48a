# With no wider target, `bench` builds the peers for AVX2 too, even on a CPU that has AVX-512.
version: 1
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
