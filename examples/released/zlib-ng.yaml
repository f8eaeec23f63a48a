# For the source distribution of zlib-ng 1.1.0, the Python package, unpacked beside this file.
version: 1
cmake:
  path: zlib_ng-1.1.0/src/zlib_ng/zlib-ng
  target: zlib-ng
  options: {WITH_ALL_FALLBACKS: ON}
headers: [zbuild.h, zutil.h, crc32.h, arch_functions.h]
functions:
  adler32:
    reference: adler32_c
    variants:
      - {symbol: adler32_ssse3, needs: [avx2]}
      - {symbol: adler32_avx2, needs: [avx2]}
      - {symbol: adler32_neon, needs: [aarch64]}
      - {symbol: adler32_rvv, needs: [rvv]}
    arguments: ["u32 adler 0..65520", "in u8 data[n]", "size n"]
    returns: u32
  adler32_copy:
    reference: adler32_fold_copy_c
    variants:
      - {symbol: adler32_fold_copy_sse42, needs: [avx2]}
      - {symbol: adler32_fold_copy_avx2, needs: [avx2]}
      - {symbol: adler32_fold_copy_neon, needs: [aarch64]}
      - {symbol: adler32_fold_copy_rvv, needs: [rvv]}
    arguments: ["u32 adler 0..65520", "out u8 copy[n]", "in u8 data[n]", "size n"]
    returns: u32
  crc32:
    reference: crc32_braid
    variants:
      - {symbol: crc32_chorba_sse2, needs: [avx2]}
      - {symbol: crc32_armv8, needs: [aarch64, crc]}
    arguments: ["u32 crc", "in u8 data[n]", "size n"]
    returns: u32
  compare256:
    reference: compare256_c
    variants:
      - {symbol: compare256_sse2, needs: [avx2]}
      - {symbol: compare256_avx2, needs: [avx2]}
      - {symbol: compare256_neon, needs: [aarch64]}
      - {symbol: compare256_rvv, needs: [rvv]}
    arguments: ["in u8 a[256]", "in u8 b[256]"]
    returns: u32
