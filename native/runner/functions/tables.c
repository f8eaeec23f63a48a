#include "tables.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

extern uintptr_t xl_statics_start[], xl_statics_end[];

typedef struct {
    size_t at;
    uintptr_t before, after;
} change;

typedef struct state {
    xl_filler *fill;
    size_t count;
    change *changes;
    struct state *next;
} state;

static state *states, *current;

static state *state_of(xl_filler *fill) {
    state *found = states;
    while (found && found->fill != fill)
        found = found->next;
    return found;
}

void xl_record_state(xl_filler *fill) {
    if (!fill || state_of(fill))
        return;
    xl_enter_state(NULL);
    size_t words = (size_t)(xl_statics_end - xl_statics_start);
    uintptr_t *before = malloc(words * sizeof *before + 1);
    memcpy(before, xl_statics_start, words * sizeof *before);
    fill();
    current = malloc(sizeof *current);
    *current = (state){.fill = fill, .next = states};
    for (size_t at = 0, room = 0; at < words; at++)
        if (before[at] != xl_statics_start[at]) {
            if (current->count == room)
                current->changes =
                    realloc(current->changes, (room = 2 * room + 64) * sizeof(change));
            current->changes[current->count++] = (change){at, before[at], xl_statics_start[at]};
        }
    states = current;
    free(before);
}

void xl_enter_state(xl_filler *fill) {
    state *wanted = state_of(fill);
    if (wanted == current)
        return;
    for (size_t i = 0; current && i < current->count; i++)
        xl_statics_start[current->changes[i].at] = current->changes[i].before;
    current = wanted;
    for (size_t i = 0; current && i < current->count; i++)
        xl_statics_start[current->changes[i].at] = current->changes[i].after;
}

void xl_each_filled_word(void take(uintptr_t word, void *context), void *context) {
    for (const state *one = states; one; one = one->next)
        for (size_t i = 0; i < one->count; i++)
            take(one->changes[i].after, context);
}
