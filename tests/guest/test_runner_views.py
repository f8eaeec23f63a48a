"""Four dimensions, strides, several outputs and unknown operations, through real runners."""

import shutil
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from crosslane.audit.trial import CaseTrial
from crosslane.guest.session import Guest
from crosslane.guest.sites import Emulator
from crosslane.ops.call import Call, Output, Tensor, View
from crosslane.subjects.build import build_runner
from crosslane.subjects.kinds.ggml import Ggml
from crosslane.support.errors import GuestError
from replay_support import manifest_of, shapes_of
from support import ROOT, crosslane, edit, run_test

pytestmark = pytest.mark.xdist_group("views")

PLANES = 3, 2
HALVES = """
static float *at(const xl_tensor *tensor, size_t element) {
    uint8_t *address = tensor->buffer.data;
    for (int i = 0; i < XL_DIMENSIONS; element /= tensor->spec.shape[i++])
        address += element % tensor->spec.shape[i] * (tensor->spec.strides[i] ?: sizeof(float));
    return (float *)address;
}

static void halves(xl_call *call) {
    const xl_tensor *x = call->inputs[0], *state = call->outputs[1];
    size_t last = xl_wire_bytes(&x->spec) / sizeof(float) - 1;
    for (size_t i = 0; i <= last; i++) {
        *at(call->output, i) = -*at(x, i);
        if (i < last || !xl_path_is(call, "unwritten"))
            *at(state, i) = *at(x, i) * (float)call->request.parameters[31];
    }
    if (xl_path_is(call, "wrong"))
        *at(state, last) += 1;
    if (xl_path_is(call, "bits") && !(call->request.options & XL_PORTABLE))
        *(uint32_t *)at(state, last) ^= 1;
    if (xl_path_is(call, "gap") && state->spec.strides[2] > 2 * state->spec.strides[3])
        *(float *)(state->buffer.data + state->spec.strides[2] - sizeof(float)) = 0;
    if (xl_path_is(call, "past"))
        at(state, last)[1] = 0;
}
"""


@pytest.fixture(scope="module")
def ggml(engine, matrix, llama_cpp):
    target = matrix.targets["x86-avx2"]
    runner = build_runner(engine, Ggml.load(llama_cpp), target, matrix.compiler("gcc"))
    with Guest(Emulator(engine).launch(runner.path, target)) as guest:
        yield guest


def floats(name, rows, view, gap=0):
    values = np.random.default_rng(list(name.encode())).normal(size=(rows, 11))
    return replace(Tensor.floats(name, values, gap), view=view)


@pytest.mark.parametrize("guard", ["end", "start"])
def test_ggml_adds_permuted_views_with_gaps(ggml, guard):
    orders = [(0, *rest) for rest in permutations((1, 2, 3))]
    for first, second, result in zip(orders, orders[::-1], orders[2:] + orders[:2], strict=True):
        x = floats("x", 24, View(PLANES, first, plane_gaps=(4, 0)), gap=12)
        y = floats("y", 24, View(PLANES, second, plane_gaps=(0, 20)))
        output = replace(Output.of("f32", 24, 11, 8), view=View(PLANES, result, 0, (16, 4)))
        call = Call("add", "f32", (x, y), output, threads=2, guard=guard)
        assert CaseTrial(call).run(ggml)[1].verdict == "exact"


def test_ggml_copies_from_every_order_of_dimensions(ggml):
    output = replace(Output.of("f32", 24, 11), view=View(PLANES))
    for order in permutations(range(4)):
        source = floats("source", 24, View(PLANES, order, 4, (8, 12)))
        assert ggml.call(Call("cpy", "f32", (source,), output)).output == source.data.tobytes()


def test_ggml_sees_the_dimensions_that_it_broadcasts_along(ggml):
    x, y = floats("x", 24, View(PLANES, (0, 2, 1, 3))), floats("y", 8, View((1, 2)))
    reply = ggml.call(Call("add", "f32", (x, y), replace(Output.of("f32", 24, 11), view=x.view)))
    sums = x.values().reshape(2, 3, 4, 11) + y.values().reshape(2, 1, 4, 11)
    assert reply.output == sums.tobytes()


def test_what_the_adapter_does_not_know_is_an_error(ggml):
    x, output = floats("x", 6, View()), Output.of("f32", 6, 11)
    with pytest.raises(GuestError, match="cannot perform repack: its adapter has no such"):
        ggml.call(Call("repack", "f32", (x,), output))
    with pytest.raises(GuestError, match="cannot perform quantize: its adapter takes only matri"):
        ggml.call(Call("quantize", "f32", (replace(x, view=View(PLANES)),), output))
    assert CaseTrial(Call("silu", "f32", (x,), output)).run(ggml)[1].verdict == "within"


@pytest.mark.parametrize(
    ("view", "words"),
    [
        (View(PLANES, plane_gaps=(-4, 0)), "overlaps itself"),
        (View(PLANES, plane_gaps=(0, 2**32 - 2**10)), "too large"),
    ],
)
def test_an_impossible_output_is_refused(ggml, view, words):
    output = replace(Output.of("f32", 6, 11), view=view)
    with pytest.raises(GuestError, match=words):
        ggml.call(Call("silu", "f32", (floats("x", 6, View(PLANES)),), output))
    ggml._restart()


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    """A run of a crosslane that has one more file in Python, and one more row and function in C."""
    top = tmp_path_factory.mktemp("halves")
    for name in "ci", "native", "containers":
        shutil.copytree(ROOT / name, top / name)
    shutil.copy(ROOT / "matrix.yaml", top)
    shutil.copy(ROOT / "tests/data/planted_halves.py", top / "ci/crosslane/ops/operations")
    table, row = "const xl_operation xl_operations[] = {", '{"halves", halves, XL_VIEWS, is_f32},'
    edit(top / "native/runner/library/adapter.c", table, HALVES + table + row)
    options = {"expect": 1, "cwd": top, "PYTHONPATH": top / "ci"}
    _, results = run_test(top / "out", "x86-avx2", "-k", "halves", **options)
    cases = {case["shape"]["path"]: case for case in results["targets"]["x86-avx2"]["cases"]}
    return top / "out", cases, options


@pytest.mark.parametrize(
    ("path", "symptom", "detail"),
    [
        ("wrong", "wrong-value", "in the state: 1 of 120 values are wrong"),
        ("unwritten", "unwritten-output", "in the state: 1 of 120 values are wrong"),
        ("gap", "out-of-bounds-write", "writes between the rows of the state"),
        ("past", "out-of-bounds-write", "writes past the state"),
        ("bits", "bits-differ", "in the state: inside the bound, but not the bits"),
    ],
)
def test_a_fault_in_the_second_output_is_found(halves, path, symptom, detail):
    failure = halves[1][path]["failure"]
    assert failure["symptom"] == symptom
    assert failure["detail"].startswith(detail)
    assert [wrong["index"] for wrong in failure.get("wrong", [])] in ([], [119])


def test_a_call_passes_only_if_each_output_was_judged(halves):
    sound, toothless, wrong = (halves[1][path] for path in ("sound", "toothless", "wrong"))
    assert sound["verdict"] == "exact" and sound["digest"] == sound["portable_digest"]
    assert wrong["digest"] != sound["digest"]
    assert toothless["verdict"] == "unsupported"
    assert toothless["reason"].startswith("in the state: the bound is so wide")


def test_its_bundles_are_shrunk_and_replay(halves):
    out, cases, options = halves
    bundle = out / cases["wrong"]["failure"]["bundle"]
    assert shapes_of(bundle) == [(1, 1)]
    assert manifest_of(bundle)["call"]["more_outputs"][0]["view"]["planes"] == [1, 1]
    shown = crosslane("repro", out, "--engine", "rootfs", **options).stdout
    assert shown.count(", as recorded") == len(list(out.glob("failures/*"))) == 3
    assert "source f32 1 x 1" in shown
