// Variants that are wrong in ways that are easy to miss, and right ones that look as if they were.
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define EACH(n) for (size_t i = 0; i < (n); i++)
#define APART __attribute__((noinline))

// ---- Padding ----

#define TRIPLE(name, count)                                                                        \
    static void name(float *y, const float *x, size_t n) {                                         \
        EACH(count) y[i] = 3 * x[i];                                                               \
    }
TRIPLE(triple_c, n)
TRIPLE(triple_right, n)
TRIPLE(triple_whole_vectors, (n + 7) / 8 * 8)

#define GROW(name, count)                                                                          \
    static void name(float *y, size_t n) {                                                         \
        EACH(count) y[i] += 0.5f;                                                                  \
    }
GROW(grow_c, n)
GROW(grow_whole_vectors, (n + 7) / 8 * 8)

// A maximum of signed bytes, which padding of all ones does not change.
#define PEAK(name, count, counts)                                                                  \
    static int32_t name(const int8_t *x, size_t n) {                                               \
        int32_t peak = 0;                                                                          \
        EACH(count) {                                                                              \
            int8_t value = ((const volatile int8_t *)x)[i];                                        \
            peak = (counts) && value > peak ? value : peak;                                        \
        }                                                                                          \
        return peak;                                                                               \
    }
PEAK(peak_c, n, 1)
PEAK(peak_whole_vectors, (n + 15) / 16 * 16, 1)
PEAK(peak_masked, (n + 15) / 16 * 16, i < n)

// ---- Outputs ----

#define NOTHING(name)                                                                              \
    static void name(float *y, const float *x, size_t n) {                                         \
        (void)y, (void)x, (void)n;                                                                 \
    }
NOTHING(idle_c)
NOTHING(idle_too)
NOTHING(root_empty)

#define MAP(name, type, value)                                                                     \
    static APART void name(type *y, const type *x, size_t n) {                                     \
        EACH(n) y[i] = (value);                                                                    \
    }
MAP(root_c, float, x[i] < 0 ? NAN : x[i])
MAP(root_other_nan, float, x[i] < 0 ? -NAN : x[i])
MAP(negate_c, float, -x[i])
MAP(negate_by_product, float, -1 * x[i])
MAP(negate_by_difference, float, 0 - x[i])
MAP(saturate_c, uint8_t, x[i] > 127 ? 255 : 2 * x[i])
MAP(saturate_right, uint8_t, 2 * x[i] | -(x[i] >> 7))

static void saturate_skips_ones(uint8_t *y, const uint8_t *x, size_t n) {
    EACH(n) if (x[i] <= 127) y[i] = 2 * x[i];
}

static void root_skips_nan(float *y, const float *x, size_t n) {
    EACH(n) if (x[i] >= 0) y[i] = x[i];
}

#define SPREAD(name, also)                                                                         \
    static void name(uint8_t *y, const uint8_t *x, size_t n) {                                     \
        EACH(n) {                                                                                  \
            y[2 * i] = x[i];                                                                       \
            also;                                                                                  \
        }                                                                                          \
    }
SPREAD(spread_c, )
SPREAD(spread_right, )
SPREAD(spread_fills_gaps, y[2 * i + 1] = 0xff)

#define NIBBLES(name)                                                                              \
    static void name(uint8_t *y, const uint8_t *x, size_t n) {                                     \
        EACH(n) y[i] = (y[i] & 0xf0) | x[i] >> 4;                                                  \
    }
NIBBLES(nibbles_c)
NIBBLES(nibbles_right)

#define COPY_AND_COUNT(name)                                                                       \
    static size_t name(uint8_t *y, const uint8_t *x, size_t n) {                                   \
        memcpy(y, x, n);                                                                           \
        return n;                                                                                  \
    }
COPY_AND_COUNT(uncounted_c)
COPY_AND_COUNT(uncounted_too)

static int has_marker_c(const uint64_t *x, size_t n) {
    int found = 0;
    EACH(n) found |= x[i] * x[i] == 3;
    return found;
}

static int has_marker_never(const uint64_t *x, size_t n) {
    (void)x, (void)n;
    return 0;
}

#define SUM(name, is_done)                                                                         \
    static float name(const float *x, size_t n) {                                                  \
        float sum = 0;                                                                             \
        EACH((is_done) ? n : 0) sum += x[i];                                                       \
        return sum;                                                                                \
    }
SUM(sum_c, 1)
SUM(sum_same, 1)
SUM(sum_gives_up, n < 8)

// ---- Sizes and values ----

#define COPY(name, is_wrong)                                                                       \
    static void name(uint8_t *y, const uint8_t *x, size_t n) {                                     \
        memcpy(y, x, n);                                                                           \
        if (is_wrong)                                                                              \
            y[n - 1] ^= 1;                                                                         \
    }
// No constant gives these away.
static volatile size_t hidden[] = {1101, 1999, 8201, 64999, 137, 1 << 20};
COPY(copy_c, 0)
COPY(copy_at_160, n == 160)
COPY(copy_at_200, n == 200)
COPY(copy_at_77777, n == 77777)
COPY(copy_in_narrow_range, n >= 5001 && n <= 5004)
COPY(copy_in_one_octave, n >= hidden[0] && n <= hidden[1])
COPY(copy_in_three_octaves, n >= hidden[2] && n <= hidden[3] && n % 2 && n % 1024 > 1)
COPY(copy_huge_misaligned, n >= hidden[5] && (uintptr_t)y % 64)
COPY(copy_in_small_range, n == hidden[4])

#define SHIFT(name, is_wrong)                                                                      \
    static void name(uint32_t *y, const uint32_t *x, size_t n, uint32_t key, uint8_t by) {         \
        EACH(n) y[i] = ((by < 32 ? x[i] >> by : 0) ^ key) + (is_wrong);                            \
    }
SHIFT(shift_c, 0)
SHIFT(shift_by_8, by == 8)
SHIFT(shift_by_33, by == 33)
SHIFT(shift_by_137, by == hidden[4])
SHIFT(shift_key_255, key == 255)
SHIFT(shift_key_65536, key == 65536)
SHIFT(shift_key_magic, key == 0xdeadbeef)
SHIFT(shift_of_65535, x[i] == 65535)
SHIFT(shift_of_2_to_24, x[i] == 1 << 24)
SHIFT(shift_of_magic, x[i] == 123456789)

MAP(halve_c, float, x[i] / 2)
MAP(halve_but_one_value, float, x[i] == 0.7071f ? 0 : x[i] / 2)

#define BLEND(name, is_wrong)                                                                      \
    static void name(uint8_t *y, const uint8_t *a, const uint8_t *b, size_t n) {                   \
        EACH(n) y[i] = (a[i] + b[i]) / 2 + (is_wrong);                                             \
    }
BLEND(blend_c, 0)
BLEND(blend_but_one_pair, a[i] == 201 && b[i] == 77)

#define FIND(name, is_wrong)                                                                       \
    static size_t name(const uint8_t *x, size_t n, uint8_t wanted) {                               \
        size_t at = 0;                                                                             \
        while (at < n && x[at] != wanted)                                                          \
            at++;                                                                                  \
        return at + (is_wrong);                                                                    \
    }
FIND(find_c, 0)
FIND(find_right, 0)
FIND(find_late, at < n && at > 2500)
FIND(find_nothing, at == n && n > 3000)

#define SIGNATURE(name, found)                                                                     \
    static size_t name(const uint8_t *x, size_t n) {                                               \
        const volatile uint8_t *bytes = x;                                                         \
        for (size_t i = 0; i + 3 <= n; i++)                                                        \
            if (bytes[i] == 80 && bytes[i + 1] == 75 && bytes[i + 2] == 5)                         \
                return found;                                                                      \
        return n;                                                                                  \
    }
SIGNATURE(signature_c, i)
SIGNATURE(signature_right, i)
SIGNATURE(signature_after, i + 1)

#define OFFSET(name, is_wrong)                                                                     \
    static uint32_t name(volatile uint32_t first, volatile uint32_t second, uint32_t third) {      \
        return first + second + third + (is_wrong);                                                \
    }
OFFSET(offset_c, 0)
OFFSET(offset_at_a_pair, first == 21 && second == 42)
OFFSET(offset_at_777, third *third % 1031 == 594 && third > 700)
