# Survivors in the bundled library that no input can kill. docs/mutation.md describes the keys.
- file: native/kernels/x86/f16.c
  function: cl_dequantize_f16_avx2
  mutated: i + 8 < n;
  reason: The remainder loop takes the last whole step.
  by: model
- file: native/kernels/x86/f16.c
  function: dot
  mutated: weights, 0, 2,
  reason: With strides of zero, the second row repeats the first.
  by: model
- file: native/kernels/x86/f16.c
  function: dot_rows
  mutated: rows == 2 && i + 4 * STEP
  reason: The next loop makes the same additions in the same order.
  by: model
- file: native/kernels/x86/f16.c
  function: dot_with_tail
  mutated: "&result, 1)"
  reason: A single row never steps by the output stride.
  by: model
- file: native/kernels/x86/f16.c
  function: dot_with_tail
  mutated: weights, 0, 2,
  reason: With strides of zero, the second row repeats the first.
  by: model
- file: native/kernels/x86/grids.c
  function: iq2_xs_fields
  mutated:
    - _mm256_srav_epi32(_mm256_add_epi16(bytes
    - _mm256_packs_epi16(_mm256_srli_epi16(
  reason: The values are too small for their sign to matter.
  by: model
- file: native/kernels/x86/grids.c
  function: join_quarters
  mutated: "(c, d, 0xc1)"
  reason: The next blend does not take that lane.
  by: model
- file: native/kernels/x86/grids.c
  function: set_signs
  mutated: _mm256_srai_epi16(codes, 4)
  reason: The bits that are shifted in are masked off.
  by: model
- file: native/kernels/x86/grids.c
  function: unpack_words
  mutated: "(scales, scales), 0x89)"
  reason: Both quarters hold the same scales.
  by: model
- file: native/kernels/x86/nibbles.c
  function: eight_f16_scales
  mutated: load32(bytes + 96), 0x89)
  reason: The next blend does not take that lane.
  by: model
- file: native/kernels/x86/nibbles.c
  function: eight_mxfp4_scales
  mutated: _mm256_srav_epi32(all,
  reason: The bits that are shifted in are masked off.
  by: model
- file: native/kernels/x86/nibbles.c
  function: eight_mxfp4_scales
  mutated: load32(bytes + 90), 0x89)
  reason: The next blend does not take that lane.
  by: model
- file: native/kernels/x86/nibbles.c
  function: exponents_to_scales
  mutated: _mm256_add_epi16(e,
  reason: A byte plus one fits in 16 bits.
  by: model
- file: native/kernels/x86/q4_K_q5_K.c
  function: unpack_scales
  mutated: _mm256_srav_epi32(
  reason: The bits that are shifted in are masked off.
  by: model
- file: native/kernels/x86/q6_K.c
  function: block_sums
  mutated: _mm256_cvtepi8_epi16(_mm256_extracti128_si256(bytes, 1))
  reason: Both halves hold the same 16 bytes.
  by: model
- file: native/kernels/x86/q6_K_tiled.c
  function: fourth_codes
  mutated: _mm256_srai_epi16(stored[0], 2)
  reason: The bits that are shifted in are masked off.
  by: model
- file: native/kernels/x86/q8_0_tiled.c
  function: cl_gemv_q8_0_avx2
  mutated: fold_vectors(sums, CL_SMALL_LANES));
  reason: A product of two f16 scales cannot underflow, so no sum is -0.
  by: model
- file: native/kernels/x86/quantize.c
  function: cl_quantize_q8_0_avx2
  mutated: n > 8 * CL_BLOCK;
  reason: The remainder loop takes the last whole step.
  by: model
- file: native/kernels/x86/quantize.c
  function: cl_quantize_q8_0_avx2
  mutated: if (n >= 0)
  reason: A step of no elements changes nothing.
  by: model
- file: native/kernels/x86/quantize.c
  function: cl_quantize_q8_K_avx2
  mutated: "CL_SUPER_BLOCK) : 1;"
  reason: After the last block, the value is not used.
  by: model
- file: native/kernels/x86/quantize.c
  function: quantize_q8_K_block
  mutated: "isinf(reciprocal) ? 1 :"
  reason: Values that small round to 0 as they are.
  by: model
- file: native/kernels/x86/rows.c
  function: cl_rms_norm_f32_avx2
  mutated: if (whole <= n)
  reason: A step of no elements changes nothing.
  by: model
- file: native/kernels/x86/rows.c
  function: cl_silu_f32_avx2
  mutated: n - whole, 1);
  reason: "The padding's results are not stored."
  by: model
- file: native/kernels/x86/rows.c
  function: cl_silu_f32_avx2
  mutated: if (whole <= n)
  reason: A step of no elements changes nothing.
  by: model
- file: native/kernels/x86/rows.c
  function: cl_soft_max_f32_avx2
  mutated: i < whole - 1;
  reason: The counter and its bound are both whole steps.
  by: model
- file: native/kernels/x86/rows.c
  function: copy_tail
  mutated: int i = 1; i < STEP
  reason: The copy always overwrites the first element.
  by: model
- file: native/kernels/x86/rows.c
  function: largest_scaled
  mutated: x[i] * scale >= top
  reason: It replaces the maximum by an equal value.
  by: model
- file: native/kernels/x86/rows.c
  function: largest_scaled
  mutated: i + STEP < n;
  reason: The remainder loop takes the last whole step.
  by: model
- file: native/kernels/x86/rows.c
  function: scale_row
  mutated: i + STEP < n;
  reason: The remainder loop takes the last whole step.
  by: model
- file: native/kernels/x86/rows.c
  function: times_power_of_two
  mutated: _mm256_sub_epi16(
  reason: The low 16 bits of both operands are zero.
  by: model
- file: native/kernels/x86/small_blocks.h
  function: dot_small_blocks
  mutated:
    - n > 8 * CL_BLOCK;
    - n >= 9 * CL_BLOCK;
  reason: The remainder loop takes the last eight blocks, in the same order.
  by: model
- file: native/kernels/x86/small_blocks.h
  function: dot_small_blocks
  mutated: _mm256_sub_epi16(lane,
  reason: The lane numbers are only compared with zero, and are too small to wrap round to it.
  by: model
- file: native/kernels/x86/small_blocks.h
  function: eight_q8_0_scales
  mutated: pairs[3], 0x9)
  reason: The next blend does not take that lane.
  by: model
- file: native/kernels/x86/vectors.h
  function: bit_field
  mutated: _mm256_srai_epi16(bytes,
  reason: The bits that are shifted in are masked off.
  by: model
- file: native/kernels/x86/vectors.h
  function: bit_field
  mutated: from >= to ?
  reason: A shift by zero is the same either way.
  by: model
- file: native/kernels/x86/vectors.h
  function: load_nibbles
  mutated: _mm256_srav_epi32(
  reason: The bits that are shifted in are masked off.
  by: model
- file: native/kernels/arm/codes.h
  function: q6_K_codes
  mutated: vshrq_n_s8((int8x16_t)qh, 2)
  reason: The bits that are shifted in are masked off.
  by: model
- file: native/kernels/arm/gemm.h
  function: unpack_panel
  mutated: vmovl_u8((uint8x8_t)vld1_s8(fields.minimums[group]))
  reason: The minimums have six bits.
  by: model
- file: native/kernels/arm/grids.h
  function: load_two_entries
  mutated: vdup_n_u64(1)
  reason: The next load overwrites that lane.
  by: model
- file: native/kernels/arm/grids.h
  function: unpack_sign_words
  mutated: vdupq_n_u32(0x7fff)
  reason: Only 14 bits of that half are used.
  by: model
- file: native/kernels/arm/neon/f16.c
  function: cl_dequantize_f16_neon
  mutated: n > STRIP;
  reason: The remainder loop takes the last strip.
  by: model
- file: native/kernels/arm/neon/quantize.c
  function: cl_quantize_q8_K_neon
  mutated: "-127.0f / extreme : 1;"
  reason: It multiplies a block of zeros.
  by: model
- file: native/kernels/arm/neon/quantize.c
  function: find_extreme
  mutated: high >= -low
  reason: The line before has ruled out equality.
  by: model
- file: native/kernels/arm/neon/quantize.c
  function: largest_magnitudes
  mutated: i >= 0
  reason: The extra turn takes the maximum of a vector and itself.
  by: model
- file: native/kernels/arm/neon/quantize.c
  function: quantize_q8_0_pair
  mutated: vcombine_f32(d, vdup_n_f32(1))
  reason: Only the first two lanes are stored.
  by: model
- file: native/kernels/arm/neon/quantize.c
  function: quantize_q8_0_pair
  mutated: vget_high_f32(vpmaxq_f32(pairs, pairs))
  reason: Both halves hold the same values.
  by: model
- file: native/kernels/arm/neon/rows.c
  function: cl_silu_f32_neon
  mutated: silu_lanes(vdupq_n_f32(x[i]))[1]
  reason: All lanes hold the same value.
  by: model
- file: native/kernels/arm/neon/rows.c
  function: cl_silu_f32_neon
  mutated: i + 9 <= n;
  reason: The remainder loop takes the last whole step.
  by: model
- file: native/kernels/arm/neon/rows.c
  function: cl_soft_max_f32_neon
  mutated:
    - i + 9 <= n
    - i + 8 < n;
  reason: The remainder loop takes the last eight elements.
  by: model
- file: native/kernels/arm/neon/rows.c
  function: largest_product
  mutated: n > 16;
  reason: The remainder loop takes the last whole step.
  by: model
- file: native/kernels/arm/q8_0_tiles.h
  function: add_q8_0_columns
  mutated:
    - "(cursor)x->chunks;"
    - "(cursor)x->chunks + first;"
  reason: With i8mm one step takes all columns, so the first column is 0.
  by: model
- file: native/kernels/arm/q8_0_tiles.h
  function: gemm_q8_0
  mutated: "[part % 3]"
  reason: With i8mm there are two parts.
  by: model
- file: native/kernels/arm/q8_0_tiles.h
  function: gemm_q8_0
  mutated: "[part % 2]);"
  reason: With i8mm one step takes all columns, so the first column is 0.
  by: model
- file: native/kernels/arm/small_blocks.h
  function: add_small_blocks
  mutated: vdupq_n_s32(1)
  reason: The lane of a missing block has a scale of zero.
  by: model
- file: native/kernels/arm/small_blocks.h
  function: dot_small_blocks
  mutated: rest >= 0
  reason: With no blocks left, both calls add zero.
  by: model
- file: native/kernels/arm/super_blocks.h
  function: add_super_block
  mutated: vpaddq_s32(pairs, pairs))[1]
  reason: All lanes hold the same value.
  by: model
- file: native/kernels/arm/super_blocks.h
  function: dot_with_minimums
  mutated: vmovl_u8((uint8x8_t)vget_low_s8(packed))
  reason: The scales have six bits.
  by: model
- file: native/kernels/riscv/dequantize.c
  function: cl_dequantize_q6_K_rvv
  mutated: i % 127 / 32
  reason: The quotient is the same for every multiple of 16 below 256.
  by: model
- file: native/kernels/riscv/dot_block32.h
  function: dot_block32
  mutated:
    - block_scales(type, w, a, 9)
    - "(0.0f, 9)"
  reason: At VLEN 256, vsetvli cuts 9 down to 8.
  by: model
- file: native/kernels/riscv/dot_block32.h
  function: dot_block32
  mutated: left > 8;
  reason: The remainder loop takes the last whole step.
  by: model
- file: native/kernels/riscv/dot_block32.h
  function: dot_block32
  mutated: if (left >= 0)
  reason: A step of no elements changes nothing.
  by: model
- file: native/kernels/riscv/dot_block32.h
  function: join4
  mutated: "(a, b, 1, 2)"
  reason: The next two slides overwrite those lanes.
  by: model
- file: native/kernels/riscv/dot_f16.h
  function: KERNEL(dot_f16)
  mutated: n >= 0;
  reason: A step of no elements changes nothing.
  by: model
- file: native/kernels/riscv/dot_f16.h
  function: KERNEL(dot_f16)
  mutated:
    - ", 33)"
    - "(33, n)"
  reason: At VLEN 256, vsetvli cuts the length down to the original.
  by: model
- file: native/kernels/riscv/dot_f16.h
  function: KERNEL(dot_f16_f16)
  mutated: n >= 0;
  reason: A step of no elements changes nothing.
  by: model
- file: native/kernels/riscv/dot_f16.h
  function: KERNEL(dot_f16_f16)
  mutated:
    - ", 33)"
    - "(33, n)"
  reason: At VLEN 256, vsetvli cuts the length down to the original.
  by: model
- file: native/kernels/riscv/dot_grid.h
  function: KERNEL(dot_iq2_xs)
  mutated:
    - "(&even, &even, 1,"
    - "(&odd, &odd, 1,"
  reason: The two integer totals are added in the end, so either may take a group.
  by: model
- file: native/kernels/riscv/dot_grid.h
  function: KERNEL(dot_iq2_xxs)
  mutated:
    - "(&even, &even, 1,"
    - "(&odd, &odd, 1,"
  reason: The two integer totals are added in the end, so either may take a group.
  by: model
- file: native/kernels/riscv/dot_grid.h
  function: KERNEL(dot_iq3_xxs)
  mutated:
    - "(&even, &even, 1,"
    - "(&odd, &odd, 1,"
  reason: The two integer totals are added in the end, so either may take a group.
  by: model
- file: native/kernels/riscv/dot_grid.h
  function: add_xs_half
  mutated:
    - "(even, even, 8 * half + 4,"
    - "(odd, odd, 8 * half + 4,"
  reason: The two integer totals are added in the end, so either may take a group.
  by: model
- file: native/kernels/riscv/dot_iq4_xs.h
  function: KERNEL(dot_iq4_xs)
  mutated: "16), 17)"
  reason: At VLEN 256, vsetvli cuts the length down to the original.
  by: model
- file: native/kernels/riscv/dot_iq4_xs.h
  function: store_iq4_xs_scales
  mutated: "(words[0], 9), 4)"
  reason: Only the first four lanes of that vector are used.
  by: model
- file: native/kernels/riscv/dot_iq4_xs.h
  function: store_iq4_xs_scales
  mutated: "(w->scales_high, 9)"
  reason: Only the first eight lanes of that vector are used.
  by: model
- file: native/kernels/riscv/dot_q4_K.h
  function: dot_with_minimums
  mutated:
    - "&even, &even, 1,"
    - "&odd, &odd, 1,"
  reason: The two integer totals are added in the end, so either may take a group.
  by: model
- file: native/kernels/riscv/dot_q4_K.h
  function: dot_with_minimums
  mutated: minimums, 8), 9)
  reason: At VLEN 256, vsetvli cuts the length down to the original.
  by: model
- file: native/kernels/riscv/dot_q6_K.h
  function: KERNEL(dot_q6_K)
  mutated:
    - "(&even, &even, w, a, 1)"
    - "(&odd, &odd, w, a, 1)"
  reason: The two integer totals are added in the end, so either may take a group.
  by: model
- file: native/kernels/riscv/dot_q6_K.h
  function: add_q6_K_half
  mutated:
    - "(odd, odd, 8 * half + 4,"
    - "(even, even, 8 * half + 4,"
  reason: The two integer totals are added in the end, so either may take a group.
  by: model
- file: native/kernels/riscv/fold.h
  function: fold4
  mutated:
    - __riscv_vslidedown(a, 2, 2)
    - __riscv_vslidedown(a, 1, 2)
  reason: The lanes that change are not used.
  by: model
- file: native/kernels/riscv/matvec_f16.c
  function: cl_matvec_f16_rvv
  mutated: "(int64_t)16)"
  reason: Two passes of 16 lanes are right at every VLEN.
  by: model
- file: native/kernels/riscv/matvec_f16.c
  function: partial_sums
  mutated: if (i <= k)
  reason: A step of no elements changes nothing.
  by: model
- file: native/kernels/riscv/matvec_f16.c
  function: partial_sums
  mutated: __riscv_vse32(sums[r], sum
  reason: At VLEN 256 there is one pass, from lane 0.
  by: model
- file: native/kernels/riscv/matvec_f16.c
  function: partial_sums
  mutated: i < k - (int64_t)width;
  reason: The remainder loop takes the last whole step.
  by: model
- file: native/kernels/riscv/pack.c
  function: pack_q5_K
  mutated: "((b[1] >> 2) - eights)"
  reason: The difference is even, so negating it keeps bit 1.
  by: model
- file: native/kernels/riscv/pack.c
  function: pack_q5_K
  mutated: int8_t b[5]
  reason: Only the low eight bits are used.
  by: model
- file: native/kernels/riscv/pack.c
  function: pack_q6_K
  mutated: int8_t b[3]
  reason: Only the low eight bits are used.
  by: model
- file: native/kernels/riscv/pack.c
  function: pack_q6_K
  mutated:
    - i / 127,
    - i % 127 / 32
  reason: The quotient is the same for every multiple of 4 below 256.
  by: model
- file: native/kernels/riscv/pack.c
  function: put_minimums_header
  mutated: int8_t fields[16]
  reason: The fields have six bits.
  by: model
- file: native/kernels/riscv/quantize.h
  function: KERNEL(quantize_q8_0)
  mutated: "(n & -63)"
  reason: The length is a multiple of 32, so bit 0 is clear.
  by: model
- file: native/kernels/riscv/quantize.h
  function: first_extreme
  mutated: "i <= CL_SUPER_BLOCK; i += 32) { // both"
  reason: The loop returns before its end.
  by: model
- file: native/kernels/riscv/quantize.h
  function: first_extreme
  mutated: high >= -low
  reason: The line before has ruled out equality.
  by: model
- file: native/kernels/riscv/quantize.h
  function: load_floats
  mutated: "(x, 33)"
  reason: At VLEN 256, vsetvli cuts the length down to the original.
  by: model
- file: native/kernels/riscv/quantize.h
  function: scale_block
  mutated: "0x1p-128f, 0)"
  reason: It is only a hint of the likelier branch.
  by: model
- file: native/kernels/riscv/rows.c
  function: largest_product
  mutated: const size_t all = 64;
  reason: At VLEN 128, vsetvli cuts 64 down to the length that the original asks for.
  by: model
- file: native/kernels/riscv/tiled_q8_0.c
  function: store_folded
  mutated: output, __riscv_vfadd(even, odd, rows), rows)
  reason: A product of two f16 scales cannot underflow, so no sum is -0.
  by: model
- file: native/kernels/riscv/tiles.h
  function: tile_rows
  mutated: at_most(31,
  reason: At VLEN 128 a tile has 16 rows.
  by: model
