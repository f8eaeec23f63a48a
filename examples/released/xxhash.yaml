# For Debian 13's source of xxhash 0.8.3, unpacked beside this file.
version: 1
include_dirs: [xxhash]
headers: [xxhash.h]
sources: [xxhash/xxhash.c]
defines: {XXH_STATIC_LINKING_ONLY: 1}
groups:
  xxh3:
    sources: [xxhash/xxhash.c]
    reference: {defines: {XXH_VECTOR: XXH_SCALAR}}
    variants:
      sse2: {needs: [sse2], defines: {XXH_VECTOR: XXH_SSE2}}
      avx2: {needs: [avx2], defines: {XXH_VECTOR: XXH_AVX2}}
      neon: {needs: [neon], defines: {XXH_VECTOR: XXH_NEON}}
      sve: {needs: [sve], defines: {XXH_VECTOR: XXH_SVE}}
x-widths: &widths [{bits: 64bits, hash: u64}, {bits: 128bits, hash: "u64[2]"}]
functions:
  XXH3_$bits:
    each: *widths
    group: xxh3
    arguments: ["in u8 data[n]", "size n 0..20000"]
    returns: $hash
  XXH3_${bits}_withSeed:
    each: *widths
    group: xxh3
    arguments: ["in u8 data[n]", "size n 0..20000", "u64 seed"]
    returns: $hash
  XXH3_${bits}_withSecret:
    each: *widths
    group: xxh3
    arguments: ["in u8 data[n]", "size n 0..20000", "in u8 secret[m]", "size m 136..300"]
    returns: $hash
  XXH3_${bits}_withSecretandSeed:
    each: *widths
    group: xxh3
    arguments: ["in u8 data[n]", "size n 0..20000", "in u8 secret[m]", "size m 136..300", "u64 seed"]
    returns: $hash
  XXH128:
    group: xxh3
    arguments: ["in u8 data[n]", "size n 0..20000", "u64 seed"]
    returns: u64[2]
  XXH3_generateSecret:
    group: xxh3
    arguments: ["out u8 secret[m]", "size m 136..300", "in u8 data[n]", "size n 0..20000"]
    returns: ignored
  XXH3_generateSecret_fromSeed:
    group: xxh3
    arguments: ["out u8 secret[192]", "u64 seed"]
  XXH3_${bits}_update:
    each: *widths
    group: xxh3
    arguments: ["inout struct XXH3_state_t state {acc: *sums}", "in u8 data[n]", "size n 0..20000"]
    locals: ["out u64 sums[8]", "u64 seed"]
    before: ["XXH3_${bits}_reset_withSeed(state, seed)"]
    returns: ignored
  XXH3_${bits}_digest:
    each: *widths
    group: xxh3
    arguments: ["in struct XXH3_state_t state"]
    locals: ["in u8 data[n]", "size n 0..20000"]
    before: ["XXH3_${bits}_reset(state)", "XXH3_${bits}_update(state, data, n)"]
    returns: $hash
