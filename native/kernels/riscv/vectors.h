// Vectors of a fixed lane count, each in the smallest register group that holds it at this VLEN.
//
// Every call passes a length that fits its group, so vl always equals the length asked for.
#pragma once

#include <riscv_vector.h>

#include "fold.h"

// LMUL by size in bytes.
#if VLEN == 128
#define LMUL_8 mf2
#define LMUL_16 m1
#define LMUL_32 m2
#define LMUL_64 m4
#define LMUL_128 m8
#else
#define LMUL_8 mf4
#define LMUL_16 mf2
#define LMUL_32 m1
#define LMUL_64 m2
#define LMUL_128 m4
#endif

#define PASTE(a, b, c) a##b##c
#define JOIN(a, b, c) PASTE(a, b, c)

// An intrinsic whose name ends in the LMUL of `bytes`: SIZED(vle8_v_u8, 32) loads 32 bytes.
#define SIZED(name, bytes) JOIN(__riscv_, name, LMUL_##bytes)
#define VECTOR(element, bytes) JOIN(element, LMUL_##bytes, _t)

typedef VECTOR(vuint8, 8) u8x8;
typedef VECTOR(vuint8, 16) u8x16;
typedef VECTOR(vuint8, 32) u8x32;
typedef VECTOR(vint8, 16) i8x16;
typedef VECTOR(vint8, 32) i8x32;
typedef VECTOR(vint8, 128) i8x128;
typedef VECTOR(vuint16, 16) u16x8;
typedef VECTOR(vuint16, 32) u16x16;
typedef VECTOR(vuint16, 64) u16x32;
typedef VECTOR(vint16, 16) i16x8;
typedef VECTOR(vint16, 32) i16x16;
typedef VECTOR(vint16, 64) i16x32;
typedef VECTOR(vuint32, 32) u32x8;
typedef VECTOR(vint32, 32) i32x8;
typedef VECTOR(vint32, 64) i32x16;
typedef VECTOR(vfloat16, 16) f16x8;
typedef VECTOR(vfloat32, 32) f32x8;
typedef VECTOR(vfloat32, 64) f32x16;
typedef VECTOR(vfloat32, 128) f32x32;

// Piece `index` of `v`, as `lanes` lanes of `type` that fill `bytes`, which is 32 or more. It costs
// nothing when VLEN is known, since pieces then start at registers.
#if VLEN <= 256
#define PIECE(type, lanes, bytes, v, index) SIZED(vget_##type, bytes)(v, index)
#else
#define PIECE(type, lanes, bytes, v, index)                                                        \
    SIZED(vlmul_trunc_##type, bytes)(__riscv_vslidedown(v, (index) * (lanes), lanes))
#endif

#define PIECE_I8X32(v, index) PIECE(i8, 32, 32, v, index)
#define PIECE_I16X16(v, index) PIECE(i16, 16, 32, v, index)

#define LOAD_U8(bytes, address) SIZED(vle8_v_u8, bytes)((const uint8_t *)(address), bytes)
#define LOAD_I8(bytes, address) SIZED(vle8_v_i8, bytes)((const int8_t *)(address), bytes)
#define AS(type, bytes, v) SIZED(vreinterpret_##type, bytes)(v)

// fold.h on sized vectors.
#if VLEN == 128
#define fold_f32x8 fold8
#else
INLINE float fold_f32x8(f32x8 a) {
    return fold4(__riscv_vfadd(a, __riscv_vslidedown(a, 4, 4), 4));
}
#endif

INLINE float fold_f32x32(f32x32 a) {
    const f32x16 b = __riscv_vfadd(PIECE(f32, 16, 64, a, 0), PIECE(f32, 16, 64, a, 1), 16);
    return fold_f32x8(__riscv_vfadd(PIECE(f32, 8, 32, b, 0), PIECE(f32, 8, 32, b, 1), 8));
}
