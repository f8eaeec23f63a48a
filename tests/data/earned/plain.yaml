headers: [plain.h]
functions:
  triple:
    reference: triple_c
    variants: [triple_right, triple_whole_vectors]
    arguments: ["out f32 y[n] align 32", "in f32 x[n] align 32", "size n 0..40"]
  grow:
    reference: grow_c
    variants: [grow_whole_vectors]
    arguments: ["inout f32 y[n] align 32", "size n 0..40"]
  peak:
    reference: peak_c
    variants: [peak_whole_vectors, peak_masked]
    arguments: ["in i8 x[n] align 16", "size n 0..40"]
    returns: i32
  idle:
    reference: idle_c
    variants: [idle_too]
    arguments: &floats ["out f32 y[n]", "in f32 x[n]", "size n 0..40"]
  root:
    reference: root_c
    variants: [root_other_nan, root_skips_nan]
    arguments: ["out f32 y[n]", "in f32 x[n] -1..1", "size n 0..40"]
  no_root:
    reference: root_c
    variants: [root_empty]
    arguments: ["out f32 y[n]", "in f32 x[n] -2..-1", "size n 0..40"]
  negate:
    reference: negate_c
    variants: [negate_by_product, negate_by_difference]
    arguments: *floats
  negate_loosely:
    reference: negate_c
    variants: [negate_by_difference]
    arguments: *floats
    tolerance: {ulps: 0}
  saturate:
    reference: saturate_c
    variants: [saturate_right, saturate_skips_ones]
    arguments: &bytes ["out u8 y[n]", "in u8 x[n]", "size n 0..40"]
  spread:
    reference: spread_c
    variants: [spread_right, spread_fills_gaps]
    arguments: ["out u8 y[2 * n]", "in u8 x[n]", "size n 0..40"]
  nibbles:
    reference: nibbles_c
    variants: [nibbles_right]
    arguments: *bytes
  uncounted:
    reference: uncounted_c
    variants: [uncounted_too]
    arguments: ["out u8 y[n] valid 0", "in u8 x[n]", "size n 0..40"]
    returns: size
  has_marker:
    reference: has_marker_c
    variants: [has_marker_never]
    arguments: ["in u64 x[n]", "size n 0..40"]
    returns: bool
  loose_sum:
    reference: sum_c
    variants: [sum_gives_up, sum_same]
    arguments: &summed ["in f32 x[n] 0..1", "size n 0..40"]
    returns: f32
    tolerance: {relative: 1e4}
  sum:
    reference: sum_c
    variants: [sum_same]
    arguments: *summed
    returns: f32
    tolerance: {absolute: 1e-3}
  copy:
    reference: copy_c
    variants: [copy_at_160, copy_at_200, copy_at_77777, copy_in_narrow_range, copy_in_one_octave,
               copy_in_three_octaves, copy_huge_misaligned]
    arguments: ["out u8 y[n]", "in u8 x[n]", "size n"]
  short_copy:
    reference: copy_c
    variants: [copy_in_small_range]
    arguments: ["out u8 y[n]", "in u8 x[n]", "size n 0..255"]
  shift:
    reference: shift_c
    variants: [shift_by_8, shift_by_33, shift_by_137, shift_key_255, shift_key_65536,
               shift_key_magic, shift_of_65535, shift_of_2_to_24, shift_of_magic]
    arguments: ["out u32 y[n]", "in u32 x[n]", "size n 40..40", "u32 key", "u8 by 0..255"]
  halve:
    reference: halve_c
    variants: [halve_but_one_value]
    arguments: *floats
  blend:
    reference: blend_c
    variants: [blend_but_one_pair]
    arguments: ["out u8 y[n]", "in u8 a[n]", "in u8 b[n]", "size n 0..70000"]
  all_nan:
    reference: root_c
    variants: [root_other_nan]
    arguments: ["out f32 y[n]", "in f32 x[n] -2..-1", "size n 0..40"]
  find:
    reference: find_c
    variants: [find_right, find_late, find_nothing]
    arguments: ["in u8 x[n]", "size n 0..5000", "u8 wanted"]
    returns: size
  signature:
    reference: signature_c
    variants: [signature_right, signature_after]
    arguments: ["in u8 x[n]", "size n 0..100"]
    returns: size
  offset:
    reference: offset_c
    variants: [offset_at_a_pair, offset_at_777]
    arguments: ["u32 first 0..63", "u32 second 0..63", "u32 third 0..1023"]
    returns: u32
