#include "probes.h"

#include <err.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_COPIES = 1 << 16, FLIPS = 0x55, LASTING = 2 };

static unsigned char early_hits[XL_MAX_PROBES], is_spoiled[XL_MAX_PROBES];
static uint64_t lasting[XL_MAX_PROBES / sizeof(uint64_t)];
static bool has_lasting;
unsigned char *xl_hits = early_hits;

// A header's table has a copy in each unit.
static struct copy {
    unsigned number;
    uint8_t *data;
    size_t size;
} copies[MAX_COPIES];
static size_t copy_count;

void xl_share_hits(void) {
    xl_hits = mmap(NULL, XL_MAX_PROBES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (xl_hits == MAP_FAILED)
        err(1, "mmap");
    memcpy(xl_hits, early_hits, XL_MAX_PROBES);
}

void xl_note_lasting_hits(void) {
    for (size_t i = 0; i < sizeof lasting / sizeof *lasting; i++) {
        uint64_t hits;
        memcpy(&hits, xl_hits + i * sizeof hits, sizeof hits);
        lasting[i] |= hits * LASTING;
    }
    has_lasting = true;
}

void xl_take_hits(xl_call *call) {
    xl_buffer *output = &call->output->buffer;
    size_t count = output->size < XL_MAX_PROBES ? output->size : XL_MAX_PROBES;
    memcpy(output->data, xl_hits, count);
    memset(xl_hits, 0, count);
    if (!has_lasting)
        return;
    for (size_t i = 0; i < count; i++)
        output->data[i] |= ((const uint8_t *)lasting)[i];
    memset(lasting, 0, sizeof lasting);
    has_lasting = false;
}

void *xl_opaque(const volatile void *data) {
    return (void *)data;
}

static void flip(struct copy one) {
    uintptr_t start = (uintptr_t)one.data & -xl_page_size();
    // Constants may share their page with code.
    mprotect((void *)start, (uintptr_t)one.data + one.size - start,
             PROT_READ | PROT_WRITE | PROT_EXEC);
    for (size_t i = 0; i < one.size; i++)
        one.data[i] ^= FLIPS;
}

void xl_entry(unsigned number, const volatile void *data, size_t size, int is_local) {
    struct copy one = {number % XL_MAX_PROBES, (uint8_t *)data, size};
    for (size_t i = 0; i < copy_count && !is_local; i++)
        if (copies[i].data == one.data)
            return;
    if (!is_local && copy_count < MAX_COPIES)
        copies[copy_count++] = one;
    if (is_spoiled[one.number])
        flip(one);
}

void xl_spoil_entries(xl_call *call) {
    const xl_buffer *wanted = &call->inputs[0]->buffer;
    size_t count = wanted->size < XL_MAX_PROBES ? wanted->size : XL_MAX_PROBES;
    for (size_t i = 0; i < copy_count; i++)
        if (copies[i].number < count &&
            wanted->data[copies[i].number] != is_spoiled[copies[i].number])
            flip(copies[i]);
    memcpy(is_spoiled, wanted->data, count);
}
