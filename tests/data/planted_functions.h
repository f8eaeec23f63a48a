// References, with right variants (_fast) and with one planted fault each.
#include <fenv.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ADD(name, before, count, value)                                                            \
    static inline void name(uint8_t *sum, const uint8_t *a, const uint8_t *b, size_t n) {          \
        before;                                                                                    \
        for (size_t i = 0; i < (count); i++)                                                       \
            ((volatile uint8_t *)sum)[i] = (value);                                                \
    }

#define PEEK(at) (void)((const volatile uint8_t *)a)[at]
ADD(add_c, , n, a[i] + b[i])
ADD(add_fast, , n, b[i] + a[i])
ADD(add_overruns, , (n + 7) / 8 * 8, i < n ? a[i] + b[i] : 0)
ADD(add_overreads, if (n % 16 == 13) PEEK(n + 2), n, a[i] + b[i])
ADD(add_underreads, if (n > 4) PEEK(-1), n, a[i] + b[i])
ADD(add_needs_one, PEEK(0), n, a[i] + b[i])
ADD(add_skips_tail, , n > 64 ? n & ~3 : n, a[i] + b[i])
ADD(add_counts_16_bits, , (uint16_t)n, a[i] + b[i])
ADD(add_misaligned, , n, a[i] + b[i] + ((uintptr_t)b % 64 == 37 && (uintptr_t)(b + n) % 64))
ADD(add_rounds_down, fesetround(FE_DOWNWARD), n, a[i] + b[i])
ADD(frail_c, if (n == 9) PEEK(n), n, a[i] + b[i])

#define TOTAL(name, type)                                                                          \
    static inline uint64_t name(uint32_t seed, const uint8_t *data, size_t n) {                    \
        type total = 0;                                                                            \
        while (n--)                                                                                \
            total += data[n] * 20u;                                                                \
        return (uint64_t)total + seed;                                                             \
    }

TOTAL(total_c, uint64_t)
TOTAL(total_fast, int64_t)
TOTAL(total_overflows, uint32_t) // only on a million bytes that are nearly all ones

static inline const int16_t *peak_c(const int16_t *x, int n) {
    const int16_t *best = NULL;
    for (int i = 0; i < n; i++)
        best = !best || x[i] > *best ? x + i : best;
    return best;
}

static inline const int16_t *peak_takes_last(const int16_t *x, int n) {
    const int16_t *best = NULL;
    for (int i = 0; i < n; i++)
        best = !best || x[i] >= *best ? x + i : best;
    return best;
}

#define SCALE(name, value)                                                                         \
    static inline void name(float *x, float by, size_t n) {                                        \
        for (size_t i = 0; i < n; i++)                                                             \
            x[i] = (value);                                                                        \
    }

SCALE(scale_c, by *x[i])
SCALE(scale_fast, x[i] * by)
SCALE(scale_drops_nan, isnan(x[i]) ? 0 : by * x[i])
SCALE(scale_roughly, nextafterf(nextafterf(by *x[i], 0), 0))

static inline size_t evens_c(uint32_t *kept, const uint32_t *values, size_t n) {
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        if (values[i] % 2 == 0)
            kept[count++] = values[i];
    return count;
}

static inline size_t evens_fast(uint32_t *kept, const uint32_t *values, size_t n) {
    size_t count = 0;
    for (size_t i = 0; i < n; i++) {
        kept[count] = values[i];
        count += values[i] % 2 == 0;
    }
    return count;
}

static inline int order_c(const void *a, const void *b, size_t n) {
    return memcmp(a, b, n);
}

static inline int order_fast(const void *a, const void *b, size_t n) {
    return 3 * memcmp(a, b, n);
}

static inline int order_skips_last(const void *a, const void *b, size_t n) {
    return memcmp(a, b, n - (n > 16));
}
