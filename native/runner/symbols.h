// The runner's own symbol table.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Writes the name of the function or variable at this address. Leaves `name` alone if it has none.
void xl_name_address(uintptr_t address, char *name, size_t size);
