"""The bounds of attention and of the recurrences reject small faults, and cuts stay legal."""

from dataclasses import replace

import numpy as np
import pytest

from crosslane.audit.judge import judge
from crosslane.ops.arrays import array_of, tensor_of
from crosslane.ops.call import Arithmetic, Ending, Reply, inputs_by_name, shape_of
from crosslane.ops.oracle.attention import probe_accumulators
from crosslane.ops.oracle.expectation import ROUNDOFF, Undefined, each_of
from crosslane.ops.oracle.inexact import Inexact, polynomial
from crosslane.ops.registry import OPS, expect
from crosslane.support.vocabulary import PASSES
from sequence_support import OPERATIONS, RECURRENT, cases_of

HALVES = Arithmetic("f16")


def verdict(call, outputs, arithmetic=HALVES):
    content = b"".join(one.astype("<f4").tobytes() for one in outputs)
    return judge(call, Reply(Ending.DONE, content, arithmetic)).verdict


def answers(call, arithmetic=HALVES):
    return [one.values for one in each_of(expect(call, arithmetic))]


def attention_call(*words):
    cases = cases_of("flash_attn_ext", "f16")
    return next(case for case in cases if all(word in case.id for word in words)).build(0, None)


@pytest.mark.parametrize("op", RECURRENT)
def test_an_output_or_a_state_that_is_a_thousandth_too_large_fails(op):
    for case in cases_of(op):
        call = case.build(0, None)
        right = answers(call)
        assert verdict(call, right) in PASSES, case.id
        for index in range(len(right)):
            spoiled = [one * (1 + 1e-3 * (at == index)) for at, one in enumerate(right)]
            assert verdict(call, spoiled) == "mismatch", case.id


@pytest.mark.parametrize("kind", ["f16", "q4_1"])
def test_attention_that_is_one_percent_off_fails(kind):
    for case in cases_of("flash_attn_ext", kind):
        call, arithmetic = case.build(0, None), Arithmetic(case.info.activation)
        (right,) = answers(call, arithmetic)
        assert verdict(call, [right], arithmetic) in PASSES, case.id
        assert verdict(call, [right * 1.01], arithmetic) == "mismatch", case.id


@pytest.mark.parametrize("lost", [0, 2047, 2048, 8191])
def test_one_lost_key_shows_in_the_longest_context(lost):
    call = attention_call("m=8192")
    mask = array_of(call.inputs[3])
    mask[..., lost] = -np.inf
    without = replace(call, inputs=(*call.inputs[:3], tensor_of("mask", "f16", mask)))
    assert verdict(call, answers(without)) == "mismatch"


def summed_in_halves(call):
    """One query at a time, with a running maximum."""
    q, k, v = (array_of(one)[0, 0] for one in call.inputs[:3])
    top, total, values = -np.inf, 0, np.zeros(v.shape[1], np.float16)
    for score, row in zip(call.parameters[0] * k @ q[0], v.astype(np.float16), strict=True):
        shrink, top = np.exp(min(top - score, 0)), max(top, score)
        values = values * np.float16(shrink) + row * np.float16(np.exp(score - top))
        total = total * shrink + np.exp(score - top)
    return values.astype(np.float64) / total


def test_a_sum_in_halves_passes_only_where_the_probe_found_one():
    call = attention_call("fast-path")
    narrow, output = Arithmetic("f16", "f16"), summed_in_halves(call)
    assert verdict(call, [output]) == "mismatch"
    assert verdict(call, [output], narrow) == "within"
    assert verdict(call, [output * 1.05], narrow) == "mismatch"


@pytest.mark.parametrize(
    ("answer", "found"),
    [
        ([2**15], ("f32", "")),
        ([np.inf], ("f16", "")),
        ([np.nan], ("f16", "f16")),
        ([np.inf, 0], ("f32", "")),
        ([], ("f32", "")),
    ],
)
def test_only_an_overflow_earns_the_wider_bound(answer, found):
    def run(probe):
        assert (answers(probe)[0] == 2**15).all()
        return np.array(answer, "<f4").tobytes()

    probed = probe_accumulators(attention_call("m=256", "model"), HALVES, run)
    assert (probed.accumulator, probed.score_accumulator) == found


def test_a_query_that_sees_nothing_has_no_answer_without_a_sink():
    call = attention_call("model", "sinks=1")
    given = inputs_by_name(call)
    given["mask"] = tensor_of("mask", "f16", array_of(given["mask"]) - np.inf)
    blind = tuple(given.values())
    assert not answers(replace(call, inputs=blind))[0].any()
    assert isinstance(expect(replace(call, inputs=blind[:-1]), HALVES), Undefined)


def test_the_error_of_a_polynomial_covers_its_worst_inputs():
    rng = np.random.default_rng(0)
    a, b, c = rng.standard_normal((3, 1000))
    spread = np.full(1000, 1e-3)
    found = polynomial(lambda a, b, c: a * b + c, 2, Inexact(a, spread), Inexact(b, spread), c)
    corners = [(a + da) * (b + db) + c for da in (-spread, spread) for db in (-spread, spread)]
    worst = np.abs(np.array(corners) - found.values).max(axis=0)
    assert (worst <= found.errors).all()
    assert (found.errors <= worst + 3 * ROUNDOFF * (np.abs(a * b) + np.abs(c))).all()


@pytest.mark.parametrize("op", OPERATIONS)
def test_each_axis_cuts_a_call_to_one_that_the_oracle_answers(op):
    for case in cases_of(op)[::2]:
        call = case.build(0, None)
        for name in [axis.name for axis in OPS[op].axes(call, 1)]:
            axis = next(axis for axis in OPS[op].axes(call, 1) if axis.name == name)
            kept = np.arange(axis.units)[-max(axis.fewest, min(axis.units - 1, 2)) :]
            call = OPS[op].with_inputs(call, axis.keep(call, kept))
        expected = expect(call, Arithmetic("f32"))
        assert shape_of(call.inputs[0])[0] <= 40, case.id
        if not isinstance(expected, Undefined):
            shapes = [one.values.shape for one in each_of(expected)]
            assert shapes == [(one.rows, one.elements) for one in call.outputs], case.id
