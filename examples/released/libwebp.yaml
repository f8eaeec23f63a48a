# For Debian 13's source of libwebp 1.5.0, unpacked beside this file.
version: 1
cmake:
  path: libwebp
  target: webp
  options: {WEBP_BUILD_CWEBP: OFF, WEBP_BUILD_DWEBP: OFF, WEBP_USE_THREAD: OFF}
defines: {WEBP_DSP_OMIT_C_CODE: 0} # or Arm would have no references
headers: [src/dsp/dsp.h, src/dsp/lossless.h, src/dsp/cpu.c]
groups:
  dsp:
    reference:
      init:
        - VP8GetCPUInfo = NULL
        - VP8DspInit()
        - VP8EncDspInit()
        - VP8FiltersInit()
        - VP8LDspInit()
        - VP8LEncDspInit()
    variants:
      sse2:
        needs: [sse2]
        init: [VP8DspInitSSE2(), VP8EncDspInitSSE2(), VP8FiltersInitSSE2(), VP8LDspInitSSE2(), VP8LEncDspInitSSE2()]
      sse41:
        needs: [sse41]
        init: [VP8DspInitSSE41(), VP8EncDspInitSSE41(), VP8LDspInitSSE41(), VP8LEncDspInitSSE41()]
      neon:
        needs: [neon]
        init: [VP8DspInitNEON(), VP8EncDspInitNEON(), VP8FiltersInitNEON(), VP8LDspInitNEON(), VP8LEncDspInitNEON()]
functions:
  unfilter_$kind:
    each: {kind: [HORIZONTAL, VERTICAL, GRADIENT]}
    group: dsp
    entry: WebPUnfilters[WEBP_FILTER_$kind]
    arguments: ["in u8 prev[n] same row", "in u8 deltas[n] same row", "out u8 row[n]", "size n 1..600"]
  filter_$kind:
    each: {kind: [HORIZONTAL, VERTICAL, GRADIENT]}
    group: dsp
    entry: WebPFilters[WEBP_FILTER_$kind]
    arguments: ["in u8 image[h][w]", "size w 1..200", "size h 1..5", "stride stride", "out u8 deltas[h][w] stride stride"]
  add_predictor_$mode:
    each: {mode: [1, 2, 5, 10..13]}
    group: dsp
    entry: VP8LPredictorsAdd[$mode]
    arguments:
      ["in u32 deltas[n]", "in u32 upper[n + 2] at 1", "size n 1..200", "inout u32 row[n + 1] at 1"]
  VP8LConvertBGRATo$to:
    each: [{to: RGB, bytes: 3}, {to: BGR, bytes: 3}, {to: RGBA, bytes: 4}]
    group: dsp
    arguments: ["in u32 pixels[n]", "size n 0..200", "out u8 bytes[$bytes * n]"]
  VP8LAddGreenToBlueAndRed:
    group: dsp
    arguments: ["in u32 pixels[n] same sums", "size n 0..200", "out u32 sums[n]"]
  VP8LTransformColor:
    group: dsp
    arguments:
      - "in struct VP8LMultipliers m {green_to_red_: gr, green_to_blue_: gb, red_to_blue_: rb}"
      - "inout u32 pixels[n]"
      - "size n 0..200"
    locals: ["u8 gr", "u8 gb", "u8 rb"]
  VP8SSE${w}x$h:
    each: [{w: 16, h: 16}, {w: 16, h: 8}, {w: 8, h: 8}, {w: 4, h: 4}]
    group: dsp
    arguments: ["in u8 a[$h][$w] stride 32 pad 32 - $w", "in u8 b[$h][$w] stride 32 pad 32 - $w"]
    returns: i32
  VP8SimpleVFilter16:
    group: dsp
    arguments: ["inout u8 edge[4][16] at 2, 0", "stride stride", "i32 threshold 0..193"]
  VP8SimpleHFilter16:
    group: dsp
    arguments: ["inout u8 edge[16][4] at 0, 2", "stride stride", "i32 threshold 0..193"]
