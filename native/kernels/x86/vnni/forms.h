// The forms of panels with VNNI. They have the layouts of AVX2's narrow forms.
//
// vpdpbusd sums unsigned codes times activations in 32 bits, so every type's codes stay bytes. The
// sum of a run starts at minus the codes' bias times its activations, which is a whole lane here.
#pragma once

#include "../forms.h"

enum { BYTE_BIAS = 128 };

// Each is named after the bias of its codes, and for blocks of 256 after its run too.
cl_pack_activations_fn cl_pack_small16_avx512vnni, cl_pack_small128_avx512vnni,
    cl_pack_run16_32_avx512vnni, cl_pack_run16_64_avx512vnni, cl_pack_run32_64_avx512vnni,
    cl_pack_run32_128_avx512vnni;
