include_dirs: [include]
headers: [tiny.h]
sources:
  - src/plain.c
  - src/fast.c
  - src/lookup.cpp
  - {path: src/flip.S, needs: [x86_64]}
when:
  - needs: [s390x]
    defines: {OFFSET: 2}
functions:
  scale:
    reference: scale_c
    variants: [scale_fast]
    arguments: ["out u32 y[n]", "in u32 x[n] 0..99", "size n 0..12"]
  mean:
    reference: mean_c
    variants: [mean_fast]
    arguments: ["in f32 x[n] 1..2", "size n 1..12"]
    returns: f32
    tolerance: {relative: 1e-5}
  square:
    reference: square_c
    variants: [square_fast]
    arguments: ["u32 x 0..3"]
    returns: u32
  flip:
    reference: flip_c
    variants: [{symbol: flip_fast, needs: [x86_64]}]
    arguments: ["u32 x 0..9"]
    returns: u32
