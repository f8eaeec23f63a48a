// ggml's threads spin at a barrier, and that is where one passes its turn on: see turns.h. The
// build includes this in ggml-cpu.c.
#pragma once

void xl_let_others_run(void);

#define ggml_thread_cpu_relax(parameters) XL_RELAX_##parameters
#define XL_RELAX_void ggml_thread_cpu_relax(void)
#define XL_RELAX_ ggml_thread_cpu_relax(), xl_let_others_run()
