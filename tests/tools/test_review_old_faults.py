"""Which failures a review lays at the door of the base, and not of the change."""

import numpy as np
import pytest

from crosslane.audit.graph_trial import REFUSED_STRIDES
from crosslane.audit.judge import was_as_wrong
from crosslane.change.against import mark_declined_calls, mark_old_strides
from crosslane.ops.call import Ending, Reply
from crosslane.ops.description import OfferedType
from crosslane.ops.products import product_case
from crosslane.results.baseline import mark_old_overruns


@pytest.mark.parametrize(
    ("in_base", "buffer", "verdict"),
    [(False, "factors", "known"), (True, "factors", "crash"), (False, "positions", "crash")],
)
def test_a_newly_offered_call_may_meet_an_old_overrun(in_base, buffer, verdict):
    def overrun(name, verdict, buffer):
        failure = {"symptom": "out-of-bounds-read", "detail": f"reads past the {buffer}"}
        case = {"id": name, "op": "rope", "type": "f32", "shape": {"family": "drawn"}}
        return case | {"verdict": verdict, "failure": failure}

    cases = overrun("old", "known", "factors"), overrun("new", "crash", buffer)
    mark_old_overruns(cases, {"old", "new"} if in_base else {"old"})
    assert cases[1]["verdict"] == verdict


@pytest.mark.parametrize(
    ("type_", "family", "in_base", "verdict"),
    [
        ("f16", "graph", {"old", "sound"}, "known"),
        ("f16", "graph", {"old"}, "crash"),
        ("f16", "drawn", {"old", "sound"}, "crash"),
        ("q8_0", "graph", {"old", "sound"}, "crash"),
    ],
)
def test_a_new_graph_may_meet_the_old_overrun_of_another_float(type_, family, in_base, verdict):
    sound = {"id": "sound", "op": "rope", "type": type_, "shape": {"family": family}}
    failure = {"symptom": "out-of-bounds-read", "detail": "reads past the input 3"}
    old = sound | {"id": "old", "type": "f32", "verdict": "known", "failure": failure}
    new = sound | {"id": "new", "verdict": "crash", "failure": failure}
    mark_old_overruns([old, sound, new], in_base)
    assert new["verdict"] == verdict


@pytest.mark.parametrize(
    ("family", "in_base", "message", "verdict"),
    [
        ("drawn", set(), "dst->type = f32 not supported with src0->type = f16", "unsupported"),
        ("drawn", {"call"}, "type f16 not supported", "crash"),
        ("graph", set(), "type f16 not supported", "crash"),
        ("drawn", set(), "fatal error", "crash"),
    ],
)
def test_a_change_may_decline_only_a_call_that_nothing_has_promised(
    family, in_base, message, verdict
):
    failure = {"symptom": "abort", "detail": f"SIGABRT: ops.cpp:1: {message}"}
    case = {"id": "call", "shape": {"family": family}, "verdict": "crash", "failure": failure}
    mark_declined_calls([case], in_base)
    assert (case["verdict"], "failure" in case) == (verdict, verdict == "crash")


PASSED, DECLINED = {"verdict": "exact"}, {"verdict": "unsupported"}
REFUSED = DECLINED | {"reason": REFUSED_STRIDES}
ABORTED = {"verdict": "crash", "failure": {"symptom": "abort"}}
UNWRITTEN = {"verdict": "mismatch", "failure": {"symptom": "unwritten-output"}}


@pytest.mark.parametrize(
    ("plain", "with_strides", "dimension", "verdict"),
    [
        pytest.param(UNWRITTEN, UNWRITTEN, 1, "known", id="mended"),
        pytest.param(ABORTED, REFUSED, 1, "known", id="it always aborted"),
        pytest.param(DECLINED, DECLINED, 1, "known", id="newly supported"),
        pytest.param(None, None, 1, "known", id="newly offered"),
        pytest.param(None, None, 2, "mismatch", id="another stride"),
        pytest.param(PASSED, PASSED, 1, "mismatch", id="it was right"),
        pytest.param(PASSED, REFUSED, 1, "mismatch", id="it was refused"),
        pytest.param(UNWRITTEN, REFUSED, 1, "mismatch", id="mended, and it was refused"),
    ],
)
def test_a_graph_that_now_works_may_meet_an_ignored_stride(plain, with_strides, dimension, verdict):
    def strided(graph, dimension, record):
        shape = {"graph": graph, "strides": "gapped", "input": 1, "dimension": dimension}
        return {"id": graph, "op": "im2col", "shape": shape, **record}

    old, new = (
        strided("old", 1, UNWRITTEN | {"verdict": "known"}),
        strided("new", dimension, UNWRITTEN),
    )
    in_base = []
    if plain:
        in_base = [
            {"id": "plain", "shape": {"graph": "new"}, **plain},
            strided("new", dimension, with_strides),
        ]
    mark_old_strides([old, new], in_base)
    assert new["verdict"] == verdict


@pytest.mark.parametrize(
    ("old_error", "new_error", "is_old"),
    [(100, 100, True), (100, 50, True), (100, 200, False), (0, 100, False), (np.inf, 100, False)],
)
def test_an_old_error_excuses_one_of_its_size_and_an_overflow_none(old_error, new_error, is_old):
    floats = OfferedType("f32", 1, 4, "f32", frozenset({"vec_dot"}))
    call = product_case("vec_dot", floats, "random", 32).build(0, None)
    x, y = (tensor.values()[0].astype(np.float64) for tensor in call.inputs)
    before, now = (
        Reply(Ending.DONE, np.float32(x @ y + error).tobytes()) for error in (old_error, new_error)
    )
    assert was_as_wrong(call, before, now) == is_old
