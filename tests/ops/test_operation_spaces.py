"""The legal calls of the operations beside the products: their bounds have teeth, and cuts fit."""

from random import Random

import numpy as np
import pytest

from crosslane.audit.judge import admits_a_wrong_answer
from crosslane.ops.call import Arithmetic, shape_of
from crosslane.ops.oracle.expectation import Numbers
from crosslane.ops.registry import OPS, expect
from operation_support import OPERATIONS, cases_of


def drawn_calls(op, count):
    rng = Random(op)
    for info in {case.info: None for case in cases_of(op)}:
        for space in OPS[op].spaces(info):
            for _ in range(count):
                case = space.case(space.draw(rng))
                yield case, case.build(0, None)


def answer_fits(call):
    expected, output = expect(call, Arithmetic()), call.output
    assert OPS[call.op].output_shapes(call) == [(output.rows, output.elements)]
    assert np.prod(shape_of(output)) == output.rows * output.elements
    if isinstance(expected, Numbers):
        return expected.values.size == expected.bounds.size == output.rows * output.elements
    return expected.alternatives[0].size == call.output_bytes


@pytest.mark.parametrize("count", [4, pytest.param(400, marks=pytest.mark.slow)])
@pytest.mark.parametrize("op", OPERATIONS)
def test_the_bound_of_any_drawn_call_has_teeth(op, count):
    for case, call in drawn_calls(op, count):
        expected = expect(call, Arithmetic())
        with np.errstate(all="ignore"):
            assert not (isinstance(expected, Numbers) and admits_a_wrong_answer(expected)), case.id


@pytest.mark.parametrize("count", [2, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("op", OPERATIONS)
def test_a_cut_along_each_axis_leaves_a_call_that_can_be_judged(op, count):
    for case, call in drawn_calls(op, count):
        assert answer_fits(call), case.id
        for name in [axis.name for axis in OPS[op].axes(call, case.info.block)]:
            (axis,) = (one for one in OPS[op].axes(call, case.info.block) if one.name == name)
            kept = np.arange(axis.units)[-max(axis.fewest, axis.units // 2) :]
            call = OPS[op].with_inputs(call, axis.keep(call, kept))
            assert answer_fits(call), (case.id, name)
