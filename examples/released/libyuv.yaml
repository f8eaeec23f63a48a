# For Debian 13's source of libyuv 0.0.1904, unpacked beside this file.
# It builds its RVV code only with clang.
version: 1
cmake: {path: libyuv, target: yuv}
language: c
headers: [libyuv/row.h, libyuv/convert_argb.h]
x-row: &row
  reference: ${name}Row_C
  variants:
    - {symbol: "${name}Row_Any_$x86", needs: [avx2]}
    - {symbol: "${name}Row_Any_NEON", needs: [neon]}
functions:
  packed_$name:
    <<: *row
    each:
      - {name: ARGBToY, x86: AVX2, from: 4, to: 1}
      - {name: ARGBToYJ, x86: AVX2, from: 4, to: 1}
      - {name: ARGBToRGB24, x86: AVX2, from: 4, to: 3}
      - {name: ARGBToRAW, x86: AVX2, from: 4, to: 3}
      - {name: ARGBToRGB565, x86: SSE2, from: 4, to: 2}
      - {name: RGB24ToARGB, x86: SSSE3, from: 3, to: 4}
      - {name: RGB565ToARGB, x86: SSE2, from: 2, to: 4}
      - {name: J400ToARGB, x86: SSE2, from: 1, to: 4}
      - {name: ARGBAttenuate, x86: AVX2, from: 4, to: 4}
      - {name: ARGBExtractAlpha, x86: AVX2, from: 4, to: 1}
      - {name: Mirror, x86: AVX2, from: 1, to: 1}
      - {name: ARGBMirror, x86: AVX2, from: 4, to: 4}
    arguments: ["in u8 src[$from * w]", "out u8 dst[$to * w]", "size w 1..600"]
  planar_$name:
    <<: *row
    each:
      - {name: I444ToARGB, x86: AVX2, share: 1, to: 4}
      - {name: I422ToARGB, x86: AVX2, share: 2, to: 4}
      - {name: I422ToRGB24, x86: AVX2, share: 2, to: 3}
      - {name: I422ToRGB565, x86: AVX2, share: 2, to: 2}
    arguments:
      - "in u8 y[w]"
      - "in u8 u[(w + $share - 1) / $share]"
      - "in u8 v[(w + $share - 1) / $share]"
      - "out u8 dst[$to * w]"
      - "const matrix {&kYuvI601Constants, &kYuvJPEGConstants, &kYuvH709Constants}"
      - "size w 1..600"
  chroma_$name:
    <<: *row
    each: {name: [YUY2ToUV, UYVYToUV], x86: AVX2}
    arguments:
      - "in u8 src[2][4 * ((w + 1) / 2)]"
      - "stride stride signed"
      - "out u8 u[(w + 1) / 2]"
      - "out u8 v[(w + 1) / 2]"
      - "size w 1..600"
  $name:
    <<: *row
    each: {name: [SplitRGB], x86: AVX2}
    arguments: ["in u8 rgb[3 * w]", "out u8 r[w]", "out u8 g[w]", "out u8 b[w]", "size w 1..600"]
  semiplanar_$name:
    <<: *row
    each: {name: [YUY2ToNVUV], x86: AVX2}
    arguments:
      ["in u8 src[2][4 * ((w + 1) / 2)]", "stride stride", "out u8 uv[2 * ((w + 1) / 2)]", "size w 1..600"]
