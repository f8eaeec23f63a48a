# For Debian 13's source of libjpeg-turbo 2.1.5, unpacked beside this file.
version: 1
cmake:
  path: libjpeg-turbo
  target: jpeg-static
  options: {ENABLE_SHARED: OFF, WITH_TURBOJPEG: OFF, REQUIRE_SIMD: ON}
headers: [jinclude.h, jpeglib.h]
# The references are static functions, so each entry includes the source that has its own.
# The library aligns each row, and pads it to a multiple of 64 bytes.
x-colours: &colours
  - {order: rgb, space: JCS_RGB, bytes: 3}
  - {order: extrgb, space: JCS_EXT_RGB, bytes: 3}
  - {order: extbgr, space: JCS_EXT_BGR, bytes: 3}
  - {order: extrgbx, space: JCS_EXT_RGBX, bytes: 4}
  - {order: extbgrx, space: JCS_EXT_BGRX, bytes: 4}
  - {order: extxrgb, space: JCS_EXT_XRGB, bytes: 4}
  - {order: extxbgr, space: JCS_EXT_XBGR, bytes: 4}
x-conversion: &conversion
  each: *colours
  headers: [jccolor.c, jdct.h, simd/jsimd.h]
  locals: ["size w 1..200", "inout struct my_color_converter converter"]
  before: [jinit_memory_mgr(info), rgb_ycc_start(info)]
  after: [jpeg_destroy(info)]
x-info: &info "inout struct jpeg_compress_struct info {image_width: w, in_color_space: $space, cconvert: converter}"
functions:
  ${order}_ycc_convert:
    <<: *conversion
    reference: rgb_ycc_convert
    variants:
      - {symbol: "jsimd_${order}_ycc_convert_sse2", needs: [sse2], takes: &rows [w, pixels, planes, 0, h]}
      - {symbol: "jsimd_${order}_ycc_convert_avx2", needs: [avx2], takes: *rows}
      - {symbol: "jsimd_${order}_ycc_convert_neon", needs: [neon], takes: *rows}
    arguments:
      [*info, "in u8 *pixels[h][$bytes * w]", "out u8 **planes[3][h][w] align 32 pad -w % 64", "const 0", "size h 1..2"]
  ${order}_gray_convert:
    <<: *conversion
    reference: rgb_gray_convert
    variants:
      - {symbol: "jsimd_${order}_gray_convert_sse2", needs: [sse2], takes: *rows}
      - {symbol: "jsimd_${order}_gray_convert_avx2", needs: [avx2], takes: *rows}
      - {symbol: "jsimd_${order}_gray_convert_neon", needs: [neon], takes: *rows}
    arguments:
      [*info, "in u8 *pixels[h][$bytes * w]", "out u8 **planes[1][h][w] align 32 pad -w % 64", "const 0", "size h 1..2"]
  h2v${v}_downsample:
    each: {v: 1..2}
    reference: h2v${v}_downsample
    headers: [jcsample.c, jdct.h, simd/jsimd.h]
    variants:
      - {symbol: "jsimd_h2v${v}_downsample_sse2", needs: [sse2], takes: &down [w, tall, h, blocks, full, half]}
      - {symbol: "jsimd_h2v${v}_downsample_avx2", needs: [avx2], takes: *down}
      - {symbol: "jsimd_h2v${v}_downsample_neon", needs: [neon], takes: *down}
    arguments:
      - "in struct jpeg_compress_struct info {image_width: w, max_v_samp_factor: tall}"
      - "in struct jpeg_component_info part {width_in_blocks: blocks, v_samp_factor: h}"
      - "in u8 *full[tall][w] align 32 pad -w % 64 writable"
      - "out u8 *half[h][8 * blocks] align 32 pad -8 * blocks % 64"
    locals: ["size w 1..200", "size h 1..2", "size tall = $v * h", "size blocks = (w + 15) / 16"]
  h2v${v}_upsample:
    each: {v: 1..2}
    reference: h2v${v}_upsample
    headers: [jdsample.c, jdct.h, simd/jsimd.h]
    variants:
      - {symbol: "jsimd_h2v${v}_upsample_sse2", needs: [sse2], takes: &up [tall, w, half, full]}
      - {symbol: "jsimd_h2v${v}_upsample_avx2", needs: [avx2], takes: *up}
      - {symbol: "jsimd_h2v${v}_upsample_neon", needs: [neon], takes: *up}
    arguments:
      - "in struct jpeg_decompress_struct info {output_width: w, max_v_samp_factor: tall}"
      - "const NULL"
      - "in u8 *half[h][(w + 1) / 2] align 32 pad -((w + 1) / 2) % 64"
      - "out u8 **full[1][tall][w] align 32 pad -w % 64"
    locals: ["size w 1..200", "size h 1..2", "size tall = $v * h"]
  h2v${v}_fancy_upsample:
    each: {v: 1..2}
    reference: h2v${v}_fancy_upsample
    headers: [jdsample.c, jdct.h, simd/jsimd.h]
    variants:
      - {symbol: "jsimd_h2v${v}_fancy_upsample_sse2", needs: [sse2], takes: *up}
      - {symbol: "jsimd_h2v${v}_fancy_upsample_avx2", needs: [avx2], takes: *up}
      - {symbol: "jsimd_h2v${v}_fancy_upsample_neon", needs: [neon], takes: *up}
    arguments:
      - "in struct jpeg_decompress_struct info {max_v_samp_factor: tall}"
      - "in struct jpeg_component_info part {downsampled_width: w}"
      - "in u8 *half[h + 2][w] at 1, 0 align 32 pad -w % 64 writable"
      - "out u8 **full[1][tall][2 * w] align 32 pad -2 * w % 64"
    locals: ["size w 3..200", "size h 1..2", "size tall = $v * h"]
  convsamp:
    reference: convsamp
    headers: [jcdctmgr.c, jchuff.h, simd/jsimd.h]
    variants:
      - {symbol: jsimd_convsamp_sse2, needs: [sse2]}
      - {symbol: jsimd_convsamp_avx2, needs: [avx2]}
      - {symbol: jsimd_convsamp_neon, needs: [neon]}
    arguments: ["in u8 *rows[8][x + 8]", "size x 0..64 step 8", "out i16 block[64] align 32"]
  convsamp_float:
    reference: convsamp_float
    headers: [jcdctmgr.c, jchuff.h, simd/jsimd.h]
    variants: [{symbol: jsimd_convsamp_float_sse2, needs: [sse2]}]
    arguments: ["in u8 *rows[8][x + 8]", "size x 0..64 step 8", "out f32 block[64] align 32"]
  fdct_islow:
    reference: jpeg_fdct_islow
    headers: [jcdctmgr.c, jchuff.h, simd/jsimd.h]
    variants:
      - {symbol: jsimd_fdct_islow_sse2, needs: [sse2]}
      - {symbol: jsimd_fdct_islow_avx2, needs: [avx2]}
      - {symbol: jsimd_fdct_islow_neon, needs: [neon]}
    arguments: ["inout i16 block[64] -128..127 align 32"]
