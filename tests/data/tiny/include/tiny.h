// A library that builds and runs in no time, with one of each kind of code that a review reads.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define FACTOR 3
#ifndef OFFSET
#define OFFSET 0
#endif

#ifdef __cplusplus
extern "C" {
#endif
void scale_c(uint32_t *y, const uint32_t *x, size_t n);
void scale_fast(uint32_t *y, const uint32_t *x, size_t n);
float mean_c(const float *x, size_t n);
float mean_fast(const float *x, size_t n);
uint32_t square_c(uint32_t x);
uint32_t square_fast(uint32_t x);
uint32_t flip_c(uint32_t x);
uint32_t flip_fast(uint32_t x);
unsigned lanes(void);
#ifdef __cplusplus
}
#endif
