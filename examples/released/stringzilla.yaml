# For the source distribution of stringzilla 5.3.2, unpacked beside this file.
# Drafted by `crosslane init --functions`. Its AVX-512 variants are left out.
version: 1
include_dirs: [stringzilla-5.3.2/include]
headers: [stringzilla/stringzilla.h]
functions:
  copy:
    reference: sz_copy_serial
    variants:
      - {symbol: sz_copy_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_copy_neon, needs: [neon]}
      - {symbol: sz_copy_rvv, needs: [rvv]}
      - {symbol: sz_copy_sve, needs: [sve]}
    arguments: ["out u8 target[n]", "in u8 source[n]", "size n"]
  move:
    reference: sz_move_serial
    variants:
      - {symbol: sz_move_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_move_neon, needs: [neon]}
      - {symbol: sz_move_rvv, needs: [rvv]}
      - {symbol: sz_move_sve, needs: [sve]}
    arguments: ["out u8 target[n]", "in u8 source[n]", "size n"]
  fill:
    reference: sz_fill_serial
    variants:
      - {symbol: sz_fill_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_fill_neon, needs: [neon]}
      - {symbol: sz_fill_rvv, needs: [rvv]}
      - {symbol: sz_fill_sve, needs: [sve]}
    arguments: ["out u8 target[n]", "size n", "u8 value"]
  lookup:
    reference: sz_lookup_serial
    variants:
      - {symbol: sz_lookup_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_lookup_neon, needs: [neon]}
      - {symbol: sz_lookup_rvv, needs: [rvv]}
      - {symbol: sz_lookup_sve, needs: [sve]}
    arguments: ["out u8 target[n]", "size n", "in u8 source[n]", "in u8 table[256]"]
  find_byte:
    reference: sz_find_byte_serial
    variants:
      - {symbol: sz_find_byte_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_find_byte_westmere, needs: [avx2, aes, bmi, lzcnt]}
      - {symbol: sz_find_byte_neon, needs: [neon]}
      - {symbol: sz_find_byte_rvv, needs: [rvv]}
      - {symbol: sz_find_byte_sve, needs: [sve]}
    arguments: ["in u8 haystack[n]", "size n", "in u8 needle"]
    returns: offset haystack
  rfind_byte:
    reference: sz_rfind_byte_serial
    variants:
      - {symbol: sz_rfind_byte_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_rfind_byte_westmere, needs: [avx2, aes, bmi, lzcnt]}
      - {symbol: sz_rfind_byte_neon, needs: [neon]}
      - {symbol: sz_rfind_byte_rvv, needs: [rvv]}
      - {symbol: sz_rfind_byte_sve, needs: [sve]}
    arguments: ["in u8 haystack[n]", "size n", "in u8 needle"]
    returns: offset haystack
  find:
    reference: sz_find_serial
    variants:
      - {symbol: sz_find_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_find_westmere, needs: [avx2, aes, bmi, lzcnt]}
      - {symbol: sz_find_neon, needs: [neon]}
      - {symbol: sz_find_rvv, needs: [rvv]}
      - {symbol: sz_find_sve, needs: [sve]}
    arguments: ["in u8 haystack[n]", "size n", "in u8 needle[m]", "size m 1..300"]
    returns: offset haystack
  rfind:
    reference: sz_rfind_serial
    variants:
      - {symbol: sz_rfind_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_rfind_westmere, needs: [avx2, aes, bmi, lzcnt]}
      - {symbol: sz_rfind_neon, needs: [neon]}
      - {symbol: sz_rfind_rvv, needs: [rvv]}
      - {symbol: sz_rfind_sve, needs: [sve]}
    arguments: ["in u8 haystack[n]", "size n", "in u8 needle[m]", "size m 1..300"]
    returns: offset haystack
  find_byteset:
    reference: sz_find_byteset_serial
    variants:
      - {symbol: sz_find_byteset_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_find_byteset_neon, needs: [neon]}
      - {symbol: sz_find_byteset_rvv, needs: [rvv]}
      - {symbol: sz_find_byteset_sve2, needs: [sve2]}
    arguments: ["in u8 text[n]", "size n", "in u8 set[32] align 8"]
    returns: offset text
  rfind_byteset:
    reference: sz_rfind_byteset_serial
    variants:
      - {symbol: sz_rfind_byteset_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_rfind_byteset_neon, needs: [neon]}
      - {symbol: sz_rfind_byteset_rvv, needs: [rvv]}
      - {symbol: sz_rfind_byteset_sve2, needs: [sve2]}
    arguments: ["in u8 text[n]", "size n", "in u8 set[32] align 8"]
    returns: offset text
  equal:
    reference: sz_equal_serial
    variants:
      - {symbol: sz_equal_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_equal_westmere, needs: [avx2, aes, bmi, lzcnt]}
      - {symbol: sz_equal_neon, needs: [neon]}
      - {symbol: sz_equal_rvv, needs: [rvv]}
      - {symbol: sz_equal_sve, needs: [sve]}
    arguments: ["in u8 a[n]", "in u8 b[n]", "size n"]
    returns: bool
  order:
    reference: sz_order_serial
    variants:
      - {symbol: sz_order_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_order_westmere, needs: [avx2, aes, bmi, lzcnt]}
      - {symbol: sz_order_neon, needs: [neon]}
      - {symbol: sz_order_rvv, needs: [rvv]}
      - {symbol: sz_order_sve, needs: [sve]}
    arguments: ["in u8 a[n]", "size n", "in u8 b[m]", "size m"]
    returns: sign
  bytesum:
    reference: sz_bytesum_serial
    variants:
      - {symbol: sz_bytesum_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_bytesum_neon, needs: [neon]}
      - {symbol: sz_bytesum_rvv, needs: [rvv]}
      - {symbol: sz_bytesum_sve, needs: [sve]}
      - {symbol: sz_bytesum_sve2, needs: [sve2]}
    arguments: ["in u8 text[n]", "size n"]
    returns: u64
  hash:
    reference: sz_hash_serial
    variants:
      - {symbol: sz_hash_westmere, needs: [avx2, aes, bmi, lzcnt]}
      - {symbol: sz_hash_rvv, needs: [rvv]}
      - {symbol: sz_hash_neonaes, needs: [neon, aes]}
      - {symbol: sz_hash_sve2aes, needs: [sve2aes]}
    arguments: ["in u8 text[n]", "size n", "u64 seed"]
    returns: u64
  fill_random:
    reference: sz_fill_random_serial
    variants:
      - {symbol: sz_fill_random_westmere, needs: [avx2, aes, bmi, lzcnt]}
      - {symbol: sz_fill_random_rvv, needs: [rvv]}
      - {symbol: sz_fill_random_neonaes, needs: [neon, aes]}
      - {symbol: sz_fill_random_sve2aes, needs: [sve2aes]}
    arguments: ["out u8 text[n]", "size n", "u64 nonce"]
  utf8_count:
    reference: sz_utf8_count_serial
    variants:
      - {symbol: sz_utf8_count_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_utf8_count_neon, needs: [neon]}
      - {symbol: sz_utf8_count_rvv, needs: [rvv]}
      - {symbol: sz_utf8_count_sve2, needs: [sve2]}
    arguments: ["in u8 text[n] utf8", "size n 0..65536"]
    returns: size
  utf8_seek:
    reference: sz_utf8_seek_serial
    variants:
      - {symbol: sz_utf8_seek_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_utf8_seek_neon, needs: [neon]}
      - {symbol: sz_utf8_seek_rvv, needs: [rvv]}
      - {symbol: sz_utf8_seek_sve2, needs: [sve2]}
    arguments: ["in u8 text[n] utf8", "size n 0..65536", "u64 place 0..n"]
    returns: offset text
  utf8_uncased_fold:
    reference: sz_utf8_uncased_fold_serial
    variants:
      - {symbol: sz_utf8_uncased_fold_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_utf8_uncased_fold_neon, needs: [neon]}
      - {symbol: sz_utf8_uncased_fold_rvv, needs: [rvv]}
      - {symbol: sz_utf8_uncased_fold_sve2, needs: [sve2]}
    arguments: ["in u8 text[n] utf8", "size n 0..65536", "out u8 folded[3 * n] valid result"]
    returns: size
  utf8_find_cased:
    reference: sz_utf8_find_cased_serial
    variants:
      - {symbol: sz_utf8_find_cased_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_utf8_find_cased_neon, needs: [neon]}
      - {symbol: sz_utf8_find_cased_rvv, needs: [rvv]}
      - {symbol: sz_utf8_find_cased_sve2, needs: [sve2]}
    arguments: ["in u8 text[n] utf8", "size n 0..65536"]
    returns: offset text
  utf8_newlines:
    reference: sz_utf8_newlines_serial
    variants:
      - {symbol: sz_utf8_newlines_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_utf8_newlines_neon, needs: [neon]}
      - {symbol: sz_utf8_newlines_rvv, needs: [rvv]}
      - {symbol: sz_utf8_newlines_sve2, needs: [sve2]}
    arguments: ["in u8 text[n] utf8", "size n 0..65536", "out u64 starts[n + 64] valid result",
                "out u64 lengths[n + 64] valid result",
                "size room = n + 64", "out u64 consumed"]
    returns: size
  utf8_whitespaces:
    reference: sz_utf8_whitespaces_serial
    variants:
      - {symbol: sz_utf8_whitespaces_haswell, needs: [avx2, bmi, bmi2, lzcnt]}
      - {symbol: sz_utf8_whitespaces_neon, needs: [neon]}
      - {symbol: sz_utf8_whitespaces_rvv, needs: [rvv]}
      - {symbol: sz_utf8_whitespaces_sve2, needs: [sve2]}
    arguments: ["in u8 text[n] utf8", "size n 0..65536", "out u64 starts[n + 64] valid result",
                "out u64 lengths[n + 64] valid result",
                "size room = n + 64", "out u64 consumed"]
    returns: size
