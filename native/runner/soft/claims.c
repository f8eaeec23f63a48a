#include "claims.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// Registers of CPUID's leaf 7, of its second part, and of XGETBV.
enum { EBX, ECX, EDX, SECOND_EAX, SAVED, WORDS };
enum { VECTORS = 0xe0, TILES = 0x60000 };
enum { PARTS_OF_V4 = 5, BUILTIN_V4 = 98 }; // the first rows of `claimed` make x86-64-v4

uint32_t xl_soft_claims[WORDS];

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

#ifdef XL_STAND_INS
__attribute__((constructor(102))) static void claim_before_the_subject_asks(void) {
    xl_claim_features(XL_STAND_INS);
}
#endif
