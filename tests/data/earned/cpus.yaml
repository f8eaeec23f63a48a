headers: [cpus.h]
sources: [cpus.c]
functions:
  add_x86:
    reference: add_c
    variants:
      - {symbol: add_switched_off, needs: [avx2]}
      - {symbol: add_scalar, needs: [avx2]}
      - {symbol: add_through_helper, needs: [avx2]}
      - {symbol: add_only_when_long, needs: [avx2]}
      - {symbol: add_only_when_aligned, needs: [avx2]}
      - {symbol: add_by_lesser, needs: [avx2]}
      - {symbol: add_narrow, needs: [sse2]}
    arguments: &added ["out u8 y[n]", "in u8 a[n]", "in u8 b[n]", "size n 0..300"]
  narrow_add:
    reference: add_c
    variants:
      - {symbol: add_narrow, needs: [avx2]}
    arguments: *added
  add_arm:
    reference: add_c
    variants:
      - {symbol: add_switched_off, needs: [aarch64, neon]}
      - {symbol: add_scalar, needs: [aarch64, neon]}
      - {symbol: add_through_helper, needs: [aarch64, neon]}
      - {symbol: add_only_when_long, needs: [aarch64, neon]}
      - {symbol: add_only_when_aligned, needs: [aarch64, neon]}
      - {symbol: add_without_extension, needs: [neon, dotprod]}
    arguments: *added
  add_riscv:
    reference: add_c
    variants:
      - {symbol: add_switched_off, needs: [rvv]}
      - {symbol: add_scalar, needs: [rvv]}
      - {symbol: add_through_helper, needs: [rvv]}
      - {symbol: add_only_when_long, needs: [rvv]}
      - {symbol: add_only_when_aligned, needs: [rvv]}
      - {symbol: add_vl_is_maximum, needs: [rvv]}
      - {symbol: add_minds_short_load, needs: [rvv]}
      - {symbol: add_trusts_whole_load, needs: [rvv]}
    arguments: *added
  add_power:
    reference: add_c
    variants:
      - {symbol: add_scalar, needs: [vsx]}
      - {symbol: add_through_helper, needs: [vsx]}
    arguments: *added
  add_z:
    reference: add_c
    variants:
      - {symbol: add_scalar, needs: [vx]}
      - {symbol: add_through_helper, needs: [vx]}
    arguments: *added
  add_loong:
    reference: add_c
    variants:
      - {symbol: add_scalar, needs: [lsx]}
      - {symbol: add_through_helper, needs: [lsx]}
    arguments: *added
  add_armv7:
    reference: add_c
    variants:
      - {symbol: add_scalar, needs: [armv7, neon]}
      - {symbol: add_through_helper, needs: [armv7, neon]}
    arguments: *added
  last_x86:
    reference: last_c
    variants:
      - {symbol: last_extends, needs: [x86_64]}
      - {symbol: last_upper_half, needs: [x86_64]}
      - {symbol: last_unset_register, needs: [x86_64]}
      - {symbol: last_unset_vector, needs: [x86_64]}
      - {symbol: last_without_emms, needs: [x86_64]}
    arguments: &last ["in u8 x[n]", "size n 1..20"]
    returns: u32
  last_arm:
    reference: last_c
    variants:
      - {symbol: last_extends, needs: [aarch64]}
      - {symbol: last_upper_half, needs: [aarch64]}
      - {symbol: last_unset_register, needs: [aarch64]}
      - {symbol: last_unset_vector, needs: [aarch64]}
      - {symbol: last_misaligns_stack, needs: [aarch64]}
      - {symbol: last_moves_stack_only, needs: [aarch64]}
    arguments: *last
    returns: u32
  last_riscv:
    reference: last_c
    variants:
      - {symbol: last_unset_register, needs: [riscv64]}
    arguments: *last
    returns: u32
  flip_x86_64:
    reference: flip_c
    variants:
      - {symbol: flip_right, needs: [x86_64]}
      - {symbol: flip_over_caller, needs: [x86_64]}
      - {symbol: flip_below_stack, needs: [x86_64]}
      - {symbol: flip_in_red_zone, needs: [x86_64]}
    arguments: ["u32 x"]
    returns: u32
  flip_aarch64:
    reference: flip_c
    variants:
      - {symbol: flip_right, needs: [aarch64]}
      - {symbol: flip_over_caller, needs: [aarch64]}
      - {symbol: flip_below_stack, needs: [aarch64]}
    arguments: ["u32 x"]
    returns: u32
  flip_riscv64:
    reference: flip_c
    variants:
      - {symbol: flip_right, needs: [riscv64]}
      - {symbol: flip_over_caller, needs: [riscv64]}
      - {symbol: flip_below_stack, needs: [riscv64]}
      - {symbol: flip_badly_extended, needs: [riscv64]}
    arguments: ["u32 x"]
    returns: u32
  flip_ppc64le:
    reference: flip_c
    variants:
      - {symbol: flip_right, needs: [ppc64le]}
      - {symbol: flip_over_caller, needs: [ppc64le]}
      - {symbol: flip_badly_extended, needs: [ppc64le]}
    arguments: ["u32 x"]
    returns: u32
  flip_s390x:
    reference: flip_c
    variants:
      - {symbol: flip_right, needs: [s390x]}
      - {symbol: flip_over_caller, needs: [s390x]}
      - {symbol: flip_badly_extended, needs: [s390x]}
    arguments: ["u32 x"]
    returns: u32
  flip_loongarch64:
    reference: flip_c
    variants:
      - {symbol: flip_right, needs: [loongarch64]}
      - {symbol: flip_over_caller, needs: [loongarch64]}
      - {symbol: flip_badly_extended, needs: [loongarch64]}
    arguments: ["u32 x"]
    returns: u32
  average:
    reference: average_c
    variants:
      - {symbol: average_sets_vxrm, needs: [rvv]}
      - {symbol: average_keeps_vxrm, needs: [rvv]}
    arguments: ["out u8 y[n]", "in u8 a[n]", "in u8 b[n]", "size n 1..40"]
  inverse_x86:
    reference: inverse_c
    variants:
      - {symbol: inverse_rough, needs: [avx2]}
      - {symbol: inverse_refined, needs: [avx2]}
    arguments: &mapped ["out f32 y[n]", "in f32 x[n] 0.25..9", "size n 0..40"]
    tolerance: {relative: 1e-6}
  root_x86:
    reference: root_c
    variants:
      - {symbol: root_rough, needs: [avx2]}
      - {symbol: root_refined, needs: [avx2]}
    arguments: *mapped
    tolerance: {relative: 1e-6}
  loose_inverse_x86:
    reference: inverse_c
    variants:
      - {symbol: inverse_rough, needs: [avx2]}
    arguments: *mapped
    tolerance: {relative: 3.67e-4}
  inverse_power:
    reference: inverse_c
    variants:
      - {symbol: inverse_rough, needs: [vsx]}
      - {symbol: inverse_refined, needs: [vsx]}
    arguments: *mapped
    tolerance: {relative: 1e-6}
  root_power:
    reference: root_c
    variants:
      - {symbol: root_rough, needs: [vsx]}
      - {symbol: root_refined, needs: [vsx]}
    arguments: *mapped
    tolerance: {relative: 1e-6}
  loose_inverse_power:
    reference: inverse_c
    variants:
      - {symbol: inverse_rough, needs: [vsx]}
    arguments: *mapped
    tolerance: {relative: 3.67e-4}
  power:
    reference: power_c
    variants:
      - {symbol: power_rough, needs: [vsx]}
    arguments: *mapped
    tolerance: {relative: 1e-6}
  exact_sum:
    reference: sum_c
    variants:
      - {symbol: sum_ordered, needs: [rvv]}
      - {symbol: sum_unordered, needs: [rvv]}
    arguments: ["in f32 x[n] 0..1", "size n 0..100"]
    returns: f32
  sum:
    reference: sum_c
    variants:
      - {symbol: sum_unordered, needs: [rvv]}
      - {symbol: sum_masked_and_widened, needs: [rvv]}
    arguments: ["in f32 x[n] 0..1", "size n 0..100"]
    returns: f32
    tolerance: {relative: 1e-5}
  least:
    reference: least_c
    variants:
      - {symbol: least_trusts_tail, needs: [rvv]}
    arguments: ["in u8 x[n]", "size n 1..15"]
    returns: u32
  first:
    reference: first_c
    variants:
      - {symbol: first_boxed, needs: [riscv64]}
      - {symbol: first_unboxed, needs: [riscv64]}
    arguments: ["in f32 x[n] 1..2", "size n 1..2"]
    returns: f32
