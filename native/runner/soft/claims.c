#include "claims.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

// Registers of CPUID's leaf 7, of its second part, and of XGETBV.
enum { EBX, ECX, EDX, SECOND_EAX, SAVED, WORDS };
enum { VECTORS = 0xe0, TILES = 0x60000 };
enum { PARTS_OF_V4 = 5, BUILTIN_V4 = 98 }; // the first rows of `claimed` make x86-64-v4

enum { GET_SUPPORTED = 0x1021, GET_PERMITTED, ASK_PERMISSION, TILE_DATA = 18 };

uint32_t xl_soft_claims[WORDS];
static bool has_asked;

// `builtin` is the feature's number in libgcc, for __builtin_cpu_supports.
static const struct {
    const char *name;
    int word, bit, builtin;
    uint32_t state;
} claimed[] = {
    {"avx512f", EBX, 16, 15, VECTORS},    {"avx512dq", EBX, 17, 22, VECTORS},
    {"avx512cd", EBX, 28, 23, VECTORS},   {"avx512bw", EBX, 30, 21, VECTORS},
    {"avx512vl", EBX, 31, 20, VECTORS},   {"avx512vbmi", ECX, 1, 26, VECTORS},
    {"avx512vnni", ECX, 11, 34, VECTORS}, {"avx512bf16", SECOND_EAX, 5, 36, VECTORS},
    {"avxvnni", SECOND_EAX, 4, 93, 0},    {"amx", EDX, 24, 85, TILES},
    {"amx", EDX, 25, 86, TILES},          {"amx", EDX, 22, 87, TILES},
};

extern struct {
    unsigned vendor, type, subtype, features;
} __cpu_model;
extern unsigned __cpu_features2[];

static bool is_among(const char *name, const char *names) {
    size_t length = strlen(name);
    for (const char *at = names; (at = strstr(at, name)); at += length)
        if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

static void set_builtin(int number, bool is_on) {
    unsigned *word = number < 32 ? &__cpu_model.features : __cpu_features2 + number / 32 - 1;
    *word = (*word & ~(1u << number % 32)) | (unsigned)is_on << number % 32;
}

void xl_claim_features(const char *names) {
    __builtin_cpu_init();
    memset(xl_soft_claims, 0, sizeof xl_soft_claims);
    for (size_t i = 0; i < sizeof claimed / sizeof *claimed; i++) {
        bool is_claimed = is_among(claimed[i].name, names);
        bool is_usable = is_claimed && !(claimed[i].state && is_among("unsaved", names));
        xl_soft_claims[claimed[i].word] |= (uint32_t)is_claimed << claimed[i].bit;
        xl_soft_claims[SAVED] |= is_usable ? claimed[i].state : 0;
        set_builtin(claimed[i].builtin, is_usable);
    }
    bool has_level = __builtin_cpu_supports("x86-64-v3");
    for (int i = 0; i < PARTS_OF_V4; i++)
        has_level &= is_among(claimed[i].name, names) && !is_among("unsaved", names);
    set_builtin(BUILTIN_V4, has_level);
}

// What xl_answer of claims.h has pushed. The subject expects all other registers to stay.
typedef struct {
    uint64_t a, b, c, d, si, di;
} registers;
#define ANSWER __attribute__((no_caller_saved_registers, target("general-regs-only"))) void

// Leaves 0x1d and 0x1e describe the tiles.
static const struct {
    uint32_t leaf, part, a, b, c;
} palette[] = {{0x1d, 0, 1, 0, 0},
               {0x1d, 1, 1024 << 16 | 8192, 8 << 16 | 64, 16},
               {0x1d, 2, 0, 0, 0},
               {0x1e, 0, 0, 64 << 8 | 16, 0}};

ANSWER xl_soft_cpuid(registers *r) {
    uint32_t leaf = (uint32_t)r->a, part = (uint32_t)r->c;
    bool has_tiles = xl_soft_claims[EDX];
    __asm__ volatile(".short 0xa20f" : "+a"(r->a), "=b"(r->b), "+c"(r->c), "=d"(r->d));
    if (leaf == 0 && has_tiles && r->a < 0x1e)
        r->a = 0x1e;
    if (leaf == 7 && part == 1)
        r->a |= xl_soft_claims[SECOND_EAX];
    if (leaf == 7 && part == 0) {
        r->a |= 1;
        r->b |= xl_soft_claims[EBX];
        r->c |= xl_soft_claims[ECX];
        r->d |= xl_soft_claims[EDX];
    }
    for (size_t i = 0; has_tiles && i < sizeof palette / sizeof *palette; i++)
        if (palette[i].leaf == leaf && palette[i].part == part)
            r->a = palette[i].a, r->b = palette[i].b, r->c = palette[i].c, r->d = 0;
}

ANSWER xl_soft_arch_prctl(registers *r) {
    uint32_t what = (uint32_t)r->di, supported = 7 | xl_soft_claims[SAVED];
    if (what == GET_SUPPORTED || what == GET_PERMITTED) {
        bool is_withheld = what == GET_PERMITTED && !has_asked;
        *(uint64_t *)r->si = supported & ~((uint32_t)is_withheld << TILE_DATA);
        r->a = 0;
    } else if (what == ASK_PERMISSION) {
        bool is_granted = r->si == TILE_DATA && supported & TILES;
        has_asked |= is_granted;
        r->a = is_granted ? 0 : (uint64_t)-EOPNOTSUPP;
    } else
        __asm__ volatile(".short 0x050f"
                         : "+a"(r->a)
                         : "D"(r->di), "S"(r->si)
                         : "rcx", "r11", "memory");
}

int xl_may_use_tiles(void) {
    return has_asked;
}

int __wrap_arch_prctl(int what, unsigned long argument) {
    registers r = {.a = SYS_arch_prctl, .si = argument, .di = (uint32_t)what};
    xl_soft_arch_prctl(&r);
    return r.a ? (errno = -(int)r.a, -1) : 0;
}

long __real_syscall(long number, ...);

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (number == SYS_arch_prctl)
        return __wrap_arch_prctl((int)a, (unsigned long)b);
    return __real_syscall(number, a, b, c, d, e, f);
}

#ifdef XL_STAND_INS
__attribute__((constructor(102))) static void claim_before_the_subject_asks(void) {
    xl_claim_features(XL_STAND_INS);
}
#endif
