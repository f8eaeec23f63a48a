# Survivors in the bundled library that no input can kill. docs/mutation.md describes the keys.
- file: native/kernels/x86/iq4_xs.c
  function: load_scales
  mutated: "{4, 5, 4, 5, 5, 5, 4, 5, 6, 7, 6, 7, 6, 7, 6, 7}"
  reason: That word's field lies in its other byte, and this one is shifted out.
  by: model
- file: native/kernels/x86/q4_K_q5_K.c
  function: block_sums
  mutated: ", -2,"
  reason: Any negative shuffle index gives a zero.
  by: model
- file: native/kernels/x86/q6_K.c
  function: block_sums
  mutated: _mm256_cvtepi8_epi16(_mm256_extracti128_si256(bytes, 1))
  reason: Both halves hold the same 16 bytes.
  by: model
- file: native/kernels/x86/f16.c
  function: dot_with_tail
  mutated: "&result, 1)"
  reason: A single row never steps by the output stride.
  by: model
- file: native/kernels/x86/nibbles.c
  function: exponents_to_scales
  mutated: _mm256_add_epi16(e,
  reason: A byte plus one fits in 16 bits.
  by: model
- file: native/kernels/x86/quantize.c
  function: quantize_q8_K
  mutated: "CL_SUPER_BLOCK) : 1;"
  reason: After the last block, the value is not used.
  by: model
- file: native/kernels/arm/small_blocks.h
  function: dot_small_blocks
  mutated: rest >= 0
  reason: With no blocks left, both calls add zero.
  by: model
- file: native/kernels/arm/gemv.h
  function: add_multiples
  mutated: ARM_SETTLE(sums[1]);
  reason: It is an empty asm statement, which only orders instructions.
  by: model
- file: native/kernels/arm/neon/rows.c
  function: cl_silu_f32_neon
  mutated: silu_lanes(vdupq_n_f32(x[i]))[1]
  reason: All lanes hold the same value.
  by: model
- file: native/kernels/arm/neon/quantize.c
  function: largest_magnitudes
  mutated: i >= 0
  reason: The extra turn takes the maximum of a vector and itself.
  by: model
- file: native/kernels/riscv/fold.h
  function: fold4
  mutated: __riscv_vslidedown(a, 2, 2)
  reason: Only the first two lanes are used afterwards.
  by: model
- file: native/kernels/riscv/rows.c
  function: largest_product
  mutated: const size_t all = 64;
  reason: At VLEN 128, vsetvli cuts 64 down to the length that the original asks for.
  by: model
- file: native/kernels/riscv/dot_iq4_xs.h
  function: store_iq4_xs_scales
  mutated: (words[0], 9), 4)
  reason: Only the first four lanes of that vector are used.
  by: model
- file: native/kernels/riscv/pack.c
  function: pack_q5_K
  mutated: ((b[4] - u[7]) >> 3 & 1)
  reason: The difference is a multiple of 8, so negating it keeps bit 3.
  by: model
