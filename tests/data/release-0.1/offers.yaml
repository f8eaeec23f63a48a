action:
  inputs: {baseline: '', compare: 'false', compiler: gcc, engine: rootfs, fail-over: '', ggml: ., kernels: '',
    matrix: '', name: crosslane, needs: '', seed: '0', select: '', shard: 1/1, shards: '1', stage: audit,
    targets: '', workloads: ''}
  outputs: [jobs, report]
bits:
  dequantize f16: {array: 'float32[19, 512] e4cfb6aac0a96158'}
  dequantize iq2_xs: {array: 'float32[19, 512] 392773851e2c3714'}
  dequantize iq2_xxs: {array: 'float32[19, 512] 7c418d76b505518d'}
  dequantize iq3_xxs: {array: 'float32[19, 512] 7d4bf3459178280f'}
  dequantize iq4_nl: {array: 'float32[19, 512] 664dc914daa7bfeb'}
  dequantize iq4_xs: {array: 'float32[19, 512] 325499d5affc5cf7'}
  dequantize mxfp4: {array: 'float32[19, 512] f348b9bfc42ad27c'}
  dequantize q4_0: {array: 'float32[19, 512] 2d68c3c1f3926f29'}
  dequantize q4_K: {array: 'float32[19, 512] 89a07749fed0ce4f'}
  dequantize q5_K: {array: 'float32[19, 512] aed2332e1642282f'}
  dequantize q6_K: {array: 'float32[19, 512] c9d6be4b5ebaafdd'}
  dequantize q8_0: {array: 'float32[19, 512] 6e58b2a83f332bbb'}
  dot f16: {array: 'float32[] 673445999ce0cdb3'}
  dot iq2_xs: {array: 'float32[] e58b702a876d0cd4'}
  dot iq2_xxs: {array: 'float32[] 7a5c161fd7cba8c1'}
  dot iq3_xxs: {array: 'float32[] 883879b1ecf96e4f'}
  dot iq4_nl: {array: 'float32[] 36307408eff895bb'}
  dot iq4_xs: {array: 'float32[] 6080559e0a123d01'}
  dot mxfp4: {array: 'float32[] 6e90bff604d9ebd3'}
  dot q4_0: {array: 'float32[] 529e46de02d36099'}
  dot q4_K: {array: 'float32[] 5e97b497f0331820'}
  dot q5_K: {array: 'float32[] bc174809148e7fdb'}
  dot q6_K: {array: 'float32[] ebe282ef813ce172'}
  dot q8_0: {array: 'float32[] 5452664872e47f00'}
  embed: {array: 'float32[6, 128] 440dbedfcc1dd560'}
  get_rows f16: {array: 'float32[6, 512] 05fcf5ed31f7c851'}
  get_rows iq2_xs: {array: 'float32[6, 512] 0d6282afced8428e'}
  get_rows iq2_xxs: {array: 'float32[6, 512] 7850535ef014b2ce'}
  get_rows iq3_xxs: {array: 'float32[6, 512] fc4e4d48229c102e'}
  get_rows iq4_nl: {array: 'float32[6, 512] 621354f2f3eb6899'}
  get_rows iq4_xs: {array: 'float32[6, 512] 61c2b54d8a36e680'}
  get_rows mxfp4: {array: 'float32[6, 512] 06f775af7e67f9bf'}
  get_rows q4_0: {array: 'float32[6, 512] f9b253946f21cb47'}
  get_rows q4_K: {array: 'float32[6, 512] 670b3fb35952fa9f'}
  get_rows q5_K: {array: 'float32[6, 512] b277e98c1ff91798'}
  get_rows q6_K: {array: 'float32[6, 512] e1305c5d5dd7ca40'}
  get_rows q8_0: {array: 'float32[6, 512] d4395597e004f47d'}
  mul_mat f16: {array: 'float32[5, 19] 0c60f80a33afa4bd'}
  mul_mat iq2_xs: {array: 'float32[5, 19] 371cbbe6ce157443'}
  mul_mat iq2_xxs: {array: 'float32[5, 19] 83529d6180705b9b'}
  mul_mat iq3_xxs: {array: 'float32[5, 19] d8afc6c27257bf39'}
  mul_mat iq4_nl: {array: 'float32[5, 19] 4abbb337cd743ff7'}
  mul_mat iq4_xs: {array: 'float32[5, 19] e9bf82fdf66628b6'}
  mul_mat mxfp4: {array: 'float32[5, 19] 1df69c88b2dc772a'}
  mul_mat q4_0: {array: 'float32[5, 19] 465c1a699ebf029c'}
  mul_mat q4_K: {array: 'float32[5, 19] c3b6c70565c185ab'}
  mul_mat q5_K: {array: 'float32[5, 19] 1ca3fd3c3f928848'}
  mul_mat q6_K: {array: 'float32[5, 19] f3d759cf16b27b84'}
  mul_mat q8_0: {array: 'float32[5, 19] 8bad5553746cf9ac'}
  ngram_rows: {array: 'int64[6, 4] 25b217608ed4b87a'}
  quantize q8_0: {array: 'uint8[5, 544] aa41a2ffe896af0d'}
  quantize q8_K: {array: 'uint8[5, 584] f976eb9e71958030'}
  repack q4_K: {array: 'float32[5, 19] c3b6c70565c185ab'}
  repack q5_K: {array: 'float32[5, 19] 1ca3fd3c3f928848'}
  repack q6_K: {array: 'float32[5, 19] f3d759cf16b27b84'}
  repack q8_0: {array: 'float32[5, 19] 8bad5553746cf9ac'}
  rms_norm: {array: 'float32[5, 512] 4650e000a6f6e661'}
  silu: {array: 'float32[5, 512] 8afb3f6e42227df2'}
  soft_max: {array: 'float32[5, 512] 92b31f8294e6b95b'}
  type f16: {activation: f32, alignment: 2, block_bytes: 2, block_elements: 1, can_repack: false, id: 1,
    is_weight: true, name: f16}
  type f32: {activation: f32, alignment: 4, block_bytes: 4, block_elements: 1, can_repack: false, id: 0,
    is_weight: false, name: f32}
  type iq2_xs: {activation: q8_K, alignment: 2, block_bytes: 74, block_elements: 256, can_repack: false,
    id: 17, is_weight: true, name: iq2_xs}
  type iq2_xxs: {activation: q8_K, alignment: 2, block_bytes: 66, block_elements: 256, can_repack: false,
    id: 16, is_weight: true, name: iq2_xxs}
  type iq3_xxs: {activation: q8_K, alignment: 2, block_bytes: 98, block_elements: 256, can_repack: false,
    id: 18, is_weight: true, name: iq3_xxs}
  type iq4_nl: {activation: q8_0, alignment: 2, block_bytes: 18, block_elements: 32, can_repack: false,
    id: 20, is_weight: true, name: iq4_nl}
  type iq4_xs: {activation: q8_K, alignment: 2, block_bytes: 136, block_elements: 256, can_repack: false,
    id: 23, is_weight: true, name: iq4_xs}
  type mxfp4: {activation: q8_0, alignment: 1, block_bytes: 17, block_elements: 32, can_repack: false,
    id: 39, is_weight: true, name: mxfp4}
  type q4_0: {activation: q8_0, alignment: 2, block_bytes: 18, block_elements: 32, can_repack: false,
    id: 2, is_weight: true, name: q4_0}
  type q4_K: {activation: q8_K, alignment: 2, block_bytes: 144, block_elements: 256, can_repack: true,
    id: 12, is_weight: true, name: q4_K}
  type q5_K: {activation: q8_K, alignment: 2, block_bytes: 176, block_elements: 256, can_repack: true,
    id: 13, is_weight: true, name: q5_K}
  type q6_K: {activation: q8_K, alignment: 2, block_bytes: 210, block_elements: 256, can_repack: true,
    id: 14, is_weight: true, name: q6_K}
  type q8_0: {activation: q8_0, alignment: 2, block_bytes: 34, block_elements: 32, can_repack: true, id: 8,
    is_weight: true, name: q8_0}
  type q8_K: {activation: q8_K, alignment: 4, block_bytes: 292, block_elements: 256, can_repack: false,
    id: 15, is_weight: false, name: q8_K}
commands:
  bench:
    --compiler:
      choices: []
      default: gcc
      required: false
      values: null
    --engine:
      choices: [docker, host, rootfs]
      default: None
      required: false
      values: null
    --ggml:
      choices: []
      default: None
      required: false
      values: null
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --kernels:
      choices: []
      default: None
      required: false
      values: null
    --matrix:
      choices: []
      default: None
      required: false
      values: null
    --out:
      choices: []
      default: reports
      required: false
      values: null
    --ssh:
      choices: []
      default: None
      required: false
      values: null
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    -k:
      choices: []
      default: ''
      required: false
      values: null
    '0':
      choices: []
      default: None
      required: false
      values: '*'
  compare:
    --compiler:
      choices: []
      default: gcc
      required: false
      values: null
    --engine:
      choices: [docker, host, rootfs]
      default: None
      required: false
      values: null
    --fail-over:
      choices: []
      default: None
      required: false
      values: null
    --ggml:
      choices: []
      default: None
      required: false
      values: null
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --kernels:
      choices: []
      default: None
      required: false
      values: null
    --matrix:
      choices: []
      default: None
      required: false
      values: null
    --out:
      choices: []
      default: reports
      required: false
      values: null
    --ssh:
      choices: []
      default: None
      required: false
      values: null
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    -k:
      choices: []
      default: ''
      required: false
      values: null
    '0':
      choices: []
      default: None
      required: true
      values: null
    '1':
      choices: []
      default: None
      required: true
      values: null
    '2':
      choices: []
      default: None
      required: false
      values: '*'
  ctest:
    --compiler:
      choices: []
      default: gcc
      required: false
      values: null
    --engine:
      choices: [docker, host, rootfs]
      default: None
      required: false
      values: null
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --matrix:
      choices: []
      default: None
      required: false
      values: null
    -D:
      choices: []
      default: None
      required: false
      values: null
    -R:
      choices: []
      default: .
      required: false
      values: null
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    '0':
      choices: []
      default: None
      required: true
      values: null
    '1':
      choices: []
      default: None
      required: false
      values: '*'
  doctor:
    --compiler:
      choices: []
      default: gcc
      required: false
      values: null
    --engine:
      choices: [docker, host, rootfs]
      default: None
      required: false
      values: null
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --matrix:
      choices: []
      default: None
      required: false
      values: null
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
  drift:
    --all-losses:
      choices: []
      default: 'False'
      required: false
      values: 0
    --compiler:
      choices: []
      default: gcc
      required: false
      values: null
    --continuation:
      choices: []
      default: '4'
      required: false
      values: null
    --engine:
      choices: [docker, host, rootfs]
      default: None
      required: false
      values: null
    --ggml:
      choices: []
      default: None
      required: false
      values: null
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --kernels:
      choices: []
      default: None
      required: false
      values: null
    --matrix:
      choices: []
      default: None
      required: false
      values: null
    --model:
      choices: []
      default: distilbert/distilgpt2
      required: false
      values: null
    --out:
      choices: []
      default: reports
      required: false
      values: null
    --text:
      choices: []
      default: None
      required: false
      values: null
    --tokens:
      choices: []
      default: None
      required: false
      values: null
    --type:
      choices: []
      default: q6_K
      required: false
      values: null
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    '0':
      choices: []
      default: None
      required: false
      values: '*'
  init:
    --action:
      choices: []
      default: None
      required: false
      values: null
    --compiler:
      choices: []
      default: gcc
      required: false
      values: null
    --engine:
      choices: [docker, host, rootfs]
      default: None
      required: false
      values: null
    --ggml:
      choices: []
      default: None
      required: false
      values: null
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --matrix:
      choices: []
      default: None
      required: false
      values: null
    --seed:
      choices: []
      default: '0'
      required: false
      values: null
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    '0':
      choices: []
      default: None
      required: false
      values: '*'
  list:
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --json:
      choices: []
      default: 'False'
      required: false
      values: 0
    --matrix:
      choices: []
      default: None
      required: false
      values: null
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
  mutate:
    --compiler:
      choices: []
      default: gcc
      required: false
      values: null
    --count:
      choices: []
      default: '40'
      required: false
      values: null
    --engine:
      choices: [docker, host, rootfs]
      default: None
      required: false
      values: null
    --equivalents:
      choices: []
      default: None
      required: false
      values: null
    --file:
      choices: []
      default: '[]'
      required: false
      values: null
    --ggml:
      choices: []
      default: None
      required: false
      values: null
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --kernels:
      choices: []
      default: None
      required: false
      values: null
    --kind:
      choices: [accumulator, bound, half, lane, mask, offset, operands, policy, rounding, shift, signedness,
        term, vector-length]
      default: '[]'
      required: false
      values: null
    --matrix:
      choices: []
      default: None
      required: false
      values: null
    --no-other-targets:
      choices: []
      default: 'False'
      required: false
      values: 0
    --out:
      choices: []
      default: reports
      required: false
      values: null
    --seed:
      choices: []
      default: '0'
      required: false
      values: null
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    -k:
      choices: []
      default: ''
      required: false
      values: null
    '0':
      choices: []
      default: None
      required: false
      values: '*'
  report:
    --expect:
      choices: []
      default: '[]'
      required: false
      values: null
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --out:
      choices: []
      default: reports
      required: false
      values: null
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    '0':
      choices: []
      default: None
      required: true
      values: +
  repro:
    --compiler:
      choices: []
      default: ''
      required: false
      values: null
    --engine:
      choices: [docker, host, rootfs]
      default: None
      required: false
      values: null
    --gdb:
      choices: []
      default: 'False'
      required: false
      values: 0
    --ggml:
      choices: []
      default: None
      required: false
      values: null
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --kernels:
      choices: []
      default: None
      required: false
      values: null
    --matrix:
      choices: []
      default: None
      required: false
      values: null
    --rebuild:
      choices: []
      default: 'False'
      required: false
      values: 0
    --trust-bundle:
      choices: []
      default: 'False'
      required: false
      values: 0
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    -k:
      choices: []
      default: ''
      required: false
      values: null
    '0':
      choices: []
      default: None
      required: true
      values: null
  run:
    --compiler:
      choices: []
      default: gcc
      required: false
      values: null
    --engine:
      choices: [docker, host, rootfs]
      default: None
      required: false
      values: null
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --matrix:
      choices: []
      default: None
      required: false
      values: null
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    '0':
      choices: []
      default: None
      required: true
      values: null
  test:
    --baseline:
      choices: []
      default: None
      required: false
      values: null
    --compiler:
      choices: []
      default: gcc
      required: false
      values: null
    --engine:
      choices: [docker, host, rootfs]
      default: None
      required: false
      values: null
    --ggml:
      choices: []
      default: None
      required: false
      values: null
    --gguf:
      choices: []
      default: None
      required: false
      values: null
    --help:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    --kernels:
      choices: []
      default: None
      required: false
      values: null
    --matrix:
      choices: []
      default: None
      required: false
      values: null
    --native:
      choices: []
      default: 'False'
      required: false
      values: 0
    --out:
      choices: []
      default: reports
      required: false
      values: null
    --seed:
      choices: []
      default: '0'
      required: false
      values: null
    --shard:
      choices: []
      default: (1, 1)
      required: false
      values: null
    --ssh:
      choices: []
      default: None
      required: false
      values: null
    -h:
      choices: []
      default: ==SUPPRESS==
      required: false
      values: 0
    -k:
      choices: []
      default: ''
      required: false
      values: null
    '0':
      choices: []
      default: None
      required: false
      values: '*'
sessions: [benchmarks, full, lint, test, test-arm-dotprod, test-arm-i8mm, test-arm-neon, test-arm-sve128,
  test-arm-sve256, test-arm-sve512, test-riscv-scalar, test-riscv-vl1024, test-riscv-vl128, test-riscv-vl256,
  test-riscv-vl512, test-x86-avx2, test-x86-scalar, tests]
signatures:
  NgramConfig:
  - [vocabulary, KEYWORD_ONLY, null]
  - [order, KEYWORD_ONLY, null]
  - [splits, KEYWORD_ONLY, null]
  - [eos, KEYWORD_ONLY, null]
  - [base_rows, KEYWORD_ONLY, null]
  NgramConfig.table_rows: []
  NgramEmbedding:
  - [config, POSITIONAL_OR_KEYWORD, null]
  - [type, POSITIONAL_OR_KEYWORD, null]
  - [embeddings, POSITIONAL_OR_KEYWORD, null]
  - [tables, POSITIONAL_OR_KEYWORD, null]
  - [projections, POSITIONAL_OR_KEYWORD, null]
  NgramEmbedding.embed:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [state, POSITIONAL_OR_KEYWORD, null]
  - [tokens, POSITIONAL_OR_KEYWORD, null]
  NgramState:
  - [previous, POSITIONAL_OR_KEYWORD, ()]
  Repacked:
  - [type, POSITIONAL_OR_KEYWORD, null]
  - [layout, POSITIONAL_OR_KEYWORD, null]
  - [shape, POSITIONAL_OR_KEYWORD, null]
  - [data, POSITIONAL_OR_KEYWORD, null]
  TypeInfo:
  - [id, POSITIONAL_OR_KEYWORD, null]
  - [name, POSITIONAL_OR_KEYWORD, null]
  - [block_elements, POSITIONAL_OR_KEYWORD, null]
  - [block_bytes, POSITIONAL_OR_KEYWORD, null]
  - [alignment, POSITIONAL_OR_KEYWORD, null]
  - [activation, POSITIONAL_OR_KEYWORD, null]
  - [is_weight, POSITIONAL_OR_KEYWORD, null]
  - [can_repack, POSITIONAL_OR_KEYWORD, null]
  TypeInfo.dtype: []
  dequantize:
  - [type, POSITIONAL_OR_KEYWORD, null]
  - [blocks, POSITIONAL_OR_KEYWORD, null]
  - [out, KEYWORD_ONLY, None]
  dot:
  - [type, POSITIONAL_OR_KEYWORD, null]
  - [weights, POSITIONAL_OR_KEYWORD, null]
  - [activations, POSITIONAL_OR_KEYWORD, null]
  get_rows:
  - [type, POSITIONAL_OR_KEYWORD, null]
  - [table, POSITIONAL_OR_KEYWORD, null]
  - [ids, POSITIONAL_OR_KEYWORD, null]
  mul_mat:
  - [type, POSITIONAL_OR_KEYWORD, null]
  - [weights, POSITIONAL_OR_KEYWORD, null]
  - [activations, POSITIONAL_OR_KEYWORD, null]
  - [threads, KEYWORD_ONLY, '1']
  - [out, KEYWORD_ONLY, None]
  ngram_rows:
  - [config, POSITIONAL_OR_KEYWORD, null]
  - [state, POSITIONAL_OR_KEYWORD, null]
  - [tokens, POSITIONAL_OR_KEYWORD, null]
  quantize:
  - [type, POSITIONAL_OR_KEYWORD, null]
  - [values, POSITIONAL_OR_KEYWORD, null]
  - [out, KEYWORD_ONLY, None]
  release_threads: []
  repack:
  - [type, POSITIONAL_OR_KEYWORD, null]
  - [weights, POSITIONAL_OR_KEYWORD, null]
  rms_norm:
  - [x, POSITIONAL_OR_KEYWORD, null]
  - [epsilon, POSITIONAL_OR_KEYWORD, null]
  - [out, KEYWORD_ONLY, None]
  select_tier:
  - [name, POSITIONAL_OR_KEYWORD, null]
  silu:
  - [x, POSITIONAL_OR_KEYWORD, null]
  - [out, KEYWORD_ONLY, None]
  soft_max:
  - [x, POSITIONAL_OR_KEYWORD, null]
  - [scale, POSITIONAL_OR_KEYWORD, '1.0']
  - [out, KEYWORD_ONLY, None]
  tier: []
  types: []
