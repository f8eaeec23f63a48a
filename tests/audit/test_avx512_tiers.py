"""The library's AVX-512 tiers. QEMU has no AVX-512, so their source is run in halves."""

import json
import re

import pytest

from crosslane.results.findings import find_findings
from support import ROOT, copy_library, edit, run_test

TIERS = "avx512", "avx512vnni"
PRODUCTS = "-k", "mul_mat"


def library_in_halves(folder, tier):
    """A copy whose avx2 tier has the kernels of `tier`."""
    kernels = copy_library(folder) / "kernels"
    stand_ins = (ROOT / "tests/data/avx512_in_halves.h").read_text()
    for path in kernels.glob("x86/**/*.[ch]"):
        text = re.sub(r'__asm__( volatile)?\("" : "\+v"\(value\)\)', "(void)0", path.read_text())
        path.write_text(text.replace("_mm512_", "halves_"))
    edit(kernels / "x86/vectors.h", "#include <immintrin.h>", stand_ins)
    edit(kernels / "x86/vectors.h", '_Pragma("GCC unroll 16")', "")  # or it compiles for minutes

    recipe = json.loads((kernels / "tiers.json").read_text())
    for name in TIERS:
        flags = recipe["tiers"]["avx2"]["flags"]
        recipe["tiers"][f"{name}_in_halves"] = recipe["tiers"].pop(name) | {"flags": flags}
    (kernels / "tiers.json").write_text(json.dumps(recipe))

    calls = "".join(f"cl_install_{name}(kernels);" for name in TIERS[: TIERS.index(tier) + 1])
    edit(kernels / "x86/install.c", "\n}", f"{calls}}}", after="void cl_install_avx2(")
    return kernels.parent


def digests(results):
    return {case["id"]: case["digest"] for case in results["targets"]["x86-avx2"]["cases"]}


@pytest.mark.parametrize("tier", [pytest.param(TIERS[0], marks=pytest.mark.slow), TIERS[1]])
def test_every_product_has_the_bits_of_avx2(tmp_path, tier):
    library = library_in_halves(tmp_path, tier)
    _, wide = run_test(tmp_path / "wide", "x86-avx2", *PRODUCTS, "--kernels", library, expect=0)
    _, narrow = run_test(tmp_path / "narrow", "x86-avx2", *PRODUCTS, expect=0)
    assert len(digests(wide)) > 500 and digests(wide) == digests(narrow)


@pytest.mark.parametrize(
    ("tier", "file", "right", "wrong", "kernel"),
    [
        ("avx512", "avx512/two_panels.h", "rows + PANEL_ROWS * stride", "rows", "mul_mat/q6_K"),
        ("avx512", "avx512/f16_panels.c", "x += WIDTH", "x += 0", "mul_mat/f16"),
        ("avx512vnni", "vnni/panels.c", "if (b < blocks)", "if (0)", "mul_mat/q4_0"),
        ("avx512vnni", "vnni/panels.c", "i < 4; i++", "i < 3; i++", "mul_mat/q4_K"),
    ],
)
def test_a_planted_fault_is_caught(tmp_path, tier, file, right, wrong, kernel):
    library = library_in_halves(tmp_path, tier)
    edit(library / "kernels/x86" / file, right, wrong)
    chosen = "-k", kernel.replace("/", "-")
    _, results = run_test(tmp_path / "out", "x86-avx2", *chosen, "--kernels", library, expect=1)
    assert {finding.kernel for finding in find_findings(results)} == {kernel}
