// What the ABI leaves open in a kernel's arguments, and what it demands of its result.
#pragma once

#include "kernel.h"

// A signature has a letter for the result, and then one for each argument: b, h and i for signed
// integers of 1, 2 and 4 bytes, capitals for unsigned ones, q for 8 bytes, p for a pointer, e, f
// and d for floats, and v for no result. It holds for this kernel until the call ends.
void xl_expect_signature(const void *kernel, const char *signature);

// Fills the bits and the registers that carry no argument.
void xl_spoil_arguments(xl_kernel_record *record);

// What is wrong with the result's register or with the caller's stack, or NULL.
const char *xl_result_problem(const xl_kernel_record *record);
