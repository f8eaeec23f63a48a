// What one AVX2 core can do at best: read memory, and multiply bytes.
#include <immintrin.h>
#include <stddef.h>

enum { CHAINS = 12 };

// Reads the buffer as several streams at once, since the best number depends on the prefetcher.
int read_all(const char *buffer, size_t size, size_t streams) {
    const size_t length = size / streams / 64 * 64;
    __m256i seen = _mm256_setzero_si256();
    for (size_t at = 0; at < length; at += 64)
        for (size_t stream = 0; stream < streams; stream++) {
            const __m256i *line = (const __m256i *)(buffer + stream * length + at);
            seen |= _mm256_loadu_si256(line) ^ _mm256_loadu_si256(line + 1);
        }
    return _mm256_movemask_epi8(seen);
}

// Independent vpmaddubsw, with nothing loaded or added. Returns the number of multiplications.
size_t multiply_bytes(size_t turns) {
    const __m256i ones = _mm256_set1_epi8(1);
    for (size_t turn = 0; turn < turns; turn++)
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++) {
            __m256i product;
            __asm__ volatile("vpmaddubsw %1, %1, %0" : "=x"(product) : "x"(ones));
        }
    return turns * CHAINS * 32;
}
