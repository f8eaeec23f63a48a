#include <stdint.h>

// It is no static function, so the copies must not share it.
int step_of(void) {
    return STEP;
}

uint32_t total(const uint8_t *x, int n) {
    uint32_t sum = 0;
    for (int i = 0; i < n; i++)
        sum += i < 40 || step_of() < 8 ? x[i] : 0;
    return sum;
}
