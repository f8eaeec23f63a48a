# The survivors of the sample in test_mutate.py. The reasons are model-labelled.
- file: native/kernels/arm/forms.h
  function: pack_small
  mutated: k <= BLOCKS * CL_BLOCK
  reason: At that size both arms give BLOCKS.
  by: model
- file: native/kernels/arm/panels_template.h
  function: unpack_super
  mutated: rows[0].dmin
  reason: Only types without minimums keep that value, and they do not use it.
  by: model
- file: native/kernels/riscv/dot_f16_template.h
  function: KERNEL(dot_f16)
  mutated: n >= 0
  reason: The extra turn has no elements.
  by: model
- file: native/kernels/riscv/dot_grid_template.h
  function: KERNEL(dot_iq2_xxs)
  mutated: '&odd, &odd, 1'
  reason: The two sums are integers, and only their total is used.
  by: model
- file: native/kernels/riscv/dot_q4_K_template.h
  function: dot_with_minimums
  mutated: '&odd, &odd, 1'
  reason: The two sums are integers, and only their total is used.
  by: model
- file: native/kernels/riscv/f16_panels.c
  function: add_pass
  mutated: (x, 4)
  reason: At 128 bits there are four lanes.
  by: model
- file: native/kernels/riscv/matvec_f16.c
  function: partial_sums
  mutated: i <= k
  reason: The extra turn has no elements.
  by: model
- file: native/kernels/riscv/pack.c
  function: pack_q5_K
  mutated: int8_t b[5]
  reason: Only the low eight bits of each are used.
  by: model
- file: native/kernels/riscv/rows.c
  function: exp_lanes
  mutated: __riscv_vfmul(n, CL_EXP_MINUS_LN2_LOW
  reason: The product is so small that exp has the same bits for every float.
  by: model
- file: native/kernels/riscv/rows.c
  function: sum_row
  mutated: n >= 0
  reason: The extra turn has no elements.
  by: model
- file: native/kernels/riscv/sized_template.h
  function: interleave_q8_0
  mutated: first <= k / CL_BLOCK
  reason: The extra turn has no elements.
  by: model
- file: native/kernels/x86/f16_panels.c
  function: cl_matmul_f16_avx2
  mutated: column <= patch->n
  reason: The extra turn has no elements.
  by: model
- file: native/kernels/x86/f16_panels.c
  function: add_chunk
  mutated: at_most(ROWS - 1
  reason: It only moves a prefetch.
  by: model
- file: native/kernels/x86/f16_panels.c
  function: add_chunk
  mutated: turn + 2
  reason: It only moves a prefetch.
  by: model
- file: native/kernels/x86/grids.c
  function: join_quarters
  mutated: '0xc1'
  reason: The outer blend drops that lane.
  by: model
- file: native/kernels/x86/grids.c
  function: iq2_xs_fields
  mutated: _mm256_srav_epi32
  reason: The bits that the shift brings in are masked out.
  by: model
- file: native/kernels/x86/nibbles.c
  function: eight_mxfp4_scales
  mutated: _mm256_srav_epi32
  reason: The bits that the shift brings in are masked out.
  by: model
- file: native/kernels/x86/q6_K_tiled.c
  function: fourth_codes
  mutated: _mm256_srai_epi16(stored[0], 2)
  reason: The bits that the shift brings in are masked out.
  by: model
- file: native/kernels/x86/rows.c
  function: times_power_of_two
  mutated: _mm256_sub_epi16
  reason: The low halves are zero, so nothing is borrowed.
  by: model
