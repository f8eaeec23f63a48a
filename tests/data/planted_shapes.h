// For each thing that a declaration can say: a reference, a right variant, and wrong ones.
#include <complex.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define EACH(i, n) for (ptrdiff_t i = 0; i < (ptrdiff_t)(n); i++)

#define BLUR(name, stride, width, more)                                                            \
    static void name(uint16_t *dst, ptrdiff_t to, const uint8_t *src, ptrdiff_t from, int w,       \
                     int h) {                                                                      \
        EACH(y, h) {                                                                               \
            uint16_t *row = (uint16_t *)((char *)dst + y * to);                                    \
            EACH(x, width)                                                                         \
            row[x] = x < w ? src[(y - 1) * (stride) + x] + src[y * (stride) + x - 1] : 7;          \
            more;                                                                                  \
        }                                                                                          \
    }
BLUR(blur_c, from, w, )
BLUR(blur_fills_padding, from, (w + 3) / 4 * 4, )
BLUR(blur_passes_padding, from, w, if (y + 1 < h && to > 2 * w + 8) row[(w + 3) / 4 * 4] = 0)
BLUR(blur_drops_sign, from < 0 ? -from : from, w, )
BLUR(blur_joins_rows, from, w,
     if (from > w + 1 && to == from && to > 2 * w + 8 && y + 1 < h) row[(w + 3) / 4 * 4] = 0)
BLUR(blur_assumes_no_gap, from > 0 ? w + 1 : from, w, )

#define PARITY(name, rows, length)                                                                 \
    static void name(int k, int n, const uint8_t *const *blocks, uint8_t *sum) {                   \
        memset(sum, 0, n);                                                                         \
        EACH(row, rows)                                                                            \
        EACH(i, length)                                                                            \
        sum[i % n] ^= ((const volatile uint8_t *)blocks[row])[i] * (i < n);                        \
    }
PARITY(parity_c, k, n)
PARITY(parity_right, k, n)
PARITY(parity_overreads_third, k, n + (row == 2))
PARITY(parity_takes_pairs, (k + 1) / 2 * 2, n)
static void parity_clears_pointer(int k, int n, const uint8_t *const *blocks, uint8_t *sum) {
    parity_c(k, n, blocks, sum);
    *(const uint8_t *volatile *)blocks = NULL;
}

static void mix_c(uint8_t *dst, int to, const uint8_t *a, const uint8_t *b, int from, int w) {
    EACH(i, 2 * w)
    dst[i / w * to + i % w] = (a[i / w * from + i % w] + b[i / w * from + i % w]) / 2;
}
static void mix_backwards(uint8_t *dst, int to, const uint8_t *a, const uint8_t *b, int from,
                          int w) {
    for (int i = 2 * w - 1; i >= 0; i--)
        dst[i / w * to + i % w] = (a[i / w * from + i % w] + b[i / w * from + i % w] + 1) / 2;
}
static void mix_flips_gap(uint8_t *dst, int to, const uint8_t *a, const uint8_t *b, int from,
                          int w) {
    mix_c(dst, to, a, b, from, w);
    dst[w] ^= to > w;
}
static void mix_wrong_if_all_one(uint8_t *dst, int to, const uint8_t *a, const uint8_t *b, int from,
                                 int w) {
    mix_c(dst, to, a, b, from, w);
    *dst ^= 128 * (a == dst && b == dst);
}

static void delta_c(const uint8_t *src, uint8_t *dst, int n) {
    for (int i = 0, last = 0; i < n; i++) {
        int now = src[i];
        dst[i] = now - last;
        last = now;
    }
}
static void delta_right(const uint8_t *src, uint8_t *dst, int n) {
    delta_c(src, dst, n);
}
static void delta_reads_twice(const uint8_t *src, uint8_t *dst, int n) {
    EACH(i, n)
    dst[i] = src[i] - (i ? src[i - 1] : 0);
}

static void move_c(uint8_t *dst, const uint8_t *src, size_t n) {
    memmove(dst, src, n);
}
static void move_right(uint8_t *dst, const uint8_t *src, size_t n) {
    EACH(i, n)
    dst[dst < src ? i : n - 1 - i] = src[dst < src ? i : n - 1 - i];
}
static void move_wrong_by_one(uint8_t *dst, const uint8_t *src, size_t n) {
    move_c(dst, src, n);
    *dst += n > 3 && dst - src == (ptrdiff_t)n - 1;
}
static void move_only_forwards(uint8_t *dst, const uint8_t *src, size_t n) {
    EACH(i, n)
    dst[i] = src[i];
}

typedef enum { UP, DOWN, FLAT, MODES } Mode;
static const int16_t soft[2] = {1, 2}, hard[2] = {3, 5};
#define FILL(name, wrong)                                                                          \
    static void name(int16_t *dst, int w, int bits, Mode mode, const int16_t *taps) {              \
        EACH(i, w)                                                                                 \
        dst[i] = (w & (w - 1)) || bits % 2 || mode == MODES ? (intptr_t)&name                      \
                                                            : i * taps[1] + bits + mode + (wrong); \
    }
FILL(fill_c, 0)
FILL(fill_right, 0)
FILL(fill_wrong_at_64, w == 64)
FILL(fill_wrong_at_12_bits, bits == 12)
FILL(fill_wrong_if_flat, mode == FLAT)
FILL(fill_wrong_if_hard, taps == hard)

static float complex turn_c(float complex *y, const float complex *x, float complex by, int n) {
    EACH(i, n)
    y[i] = x[i] * by;
    return by * I;
}
static float complex turn_right(float complex *y, const float complex *x, float complex by, int n) {
    EACH(i, n)
    y[i] = (double complex)x[i] * by;
    return by * I;
}
static float complex turn_back(float complex *y, const float complex *x, float complex by, int n) {
    return turn_c(y, x, conjf(by), n), by * I;
}
static float complex turn_real(float complex *y, const float complex *x, float complex by, int n) {
    return crealf(turn_c(y, x, by, n));
}

struct Image {
    char unused;
    const uint8_t *pixels;
    uint16_t width;
    uint32_t sums[2];
};
static void make_table(uint8_t factor, uint8_t *table) {
    EACH(i, 256)
    table[i] = i * factor;
}
static void weigh_c(struct Image *image, uint8_t *table) {
    EACH(i, image->width)
    image->sums[i % 2] += table[image->pixels[i]];
}
static void weigh_right(uint8_t *table, struct Image *image) {
    weigh_c(image, table);
}
static void weigh_forgets_sums(struct Image *image, uint8_t *table) {
    image->sums[1] = 0;
    weigh_c(image, table);
}
static void weigh_skips_table(struct Image *image, uint8_t *table) {
    EACH(i, image->width)
    image->sums[i % 2] += table[0];
}
static void weigh_writes_table(struct Image *image, uint8_t *table) {
    weigh_c(image, table);
    *(volatile uint8_t *)table = 0;
}

// The second entry calls the first through the table, so each side needs the table of its own.
static int (*steps[3])(int);
static int once_c(int x) {
    return x + 1;
}
static int once_wrong(int x) {
    return x + 1 + (x == 77);
}
static int twice_c(int x) {
    return steps[0](steps[0](x));
}
static int twice_other(int x) {
    return steps[0](x) + 1;
}
static int same_c(int x) {
    return x;
}
static void init_plain(void) {
    steps[0] = once_c, steps[1] = twice_c, steps[2] = same_c;
}
static void init_fast(void) {
    steps[0] = once_wrong;
}
static void init_faster(void) {
    steps[0] = once_c, steps[1] = twice_other;
}

static void halve_c(uint8_t *x, int n) {
    EACH(i, n)
    x[i] = x[i] / 2;
}
static void halve_rounds(uint8_t *x, int n) {
    EACH(i, n)
    x[i] = (x[i] + 1) / 2;
}
static void halve_roughly(uint8_t *x, int n) {
    EACH(i, n)
    x[i] = (x[i] + 4) / 2;
}
