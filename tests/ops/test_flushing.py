"""Where vectors flush subnormals, only the terms and results that touch one may be lost."""

import numpy as np
import pytest

from crosslane.audit.judge import judge
from crosslane.formats.blocks import pack_q8
from crosslane.ops.call import Arithmetic, Call, Ending, Output, Reply, Tensor

BIG, SUBNORMAL = 2.0**100, 2.0**-130


def verdict(call, answer, flushes=True):
    output = np.asarray(answer, "<f4").tobytes()
    return judge(call, Reply(Ending.DONE, output, Arithmetic(flushes=flushes))).verdict


def dot(weights, activations):
    return Call("vec_dot", weights.type, (weights, activations), Output.of("f32", 1, 1))


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        (11, "exact"),
        (8, "within"),
        (10, "within"),
        (3, "mismatch"),
        (7, "mismatch"),
        (12, "mismatch"),
    ],
)
def test_a_term_with_a_subnormal_factor_may_be_lost_and_no_other(units, expected):
    unit = BIG * SUBNORMAL
    weights = Tensor.floats("weights", [[SUBNORMAL, 2 * SUBNORMAL, 8 * unit]])
    call = dot(weights, Tensor.floats("activations", [[BIG, BIG, 1]]))
    assert verdict(call, [units * unit]) == expected
    assert verdict(call, [units * unit], flushes=False) == ("exact" if units == 11 else "mismatch")


def test_a_block_may_be_lost_if_its_scale_is_subnormal():
    blocks = np.full((2, 17), 0x11, np.uint8)  # each weight is its block's scale
    blocks[:, 0] = 1, 2  # 2^-127 and 2^-126
    activations = pack_q8("q8_0", np.full((1, 2), 1024.0), np.ones((1, 2, 32)))
    call = dot(
        Tensor.of("weights", "mxfp4", blocks.reshape(1, -1)),
        Tensor.of("activations", "q8_0", activations),
    )
    first = 32 * 1024 * 2.0**-127
    verdicts = [verdict(call, [blocks * first]) for blocks in (3, 2, 1)]
    assert verdicts == ["exact", "within", "mismatch"]


def test_a_subnormal_result_may_be_zero_but_zeros_prove_nothing():
    def scaled(*values):
        source = Tensor.floats("source", [values])
        return Call("scale", "f32", (source,), Output.of("f32", 1, len(values)), (2.0**-30, 0))

    assert verdict(scaled(2.0**-100, 1), [0, 2.0**-30]) == "within"
    assert verdict(scaled(2.0**-100, 1), [0, 2.0**-30], flushes=False) == "mismatch"
    assert verdict(scaled(2.0**-95, 1), [0, 2.0**-30]) == "mismatch"
    assert verdict(scaled(2.0**-100, 2.0**-101), [0, 0]) == "unsupported"
