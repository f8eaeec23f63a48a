"""Scratch copies of the library in which a slot is given to a kernel of the test's own."""

from support import copy_library

FOLDERS = {"avx2": "x86", "i8mm": "arm/i8mm", "rvv": "riscv"}


def library_with(folder, tier, statements, code=""):
    """The statements run once the tier has installed its own kernels."""
    library = copy_library(folder)
    path = library / "kernels" / FOLDERS[tier] / "install.c"
    installer = f"void cl_install_{tier}("
    tuned = path.read_text().replace(installer, "static void install_tuned(")
    path.write_text(
        f'{tuned}\n#include "generic/generic.h"\n{code}\n'
        f"{installer}cl_kernels *kernels) {{\ninstall_tuned(kernels);\n{statements}\n}}\n"
    )
    return library


def f16_dot(folder, *, groups, vector_path=True, mistake=""):
    """An AVX2 dot product. With four groups of accumulators it adds in the library's order."""
    code = f"""
#include <immintrin.h>
float planted_dot(const void *weights, const void *activations, int64_t n) {{
    const cl_half *w = weights;
    const float *x = activations;
    float lanes[32] = {{0}};
    int64_t i = 0;
#if {int(vector_path)}
    __m256 sums[{groups}] = {{0}};
    for (; i + 8 * {groups} <= n; i += 8 * {groups})
#pragma GCC unroll 4
        for (int g = 0; g < {groups}; g++) {{
            const __m256 wide = _mm256_cvtph_ps(_mm_loadu_si128((const void *)(w + i + 8 * g)));
            sums[g] = _mm256_fmadd_ps(wide, _mm256_loadu_ps(x + i + 8 * g), sums[g]);
        }}
#pragma GCC unroll 4
    for (int g = 0; g < {groups}; g++)
        _mm256_storeu_ps(lanes + 8 * g, sums[g]);
#endif
    {mistake}
    for (; i < n; i++)
        lanes[i % 32] = __builtin_fmaf(_cvtsh_ss(w[i]), x[i], lanes[i % 32]);
    return cl_fold(lanes, 32);
}}
"""
    return library_with(folder, "avx2", "CL_INSTALL(kernels->dot[CL_F16], planted_dot);", code)
