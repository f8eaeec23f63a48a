// AMX. Each function returns whether the instruction would fault, and has then said why.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
enum xl_tile_product { XL_TILE_SS, XL_TILE_SU, XL_TILE_US, XL_TILE_UU, XL_TILE_BF16 };

int xl_configure_tiles(const void *configuration); // or, given none, release them
void xl_read_tile_configuration(void *configuration);
int xl_load_tile(int tile, const void *base, long stride);
int xl_store_tile(int tile, void *base, long stride);
int xl_zero_tile(int tile);
int xl_multiply_tiles(enum xl_tile_product kind, int sums, int a, int b);
#ifdef __cplusplus
}
#endif
