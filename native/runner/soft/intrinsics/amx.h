// tiles.c does the work. A fault happens here, so that it has the subject's line.

#define XL_TILE_INSTRUCTION(name, call, ...)                                                       \
    XL_INLINED(void, name)(__VA_ARGS__) {                                                          \
        if (call)                                                                                  \
            XL_ILLEGAL_INSTRUCTION();                                                              \
    }
#define XL_TILE_PRODUCT(name, kind)                                                                \
    XL_INLINED(void, name)(int sums, int a, int b) {                                               \
        __asm__ volatile("nopl 0x513(%rax)"); /* as XL_MARK() is for AVX-512 */                    \
        if (xl_multiply_tiles(kind, sums, a, b))                                                   \
            XL_ILLEGAL_INSTRUCTION();                                                              \
    }

XL_INLINED(void, _tile_loadconfig)(const void *configuration) {
    if (xl_configure_tiles(configuration))
        XL_SEGMENT_FAULT();
}
XL_INLINED(void, _tile_storeconfig)(void *configuration) {
    xl_read_tile_configuration(configuration);
}
XL_INLINED(void, _tile_release)(void) {
    xl_configure_tiles(0);
}

XL_TILE_INSTRUCTION(_tile_loadd, xl_load_tile(tile, base, stride), int tile, const void *base,
                    long stride)
XL_TILE_INSTRUCTION(_tile_stream_loadd, xl_load_tile(tile, base, stride), int tile,
                    const void *base, long stride)
XL_TILE_INSTRUCTION(_tile_stored, xl_store_tile(tile, base, stride), int tile, void *base,
                    long stride)
XL_TILE_INSTRUCTION(_tile_zero, xl_zero_tile(tile), int tile)
XL_TILE_PRODUCT(_tile_dpbssd, XL_TILE_SS)
XL_TILE_PRODUCT(_tile_dpbsud, XL_TILE_SU)
XL_TILE_PRODUCT(_tile_dpbusd, XL_TILE_US)
XL_TILE_PRODUCT(_tile_dpbuud, XL_TILE_UU)
XL_TILE_PRODUCT(_tile_dpbf16ps, XL_TILE_BF16)
