#pragma once

#define STEP(to, from)                                                                             \
    do {                                                                                           \
        to = from * FACTOR;                                                                        \
        to += OFFSET + bias;                                                                       \
    } while (0)

static inline float half(float x) {
    return x / 2;
}
