#include "tiny.h"

void scale_c(uint32_t *y, const uint32_t *x, size_t n) {
    for (size_t i = 0; i < n; i++)
        y[i] = x[i] * FACTOR;
}

float mean_c(const float *x, size_t n) {
    float sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += x[i];
    return sum / n;
}

uint32_t square_c(uint32_t x) {
    return x * x;
}

uint32_t flip_c(uint32_t x) {
    return ~x;
}
