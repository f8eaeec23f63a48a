"""The rules for ik_llama.cpp pass what they say they allow, and nothing coarser."""

from dataclasses import replace

import numpy as np
import pytest

from crosslane.audit.judge import judge
from crosslane.formats.blocks import FORMATS
from crosslane.formats.iqk import DECODERS
from crosslane.ops.call import Arithmetic, Ending, Reply
from crosslane.ops.description import OfferedType
from crosslane.ops.oracle.iqk_products import ROUNDINGS, rounded
from crosslane.ops.registry import OPS
from crosslane.support.vocabulary import PASSES


def calls(name, word, op="mul_mat"):
    row = FORMATS[name]
    info = OfferedType(name, row.block, row.size, "q8_K", frozenset({"iqk"}), row.header)
    return [case.build(0, None) for case in OPS[op].cases(info) if word in case.id]


def passes(call, weights, activations=None):
    if activations is None:
        activations, _ = rounded("q8_K", call.inputs[1].values())
    output = (activations @ weights.T).astype("<f4").tobytes()
    return judge(call, Reply(Ending.DONE, output, Arithmetic("q8_K"))).verdict in PASSES


def in_steps(weights, steps):
    blocks = weights.reshape(len(weights), -1, 256)
    step = np.abs(blocks).max(axis=-1, keepdims=True) / steps
    return (np.rint(blocks / step) * step.astype(np.float16)).reshape(weights.shape)


@pytest.mark.parametrize("name", DECODERS)
def test_one_lost_weight_or_unrounded_activations_fail(name):
    call = calls(name, "n=3,data=uniform")[0]
    weights = call.inputs[0].values().astype(np.float64)
    assert passes(call, weights)
    assert not passes(call, weights, call.inputs[1].values())
    weights[-1, np.abs(weights[-1]).argmax()] = 0
    assert not passes(call, weights)


@pytest.mark.parametrize("name", DECODERS)
def test_a_cut_keeps_the_values_of_its_rows_and_blocks(name):
    call = calls(name, "many-rows")[0]
    call = replace(call, inputs=(calls(name, "long")[0].inputs[0], call.inputs[1]))
    whole = call.inputs[0].values()
    axis = replace(next(a for a in OPS[call.op].axes(call, 256) if a.name == "blocks"), inputs=(0,))
    assert (axis.keep(call, np.array([2, 3]))[0].values() == whole[:, 512:1024]).all()


def test_only_a_batch_may_requantize_and_only_to_8_bits():
    (call,) = calls("iq4_ks", "data=one-hot")
    weights = call.inputs[0].values().astype(np.float64)
    assert call.path == "requantized"
    assert passes(call, in_steps(weights, 120))
    assert not passes(call, in_steps(weights, 63))
    assert not passes(replace(call, path="iqk"), in_steps(weights, 127))


def test_small_blocks_are_never_judged_loosely():
    assert {call.path for op in ("mul_mat", "mul_mat_id") for call in calls("q6_0", "", op)} == {
        "iqk"
    }


@pytest.mark.parametrize("activation", ROUNDINGS)
def test_an_outlier_coarsens_just_the_values_that_share_its_scale(activation):
    floats = np.ones((1, 512), np.float32)
    floats[0, 0] = 1000
    zeros = np.flatnonzero(rounded(activation, floats)[0] == 0)
    last = {"q8_K": 255, "q8_K32": 255, "q8_K128": 127, "q8_KV": 511, "q8_K64": 499, "q8_K16": 463}
    count = {"q8_K64": 127, "q8_K16": 127}.get(activation, last.get(activation, 31))
    assert (zeros[-1], len(zeros)) == (last.get(activation, 31), count)


def test_a_tie_may_round_either_way():
    floats = np.zeros((1, 256), np.float32)
    floats[0, :3] = 127, 2.5, 2.4
    assert rounded("q8_K", floats)[1][0, :3].tolist() == [0, 1, 0]
