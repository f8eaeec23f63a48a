#include <stdint.h>

uint32_t total(const uint8_t *x, int n);
