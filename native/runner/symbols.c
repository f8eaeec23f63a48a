#include "symbols.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *own_file(void) {
    static const char *bytes = MAP_FAILED;
    if (bytes == MAP_FAILED) {
        int file = open("/proc/self/exe", O_RDONLY);
        bytes = mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
        close(file);
    }
    return bytes == MAP_FAILED ? NULL : bytes;
}

void xl_name_address(uintptr_t address, char *name, size_t size) {
    const char *file = own_file();
    if (!file)
        return;
    const ElfW(Ehdr) *header = (const void *)file;
    const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
        const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);
        size_t count = table->sh_type == SHT_SYMTAB ? table->sh_size / sizeof *symbols : 0;
        for (size_t i = 0; i < count; i++)
            if (address - symbols[i].st_value < symbols[i].st_size) {
                const char *names = file + sections[table->sh_link].sh_offset;
                snprintf(name, size, "%s", names + symbols[i].st_name);
                return;
            }
    }
}
