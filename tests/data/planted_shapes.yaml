headers: [planted_shapes.h, planted_copies.h]
groups:
  steps:
    reference: {init: [init_plain()]}
    variants:
      fast: {init: [init_fast()]}
      faster: {init: [init_faster()]}
  copies:
    sources: [planted_copies.c]
    reference: {defines: {STEP: 1}}
    variants:
      by4: {defines: {STEP: 4}}
      by8: {defines: {STEP: 8}}
functions:
  blur:
    reference: blur_c
    variants: [blur_fills_padding, blur_passes_padding, blur_drops_sign, blur_joins_rows, blur_assumes_no_gap]
    arguments:
      - "out u16 dst[h][w] pad -w % 4"
      - "stride to bytes"
      - "in u8 src[h + 1][w + 1] at 1, 1"
      - "stride from_ signed"
      - "size w 1..20"
      - "size h 1..5"
  parity:
    reference: parity_c
    variants: [parity_right, parity_overreads_third, parity_takes_pairs, parity_clears_pointer]
    arguments: ["size k 1..5", "size n 1..20", "in u8 *blocks[k][n]", "out u8 sum[n]"]
  mix:
    reference: mix_c
    variants: [mix_backwards, mix_flips_gap, mix_wrong_if_all_one]
    arguments:
      ["out u8 dst[2][w]", "stride to", "in u8 a[2][w] same dst", "in u8 b[2][w] same dst", "stride from_", "size w 1..20"]
    tolerance: {integers: 1}
  delta:
    reference: delta_c
    variants: [delta_right, delta_reads_twice]
    arguments: ["in u8 src[n] same dst", "out u8 dst[n]", "size n 1..20"]
  move:
    reference: move_c
    variants: [move_right, move_wrong_by_one, move_only_forwards]
    arguments: ["out u8 dst[n]", "in u8 src[n] overlaps dst -12..12", "size n 1..20"]
  fill:
    reference: fill_c
    variants: [fill_right, fill_wrong_at_64, fill_wrong_at_12_bits, fill_wrong_if_flat, fill_wrong_if_hard]
    arguments:
      - "out i16 dst[w]"
      - "size w {4, 16, 64, 256}"
      - "i32 bits {8, 10, 12}"
      - "enum Mode mode UP..FLAT"
      - "const taps {soft, hard}"
  turn:
    reference: turn_c
    variants: [turn_right, turn_back, turn_real]
    arguments: ["out cf32 y[n]", "in cf32 x[n] -1..1", "cf32 by -1..1", "size n 1..20"]
    returns: cf32
    tolerance: {ulps: 4}
  weigh:
    reference: weigh_c
    variants:
      - {symbol: weigh_right, takes: [table, image]}
      - weigh_forgets_sums
      - weigh_skips_table
      - weigh_writes_table
    arguments: ["inout struct Image image {pixels: x, width: w, sums: *sums}", "derived u8 table[256]"]
    locals: ["in u8 x[w]", "size w 1..20", "inout u32 sums[2]", "u8 factor"]
    before: ["make_table(factor, table)"]
  step$at:
    each: {at: 0..2}
    group: steps
    entry: steps[$at]
    arguments: ["i32 x 0..100"]
    returns: i32
  total:
    group: copies
    arguments: ["in u8 x[n]", "size n 1..50"]
    returns: u32
  halve:
    reference: halve_c
    variants: [halve_rounds, halve_roughly]
    arguments: ["inout u8 x[n]", "size n 1..20"]
    tolerance: {integers: 1}
