version: 1
include_dirs: [include]
headers: [pixels.h]
sources:
  - src/pixels.c
  - {path: src/pixels_neon.c, needs: [neon]}
  - {path: src/pixels_rvv.c, needs: [rvv]}
  - {path: src/pixels_avx2.c, needs: [avx2]}
functions:
  grey:
    reference: grey_c
    variants:
      - {symbol: grey_neon, needs: [neon]}
      - {symbol: grey_rvv, needs: [rvv]}
      - {symbol: grey_avx2, needs: [avx2]}
    arguments: ["out u8 grey[n]", "in u8 rgb[3 * n]", "size n"]
  difference:
    reference: difference_c
    variants:
      - {symbol: difference_neon, needs: [neon]}
      - {symbol: difference_rvv, needs: [rvv]}
      - {symbol: difference_avx2, needs: [avx2]}
    arguments: ["in u8 a[n]", "in u8 b[n]", "size n"]
    returns: u64
  energy:
    reference: energy_c
    variants:
      - {symbol: energy_neon, needs: [neon]}
      - {symbol: energy_rvv, needs: [rvv]}
      - {symbol: energy_avx2, needs: [avx2]}
    arguments: ["in f32 x[n] -1..1", "size n 0..8192"]
    returns: f32
    tolerance: {relative: 1e-4}
