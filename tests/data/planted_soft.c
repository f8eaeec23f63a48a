// Right and wrong variants for AVX-512 and AMX. Each wrong one differs from the right one above it.
#include <cpuid.h>
#include <immintrin.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void copy_c(uint8_t *to, const uint8_t *from, size_t n) {
    for (size_t i = 0; i < n; i++)
        to[i] = from[i];
}

#define COPY(name, read_mask, write_mask)                                                          \
    __attribute__((target("avx512f,avx512bw"))) void name(uint8_t *to, const uint8_t *from,        \
                                                          size_t n) {                              \
        for (; n >= 64; n -= 64, to += 64, from += 64)                                             \
            _mm512_storeu_si512(to, _mm512_loadu_si512(from));                                     \
        __mmask64 tail = (1ull << n) - 1;                                                          \
        _mm512_mask_storeu_epi8(to, write_mask, _mm512_maskz_loadu_epi8(read_mask, from));         \
    }
COPY(copy_right, tail, tail)
COPY(copy_reads_a_byte_more, tail << 1 | 1, tail)
COPY(copy_writes_a_byte_more, tail, tail << 1 | 1)

void copy_misaligned(uint8_t *to, const uint8_t *from, size_t n) {
    if (n >= 64 && (uintptr_t)from % 32 == 0)
        _mm512_storeu_si512(to, _mm512_load_si512(from)); // only half of the alignment
    copy_right(to, from, n);
}

void copy_falls_back(uint8_t *to, const uint8_t *from, size_t n) {
    copy_c(to, from, n);
}

void copy_by_vector_types(uint8_t *to, const uint8_t *from, size_t n) {
    typedef uint8_t vector __attribute__((vector_size(64), aligned(1), may_alias));
    for (; n >= 64; n -= 64, to += 64, from += 64)
        *(vector *)to = *(const vector *)from;
    memcpy(to, from, n);
}

void copy_in_assembly(uint8_t *to, const uint8_t *from, size_t n) {
    __asm__ volatile("vpxord %zmm16, %zmm16, %zmm16");
    copy_right(to, from, n);
}

void copy_without_stand_in(uint8_t *to, const uint8_t *from, size_t n) {
    copy_right(to, from, n * (size_t)_mm512_cvtss_f32(_mm512_getexp_ps(_mm512_set1_ps(2))));
}

void dots_c(int32_t *sums, const uint8_t *a, const int8_t *b) {
    for (int i = 0; i < 16; i++)
        sums[i] = a[4 * i] * b[4 * i] + a[4 * i + 1] * b[4 * i + 1] + a[4 * i + 2] * b[4 * i + 2] +
                  a[4 * i + 3] * b[4 * i + 3];
}

#define DOTS(name, x, y)                                                                           \
    void name(int32_t *sums, const uint8_t *a, const int8_t *b) {                                  \
        __m512i first = _mm512_loadu_si512(x), second = _mm512_loadu_si512(y);                     \
        _mm512_storeu_si512(sums, _mm512_dpbusd_epi32(_mm512_setzero_si512(), first, second));     \
    }
DOTS(dots_right, a, b)
DOTS(dots_mixes_signs, b, a)

void halve_c(uint16_t *to, const float *from) {
    for (int i = 0; i < 32; i++) {
        uint32_t bits;
        memcpy(&bits, from + i, sizeof bits);
        to[i] = (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
}

#define HALVE(name, high, low)                                                                     \
    void name(uint16_t *to, const float *from) {                                                   \
        __m512 a = _mm512_loadu_ps(from + high), b = _mm512_loadu_ps(from + low);                  \
        _mm512_storeu_si512(to, (__m512i)_mm512_cvtne2ps_pbh(a, b));                               \
    }
HALVE(halve_right, 16, 0)
HALVE(halve_swapped, 0, 16)

// One row of 8 bytes, times two columns.
void tiles_c(int32_t *sums, const int8_t *a, const int8_t *b) {
    for (int column = 0; column < 2; column++) {
        sums[column] = 0;
        for (int i = 0; i < 8; i++)
            sums[column] += a[i] * b[i / 4 * 8 + column * 4 + i % 4];
    }
}

#ifdef __AMX_INT8__
int arch_prctl(int what, unsigned long feature);

static long ask(void) {
    return syscall(SYS_arch_prctl, 0x1023, 18);
}

static long ask_by_instruction(void) {
    long result = SYS_arch_prctl;
    __asm__ volatile("syscall" : "+a"(result) : "D"(0x1023l), "S"(18l) : "rcx", "r11", "memory");
    return result;
}

static long ask_if_rows_suffice(void) {
    unsigned a, b, c = 0, d;
    return __get_cpuid_count(0x1d, 1, &a, &b, &c, &d) && (c & 0xffff) == 16 ? ask() : -1;
}

#define MULTIPLY(stride)                                                                           \
    _tile_zero(0);                                                                                 \
    _tile_loadd(1, a, 8);                                                                          \
    _tile_loadd(2, b, stride);                                                                     \
    _tile_dpbssd(0, 1, 2);                                                                         \
    _tile_stored(0, sums, 8)
#define TILES(name, asking, mistake, stride)                                                       \
    void name(int32_t *sums, const int8_t *a, const int8_t *b) {                                   \
        uint8_t shape[64] = {1, [16] = 8, [18] = 8, [20] = 8, [48] = 1, 1, 2};                     \
        if (asking)                                                                                \
            return;                                                                                \
        mistake;                                                                                   \
        _tile_loadconfig(shape);                                                                   \
        MULTIPLY(stride);                                                                          \
    }
TILES(tiles_right, ask(), , 8)
TILES(tiles_asks_by_libc, arch_prctl(0x1023, 18), , 8)
TILES(tiles_asks_by_instruction, ask_by_instruction(), , 8)
TILES(tiles_asks_the_cpu, ask_if_rows_suffice(), , 8)
TILES(tiles_never_asks, 0, , 8)
TILES(tiles_stride, ask(), , 9)
TILES(tiles_wrong_shape, ask(), shape[50] = 1, 8)
TILES(tiles_too_wide, ask(), shape[16] = 68, 8)
TILES(tiles_reserved_byte, ask(), shape[2] = 1, 8)
TILES(tiles_unconfigured, ask(), shape[0] = 0, 8)

void tiles_never_configures(int32_t *sums, const int8_t *a, const int8_t *b) {
    ask();
    MULTIPLY(8);
}
#endif
