#include "squares.ipp"
#include "tiny.h"

static const uint32_t squares[] = {
    0,  // by index
    1,
    4,
    9,
    16, // which no call reads
};

uint32_t square_fast(uint32_t x) {
    return at(squares, x) * lanes() / 2;
}
