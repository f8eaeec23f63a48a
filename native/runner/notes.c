#include "notes.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MARK " notes\n"
enum { DIGITS = 16, END_BYTES = DIGITS + sizeof MARK - 1 };

static const char *read_notes(void) {
    char end[END_BYTES + 1] = "";
    int file = open("/proc/self/exe", O_RDONLY);
    off_t last = lseek(file, -END_BYTES, SEEK_END);
    if (last < 0 || read(file, end, END_BYTES) != END_BYTES)
        err(1, "the runner cannot read its own file");
    size_t size = strcmp(end + DIGITS, MARK) ? 0 : strtoul(end, NULL, 16);
    char *notes = calloc(1, size + 1);
    if (!notes || pread(file, notes, size, last - (off_t)size) != (ssize_t)size)
        err(1, "the runner cannot read its notes");
    close(file);
    return notes;
}

const char *xl_next_note(const char *kind, const char *previous) {
    static const char *notes;
    if (!notes)
        notes = read_notes();
    size_t length = strlen(kind);
    for (const char *line = previous ? previous : notes; (line = strchr(line, '\n'));)
        if (!strncmp(++line, kind, length) && line[length] == ' ')
            return line + length + 1;
    return NULL;
}
