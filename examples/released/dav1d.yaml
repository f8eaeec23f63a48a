# For Debian 13's source of dav1d 1.5.1, unpacked beside this file.
version: 1
meson:
  path: dav1d
  target: dav1d
  options: {bitdepths: 8, trim_dsp: false, enable_tools: false, enable_tests: false}
defines: {BITDEPTH: 8}
headers: [config.h, src/cpu.h, src/mc.h, src/ipred.h]
setup: dav1d_init_cpu
groups:
  mc:
    struct: Dav1dMCDSPContext
    reference: {init: [dav1d_set_cpu_flags_mask(0), dav1d_mc_dsp_init_8bpc(mc)]}
    variants:
      ssse3: {needs: [ssse3], init: [dav1d_set_cpu_flags_mask(3), dav1d_mc_dsp_init_8bpc(mc)]}
      avx2: {needs: [avx2], init: [dav1d_set_cpu_flags_mask(15), dav1d_mc_dsp_init_8bpc(mc)]}
      neon: {needs: [neon], init: [dav1d_set_cpu_flags_mask(1), dav1d_mc_dsp_init_8bpc(mc)]}
      i8mm: {needs: [i8mm], init: [dav1d_set_cpu_flags_mask(7), dav1d_mc_dsp_init_8bpc(mc)]}
      rvv: {needs: [rvv], init: [dav1d_set_cpu_flags_mask(1), dav1d_mc_dsp_init_8bpc(mc)]}
  ipred:
    struct: Dav1dIntraPredDSPContext
    reference: {init: [dav1d_set_cpu_flags_mask(0), dav1d_intra_pred_dsp_init_8bpc(ipred)]}
    variants:
      ssse3: {needs: [ssse3], init: [dav1d_set_cpu_flags_mask(3), dav1d_intra_pred_dsp_init_8bpc(ipred)]}
      avx2: {needs: [avx2], init: [dav1d_set_cpu_flags_mask(15), dav1d_intra_pred_dsp_init_8bpc(ipred)]}
      neon: {needs: [neon], init: [dav1d_set_cpu_flags_mask(1), dav1d_intra_pred_dsp_init_8bpc(ipred)]}
      rvv: {needs: [rvv], init: [dav1d_set_cpu_flags_mask(1), dav1d_intra_pred_dsp_init_8bpc(ipred)]}
x-filters: &filters {filter: [8TAP_REGULAR, 8TAP_SHARP, 8TAP_SMOOTH_SHARP, BILINEAR]}
# dav1d pads its pictures and its work buffers, and its kernels read into that.
x-picture: &picture "out u8 dst[h][w] align 64"
x-source: &source "in u8 src[h + 7][w + 7] at 3, 3 pad 32"
x-width: &width "size w {4, 8, 16, 32, 64, 128}"
x-height: &height "size h {4, 8, 16, 32, 64, 128} w / 4..4 * w"
x-first: &first "in i16 a[w * h] 0..4080 align 64"
x-second: &second "in i16 b[w * h] 0..4080 align 64"
functions:
  put_$filter:
    each: *filters
    group: mc
    entry: mc[FILTER_2D_$filter]
    arguments:
      - *picture
      - "stride dst_stride signed"
      - *source
      - "stride src_stride signed"
      - "size w {2, 4, 8, 16, 32, 64, 128}"
      - "size h {2, 4, 8, 16, 32, 64, 128} w / 4..max(4 * w, 32)"
      - "i32 mx 0..15"
      - "i32 my 0..15"
  prep_$filter:
    each: *filters
    group: mc
    entry: mct[FILTER_2D_$filter]
    arguments:
      ["out i16 tmp[w * h] align 64", *source, "stride src_stride signed", *width, *height, "i32 mx 0..15", "i32 my 0..15"]
  avg:
    group: mc
    arguments: [*picture, "stride stride signed", *first, *second, *width, *height]
  w_avg:
    group: mc
    arguments: [*picture, "stride stride signed", *first, *second, *width, *height, "i32 weight 1..15"]
  mask:
    group: mc
    arguments:
      [*picture, "stride stride signed", *first, *second, *width, *height, "in u8 mask[w * h] 0..64 align 64"]
  w_mask_$layout:
    each: [{layout: 444, at: 0, share: 1}, {layout: 422, at: 1, share: 2}, {layout: 420, at: 2, share: 4}]
    group: mc
    entry: w_mask[$at]
    arguments:
      [*picture, "stride stride", *first, *second, *width, *height, "out u8 mask[w * h / $share] align 64 pad -w * h / $share % 32", "i32 sign 0..1"]
  blend:
    group: mc
    arguments:
      - "inout u8 dst[h][w] align 64"
      - "stride stride signed"
      - "in u8 tmp[w * h] align 64"
      - "size w {4, 8, 16, 32}"
      - "size h {4, 8, 16, 32} w / 2..2 * w"
      - "in u8 mask[w * h] 0..64 align 64"
  blend_$side:
    each: [{side: v, w: "2..32", h: "2..64"}, {side: h, w: "2..128", h: "2 + w / 64..32"}]
    group: mc
    arguments:
      - "inout u8 dst[h][w] align 64"
      - "stride stride"
      - "in u8 tmp[w * h] align 64"
      - "size w {2, 4, 8, 16, 32, 64, 128} $w"
      - "size h {2, 4, 8, 16, 32, 64} $h"
  warp8x8:
    group: mc
    arguments:
      - "out u8 dst[8][8] align 64"
      - "stride dst_stride"
      - "in u8 src[15][15] at 3, 3 pad 32"
      - "stride src_stride"
      - "in i16 abcd[4] -2560..5631"
      - "i32 mx -2560..5631"
      - "i32 my -2560..5631"
  ipred_$mode:
    each: {mode: [DC, TOP_DC, LEFT_DC, VERT, HOR, PAETH, SMOOTH, SMOOTH_V, SMOOTH_H]}
    group: ipred
    entry: intra_pred[${mode}_PRED]
    arguments:
      - *picture
      - "stride stride signed"
      - "in u8 edge[257] at 128 align 64"
      - "size w {4, 8, 16, 32, 64}"
      - "size h {4, 8, 16, 32, 64} w / 4..4 * w"
      - "const 0"
      - "const 0"
      - "const 0"
