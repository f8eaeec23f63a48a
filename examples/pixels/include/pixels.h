// A small library of SIMD functions, each with a plain C reference.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The brightness of n pixels, each of three bytes: (77 r + 150 g + 29 b + 128) / 256.
void grey_c(uint8_t *grey, const uint8_t *rgb, size_t n);
void grey_neon(uint8_t *grey, const uint8_t *rgb, size_t n);
void grey_rvv(uint8_t *grey, const uint8_t *rgb, size_t n);
void grey_avx2(uint8_t *grey, const uint8_t *rgb, size_t n);

// The sum of the absolute differences of n bytes.
uint64_t difference_c(const uint8_t *a, const uint8_t *b, size_t n);
uint64_t difference_neon(const uint8_t *a, const uint8_t *b, size_t n);
uint64_t difference_rvv(const uint8_t *a, const uint8_t *b, size_t n);
uint64_t difference_avx2(const uint8_t *a, const uint8_t *b, size_t n);

// The sum of the squares of n samples.
float energy_c(const float *x, size_t n);
float energy_neon(const float *x, size_t n);
float energy_rvv(const float *x, size_t n);
float energy_avx2(const float *x, size_t n);
