// The iq1 and iq2 quantizers first sort their grid by its distance from each of 43,692 points.
// That takes libc's qsort minutes under QEMU, so such pairs are sorted here by counting.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifndef XL_REPRO
enum { FEWEST = 256, MOST = 2048, KEYS = 512, ALWAYS_ASKED = 64 };

typedef struct {
    unsigned key, index;
} pair;

typedef int comparison(const void *, const void *);

void __real_qsort(void *items, size_t count, size_t size, comparison *compare);

// The comparison has the last word, so any other array is still sorted as its caller asks. One that
// has always agreed is then asked only now and then, since that takes as long as all the rest.
static bool agrees(comparison *compare, const pair *sorted, size_t count) {
    static _Thread_local comparison *trusted;
    static _Thread_local size_t times;
    if (compare != trusted)
        times = 0;
    trusted = compare;
    bool is_asked = times++ < ALWAYS_ASKED || times % ALWAYS_ASKED == 0;
    for (size_t i = 1; is_asked && i < count; i++)
        if (compare(sorted + i - 1, sorted + i) > 0) {
            trusted = NULL;
            return false;
        }
    return true;
}

static bool sort_by_counting(void *items, size_t count, comparison *compare) {
    pair given[MOST], sorted[MOST];
    unsigned short starts[KEYS + 1] = {0};
    memcpy(given, items, count * sizeof *given);
    for (size_t i = 0; i < count; i++) {
        if (given[i].key >= KEYS)
            return false;
        starts[given[i].key + 1]++;
    }
    for (size_t key = 1; key < KEYS; key++)
        starts[key] += starts[key - 1];
    for (size_t i = 0; i < count; i++)
        sorted[starts[given[i].key]++] = given[i];
    if (!agrees(compare, sorted, count))
        return false;
    memcpy(items, sorted, count * sizeof *sorted);
    return true;
}

void __wrap_qsort(void *items, size_t count, size_t size, comparison *compare) {
    if (size != sizeof(pair) || count < FEWEST || count > MOST ||
        !sort_by_counting(items, count, compare))
        __real_qsort(items, count, size, compare);
}
#endif
