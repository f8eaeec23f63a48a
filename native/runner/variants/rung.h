// What the CPU of a rung has. Its words are as in the matrix file, each between spaces.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// From now on, a subject that asks is told of that CPU.
void xl_pretend(const char *words);

// Given the values of the features' macros, names those that the CPU lacks. False if it lacks none.
bool xl_name_lacks(const char *const *macros, char *names, size_t size);
