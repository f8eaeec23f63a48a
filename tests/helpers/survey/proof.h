// Runs a reference, a right variant and a wrong one on the same input, between guard pages.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

enum { BUFFERS = 3, GUARD = 1 << 16, ROOM = 1 << 21, MARGIN = 64, CRASHED = 0 };

static uint8_t *rooms[BUFFERS];
static uint32_t noise;
static sigjmp_buf escape;

static void on_crash(int number) {
    siglongjmp(escape, number);
}

static void prepare(void) {
    for (int i = 0; i < BUFFERS; i++) {
        rooms[i] = mmap(NULL, ROOM + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        rooms[i] += GUARD;
        mprotect(rooms[i], ROOM, PROT_READ | PROT_WRITE);
    }
    signal(SIGSEGV, on_crash);
    signal(SIGILL, on_crash);
}

// A buffer with its margins, as far as they lie in its room.
static uint8_t *first_of(int i, void *p) {
    return (uint8_t *)p - rooms[i] < MARGIN ? rooms[i] : (uint8_t *)p - MARGIN;
}

static uint8_t *end_of(int i, void *p, size_t bytes) {
    uint8_t *end = (uint8_t *)p + bytes + MARGIN;
    return end < rooms[i] + ROOM ? end : rooms[i] + ROOM;
}

// The buffer ends `slack` bytes before a guard, or starts at one. It holds no 0 and no 255.
__attribute__((noinline)) static void *place(int i, size_t bytes, size_t slack, int at_start) {
    uint8_t *p = at_start ? rooms[i] : rooms[i] + ROOM - slack - bytes;
    for (uint8_t *at = first_of(i, p), *end = end_of(i, p, bytes); at < end; at++) {
        noise = noise * 1664525 + 1013904223;
        *at = 1 + (noise >> 16) % 254;
    }
    return p;
}

__attribute__((noinline)) static void make_fractions(float *x, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof *x; i++)
        x[i] = (1 + *(uint8_t *)(x + i)) / 512.0f;
}

__attribute__((noinline)) static uint64_t digest(uint64_t hash, int i, void *p, size_t bytes) {
    for (uint8_t *at = first_of(i, p), *end = end_of(i, p, bytes); at < end; at++)
        hash = (hash ^ *at) * 1099511628211 + 1;
    return hash;
}

// Over two fillings, since a missing write may happen to leave the right value.
static uint64_t outcome(uint64_t (*trial)(void *), void *function) {
    if (sigsetjmp(escape, 1))
        return CRASHED;
    noise = 1;
    uint64_t first = trial(function);
    return (first * 31 + trial(function)) << 1 | 1;
}

__attribute__((noinline)) static void prove(const char *name, uint64_t (*trial)(void *),
                                            void *reference, void *right, void *wrong) {
    uint64_t expected = outcome(trial, reference);
    if (expected == CRASHED || outcome(trial, right) != expected)
        printf("%s bad-input\n", name);
    else
        printf("%s %s\n", name, outcome(trial, wrong) == expected ? "right" : "wrong");
}
