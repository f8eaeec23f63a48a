# For Debian 13's source of libisal 2.31.1, unpacked beside this file.
version: 1
include_dirs: [libisal/include, libisal/crc, libisal/erasure_code]
headers: [crc.h, crc64.h, erasure_code.h, gf_vect_mul.h, raid.h]
sources:
  - libisal/crc/crc_base.c
  - libisal/crc/crc64_base.c
  - libisal/erasure_code/ec_base.c
  - libisal/raid/raid_base.c
when:
  - needs: [x86_64]
    sources:
      - libisal/crc/*_by8.asm
      - libisal/crc/*_0*.asm
      - libisal/crc/*_by4.asm
      - libisal/erasure_code/ec_highlevel_func.c
      - libisal/erasure_code/gf_*_sse.asm
      - libisal/erasure_code/gf_*_avx.asm
      - libisal/erasure_code/gf_*_avx2.asm
      - libisal/raid/*_gen_sse.asm
      - libisal/raid/*_gen_avx.asm
      - libisal/raid/pq_gen_avx2.asm
  - needs: [aarch64]
    sources:
      - libisal/crc/aarch64/*_pmull.S
      - libisal/erasure_code/aarch64/ec_aarch64_highlevel_func.c
      - libisal/erasure_code/aarch64/gf_*.S
      - libisal/raid/aarch64/*_gen_neon.S
x-tables: &tables ["ec_init_tables_base(k, rows, matrix, tables)"]
functions:
  crc64_${poly}_$order:
    each: {poly: [ecma, iso, jones], order: [refl, norm]}
    reference: crc64_${poly}_${order}_base
    variants:
      - {symbol: "crc64_${poly}_${order}_by8", needs: [pclmul]}
      - {symbol: "crc64_${poly}_${order}_pmull", needs: [pmull]}
    arguments: ["u64 crc", "in u8 data[n]", "size n 0..5000"]
    returns: u64
  crc64_rocksoft_$order:
    each: {order: [refl, norm]}
    reference: crc64_rocksoft_${order}_base
    variants: [{symbol: "crc64_rocksoft_${order}_by8", needs: [pclmul]}]
    arguments: ["u64 crc", "in u8 data[n]", "size n 0..5000"]
    returns: u64
  $crc:
    each:
      - {crc: crc16_t10dif, type: u16, sse: "01", avx: "02", arm: pmull}
      - {crc: crc32_ieee, type: u32, sse: "01", avx: "02", arm: norm_pmull}
      - {crc: crc32_gzip_refl, type: u32, sse: by8, avx: by8_02, arm: pmull}
    reference: ${crc}_base
    variants:
      - {symbol: "${crc}_$sse", needs: [pclmul]}
      - {symbol: "${crc}_$avx", needs: [pclmul, avx]}
      - {symbol: "${crc}_$arm", needs: [pmull]}
    arguments: ["$type crc", "in u8 data[n]", "size n 0..5000"]
    returns: $type
  crc16_t10dif_copy:
    reference: crc16_t10dif_copy_base
    variants:
      - {symbol: crc16_t10dif_copy_by4, needs: [pclmul]}
      - {symbol: crc16_t10dif_copy_pmull, needs: [pmull]}
    arguments: ["u16 crc", "out u8 copy[n]", "in u8 data[n]", "size n 0..5000"]
    returns: u16
  crc32_iscsi:
    reference: crc32_iscsi_base
    variants:
      - {symbol: crc32_iscsi_00, needs: [sse42]}
      - {symbol: crc32_iscsi_01, needs: [sse42, pclmul]}
      - {symbol: crc32_iscsi_refl_pmull, needs: [pmull]}
    arguments: ["in u8 data[n]", "size n 0..5000", "u32 crc"]
    returns: u32
  ec_encode_data:
    reference: ec_encode_data_base
    variants:
      - {symbol: ec_encode_data_sse, needs: [sse41]}
      - {symbol: ec_encode_data_avx2, needs: [avx2]}
      - {symbol: ec_encode_data_neon, needs: [neon]}
    arguments:
      - "size n 1..300"
      - "size k 1..6"
      - "size rows 1..7"
      - "derived u8 tables[32 * k * rows]"
      - "in u8 *data[k][n]"
      - "out u8 *coding[rows][n]"
    locals: ["in u8 matrix[k * rows]"]
    before: *tables
  ec_encode_data_update:
    reference: ec_encode_data_update_base
    variants:
      - {symbol: ec_encode_data_update_sse, needs: [sse41]}
      - {symbol: ec_encode_data_update_avx2, needs: [avx2]}
      - {symbol: ec_encode_data_update_neon, needs: [neon]}
    arguments:
      - "size n 1..300"
      - "size k 1..6"
      - "size rows 1..7"
      - "i32 index 0..k - 1"
      - "derived u8 tables[32 * k * rows]"
      - "in u8 data[n]"
      - "inout u8 *coding[rows][n]"
    locals: ["in u8 matrix[k * rows]"]
    before: *tables
  gf_vect_dot_prod:
    reference: gf_vect_dot_prod_base
    variants:
      - {symbol: gf_vect_dot_prod_sse, needs: [sse41]}
      - {symbol: gf_vect_dot_prod_avx2, needs: [avx2]}
      - {symbol: gf_vect_dot_prod_neon, needs: [neon]}
    arguments:
      ["size n 32..600", "size k 1..8", "derived u8 tables[32 * k]", "in u8 *data[k][n]", "out u8 sum[n]"]
    locals: ["in u8 matrix[k]", "size rows = 1"]
    before: *tables
  gf_vect_mad:
    reference: gf_vect_mad_base
    variants:
      - {symbol: gf_vect_mad_sse, needs: [sse41]}
      - {symbol: gf_vect_mad_avx2, needs: [avx2]}
      - {symbol: gf_vect_mad_neon, needs: [neon]}
    arguments:
      - "size n 32..600"
      - "size k 1..8"
      - "i32 index 0..k - 1"
      - "derived u8 tables[32 * k]"
      - "in u8 data[n]"
      - "inout u8 sum[n]"
    locals: ["in u8 matrix[k]", "size rows = 1"]
    before: *tables
  gf_vect_mul:
    reference: gf_vect_mul_base
    variants:
      - {symbol: gf_vect_mul_sse, needs: [sse41]}
      - {symbol: gf_vect_mul_avx, needs: [avx]}
      - {symbol: gf_vect_mul_neon, needs: [neon]}
    arguments:
      ["size n 32..2048 step 32", "derived u8 table[32]", "in u8 data[n] align 32", "out u8 product[n] align 32"]
    locals: ["u8 factor"]
    before: ["gf_vect_mul_init(factor, table)"]
    returns: i32
  xor_gen:
    reference: xor_gen_base
    variants:
      - {symbol: xor_gen_sse, needs: [sse2]}
      - {symbol: xor_gen_avx, needs: [avx]}
      - {symbol: xor_gen_neon, needs: [neon]}
    arguments: ["size k 3..8", "size n 1..600", "inout u8 *blocks[k][n] align 32"]
    returns: i32
  pq_gen:
    reference: pq_gen_base
    variants:
      - {symbol: pq_gen_sse, needs: [sse2]}
      - {symbol: pq_gen_avx2, needs: [avx2]}
      - {symbol: pq_gen_neon, needs: [neon]}
    arguments: ["size k 4..8", "size n 32..1024 step 32", "inout u8 *blocks[k][n] align 32"]
    returns: i32
