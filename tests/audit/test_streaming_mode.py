"""SME's streaming mode and its ZA array, which a function must leave as it found them."""

import pytest

from functions_support import write_files
from support import run_test

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("streaming")]

SME2, PARAMETERS = "arm-sme2", "(float *y, const float *x, size_t n)"
LOOP = """{
    for (size_t i = 0; i < n; i += svcntw()) {
        svbool_t lanes = svwhilelt_b32(i, n);
        svst1(lanes, y + i, svmul_x(lanes, svld1(lanes, x + i), 2.0f));
    }
}"""
VARIANTS = {
    "switches_itself": f"__arm_locally_streaming void NAME {LOOP}",
    "is_called_streaming": "void NAME __arm_streaming "
    + LOOP.replace("{", '{ __asm__ volatile("smstart za\\n smstop za");', 1),
    "leaves_za_on": 'void NAME { switches_itself(y, x, n); __asm__ volatile("smstart za"); }',
    "keeps_streaming": 'void NAME { switches_itself(y, x, n); __asm__ volatile("smstart sm"); }',
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streaming")
    texts = [text.replace("NAME", name + PARAMETERS) for name, text in VARIANTS.items()]
    header = [text.partition("{")[0].removeprefix("__arm_locally_streaming") for text in texts]
    listed = ", ".join(f"{{symbol: {name}, needs: [sme2]}}" for name in VARIANTS)
    files = {
        "twice.h": ";\n".join([f"#include <stddef.h>\nvoid twice{PARAMETERS}", *header, ""]),
        "twice.c": f'#include "twice.h"\nvoid twice{PARAMETERS} {{ while (n--) y[n] = 2 * x[n]; }}',
        "sme.c": "\n".join(['#include "twice.h"', "#include <arm_sme.h>", *texts]),
        "functions.yaml": f"""\
version: 1
headers: [twice.h]
sources: [twice.c, {{path: sme.c, needs: [sme2]}}]
functions:
  twice:
    reference: twice
    variants: [{listed}]
    arguments: ["out f32 y[n]", "in f32 x[n] -1..1", "size n 0..100"]
""",
    }
    _, results = run_test(folder / "out", SME2, "--functions", write_files(folder, files), expect=1)
    return lambda name: [one for one in results["targets"][SME2]["cases"] if one["type"] == name]


@pytest.mark.parametrize("name", ["switches_itself", "is_called_streaming"])
def test_either_side_may_switch_the_mode(cases, name):
    assert {one["verdict"] for one in cases(name)} == {"exact"}


@pytest.mark.parametrize(
    ("name", "part"), [("leaves_za_on", "the state of ZA"), ("keeps_streaming", "streaming mode")]
)
def test_a_mode_that_is_left_on_is_found(cases, name, part):
    details = {one.get("failure", {}).get("detail", "") for one in cases(name)}
    assert details and all(one.startswith(name) and part in one for one in details)
