// Code books of the formats. scripts/generate_tables.py writes their values into tables.c.
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden) // so that position-independent code reaches them directly

extern const int8_t cl_iq4_values[16];
extern const int8_t cl_mxfp4_values[16]; // E2M1, doubled

// Byte j of an entry is the magnitude of element j.
extern const uint64_t cl_iq2_xxs_grid[256];
extern const uint64_t cl_iq2_xs_grid[512];
extern const uint32_t cl_iq3_xxs_grid[256];

// For a 7-bit sign code: eight int8 of +1 or -1, with an even number of -1.
extern const uint64_t cl_sign_bytes[128];

#pragma GCC visibility pop
