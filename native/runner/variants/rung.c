#include "rung.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define PASTED(a, b) a##b
#define TRIAL(line) PASTED(try_, line)
#define FEATURE(name, macro, least, instruction, ...)                                              \
    static __attribute__((noipa)) void TRIAL(__LINE__)(void) {                                     \
        __asm__ volatile(instruction);                                                             \
    }
#include FEATURES
#undef FEATURE

// One without an instruction is on no CPU of QEMU's.
#define FEATURE(name, macro, least, instruction, entry, bit)                                       \
    {#name, least, sizeof instruction > 1 ? TRIAL(__LINE__) : NULL, entry, bit},
static const struct {
    const char *name;
    int least;
    void (*trial)(void);
    unsigned long entry, bit;
} features[] = {
#include FEATURES
};
enum { FEATURE_COUNT = sizeof features / sizeof *features };

static const char *pretence = "";
static sigjmp_buf after_trial;

static bool says(const char *sign, const char *name) {
    char word[64];
    snprintf(word, sizeof word, " %s%s ", sign, name);
    return strstr(pretence, word);
}

__attribute__((weak)) void xl_claim_features(const char *names) {
    (void)names;
}

void xl_pretend(const char *words) {
    char claimed[512] = "";
    pretence = words;
    for (int i = 0; i < FEATURE_COUNT; i++)
        if (says("+", features[i].name))
            strcat(strcat(claimed, features[i].name), " ");
    xl_claim_features(strcat(claimed, says("", "unsaved") ? "unsaved" : ""));
}

unsigned long __real_getauxval(unsigned long entry);

unsigned long __wrap_getauxval(unsigned long entry) {
    static char platform[32];
    const char *named = strstr(pretence, " platform=");
    if (entry == AT_PLATFORM && named && sscanf(named, " platform=%31s", platform))
        return (unsigned long)platform;
    unsigned long value = __real_getauxval(entry);
    for (int i = 0; i < FEATURE_COUNT; i++)
        if (entry == features[i].entry && says("+", features[i].name))
            value |= 1ul << features[i].bit;
        else if (entry == features[i].entry && says("-", features[i].name))
            value &= ~(1ul << features[i].bit);
    return value;
}

static void end_trial(int signal) {
    siglongjmp(after_trial, signal);
}

static bool runs(void (*trial)(void)) {
    struct sigaction usual;
    sigaction(SIGILL, &(struct sigaction){.sa_handler = end_trial}, &usual);
    volatile bool has_run = false;
    if (!sigsetjmp(after_trial, 1)) {
        trial();
        has_run = true;
    }
    sigaction(SIGILL, &usual, NULL);
    return has_run;
}

static bool has(int i) {
    if (says("+", features[i].name))
        return !says("", "unsaved");
    return !says("-", features[i].name) && features[i].trial && runs(features[i].trial);
}

bool xl_name_lacks(const char *const *macros, char *names, size_t size) {
    *names = 0;
    for (int i = 0; i < FEATURE_COUNT; i++) {
        bool is_named = i && !strcmp(features[i].name, features[i - 1].name) && *names;
        size_t used = strlen(names);
        if (atoi(macros[i]) >= features[i].least && !has(i) && !is_named)
            snprintf(names + used, size - used, "%s%s", used ? ", " : "", features[i].name);
    }
    return *names;
}
