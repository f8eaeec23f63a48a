headers: [planted_functions.h]
functions:
  add: # also the name of an operation of ggml
    reference: add_c
    variants: [add_fast, add_overruns, add_overreads, add_underreads, add_needs_one, add_skips_tail,
               add_counts_16_bits, add_misaligned, add_rounds_down]
    arguments: &add ["out u8 sum[n]", "in u8 a[n]", "in u8 b[n]", "size n 0..70000"]
  frail:
    reference: frail_c
    variants: [add_fast, add_c]
    arguments: *add
  total:
    reference: total_c
    variants: [total_fast, total_overflows]
    arguments: ["u32 seed 0..65520", "in u8 data[n]", "size n"]
    returns: u64
  peak:
    reference: peak_c
    variants: [peak_takes_last]
    arguments: ["in i16 x[n]", "size n 0..300"]
    returns: offset x
  scale:
    reference: scale_c
    variants: [scale_fast, scale_drops_nan]
    arguments: ["inout f32 x[n]", "f32 by 1..2", "size n 0..300"]
  scale_near:
    reference: scale_c
    variants: [scale_roughly]
    arguments: ["inout f32 x[n] 1..30", "f32 by 1..2", "size n 0..300"]
    tolerance: {ulps: 1}
  evens:
    reference: evens_c
    variants: [evens_fast]
    arguments: ["out u32 kept[n] valid result", "in u32 values[n]", "size n 0..300"]
    returns: size
  order:
    reference: order_c
    variants: [order_fast, order_skips_last]
    arguments: ["in u8 a[n]", "in u8 b[n]", "size n 0..300"]
    returns: sign
