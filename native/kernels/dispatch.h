// The kernels of the tier in use.
#pragma once

#include <stdatomic.h>

#include "kernels.h"

extern _Atomic(const cl_kernels *) cl_installed_kernels;

const cl_kernels *cl_install_on_first_use(void);

static inline const cl_kernels *cl_active_kernels(void) {
    const cl_kernels *kernels = atomic_load_explicit(&cl_installed_kernels, memory_order_acquire);
    return kernels ? kernels : cl_install_on_first_use();
}
