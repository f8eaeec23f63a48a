"""The oracle accepts every legal way to compute, and nothing just outside it."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosslane.audit.judge import judge
from crosslane.formats.blocks import FORMATS, Q8_BLOCKS, decode, encode, offsets
from crosslane.formats.iqk import DECODERS
from crosslane.ops.call import Arithmetic, Call, Ending, Output, Reply, Tensor
from crosslane.ops.description import Description, OfferedType
from crosslane.ops.oracle.activations import legal_encodings
from crosslane.ops.products import product_case
from crosslane.ops.registry import all_cases, expect
from crosslane.ops.selection import parse_expression
from crosslane.support.errors import InputError

WEIGHTS = [name for name in FORMATS if name not in ("i32", "i64", "q8_1", "q8_K", *DECODERS)]


def info_of(name):
    row = FORMATS[name]
    activation = {1: "f32", 256: "q8_K"}.get(row.block, "q8_1" if name[2:] == "_1" else "q8_0")
    return OfferedType(name, row.block, row.size, activation, frozenset({"vec_dot", "mul_mat"}))


def verdict(call, output, **arithmetic):
    reply = Reply(Ending.DONE, np.asarray(output).tobytes(), Arithmetic(**arithmetic))
    return judge(call, reply).verdict


def dot_call(name, family, k, seed=0):
    return product_case("vec_dot", info_of(name), family, k).build(seed, None)


@given(
    st.sampled_from([name for name in WEIGHTS if info_of(name).activation != "q8_1"]),
    st.sampled_from(["random", "exact", "same-sign", "large-scales", "tiny-activations"]),
    st.integers(1, 9),
    st.integers(0, 2**32),
)
def test_f32_sums_of_groups_pass_in_any_order(name, family, blocks, seed):
    call = dot_call(name, family, blocks * max(FORMATS[name].block, 16), seed)
    weights, activations = call.inputs
    x, y = (tensor.values()[0].astype(np.float64) for tensor in call.inputs)
    offset = offsets(name, weights.data)[0] if FORMATS[name].has_offset else np.zeros_like(x)
    group = 1 if activations.type == "f32" else 16
    terms = np.concatenate([(x - offset) * y, offset * y]).reshape(-1, group).sum(axis=1)
    total = np.random.default_rng(seed).permutation(terms).astype(np.float32).cumsum()[-1]
    assert verdict(call, total) in ("exact", "within")


@pytest.mark.parametrize("name", WEIGHTS)
def test_exact_cases_have_no_tolerance_and_are_not_trivial(name):
    info = info_of(name)
    row = FORMATS[info.activation]
    types = {row.name: OfferedType(row.name, row.block, row.size, "f32", frozenset()), name: info}
    description = Description("", "", frozenset(), 0, "", False, frozenset(), types)
    cases = [case for case in all_cases(description) if case.family == "exact"]
    calls = [case.build(0, None) for case in cases]
    expectations = [expect(call, Arithmetic(info.activation)) for call in calls]
    assert np.mean([not one.bounds.any() for one in expectations]) > 0.9
    assert np.mean([one.values.any() for one in expectations]) > 0.9


@pytest.mark.parametrize("name", WEIGHTS)
def test_one_ulp_fails_an_exact_case_and_a_thousandth_fails_a_random_one(name):
    k = max(FORMATS[name].block, 32)
    call = dot_call(name, "exact", k)
    right = expect(call, Arithmetic()).values.astype(np.float32)
    assert verdict(call, np.nextafter(right, np.float32(np.inf))) == "mismatch"
    call = dot_call(name, "same-sign", k)
    right = expect(call, Arithmetic()).values
    assert verdict(call, (right * 1.001).astype(np.float32)) == "mismatch"
    assert verdict(call, np.float32("nan")) == "mismatch"


def test_the_reference_equals_exact_arithmetic():
    call = dot_call("q4_0", "random", 96)
    x, y = (map(Fraction, tensor.values()[0].tolist()) for tensor in call.inputs)
    exact = sum(a * b for a, b in zip(x, y, strict=True))
    assert expect(call, Arithmetic()).values[0, 0] == pytest.approx(float(exact), rel=1e-14)


def test_an_f16_accumulator_is_legal_only_if_the_probe_found_one():
    call = product_case("vec_dot", info_of("f16"), "random", 64, act="f16").build(0, None)
    x, y = (tensor.values()[0].astype(np.float16) for tensor in call.inputs)
    total = np.float32((x * y).cumsum(dtype=np.float16)[-1])
    assert verdict(call, total) == "mismatch"
    assert verdict(call, total, accumulator="f16") == "within"
    huge = product_case("vec_dot", info_of("f16"), "extreme", 64, act="f16").build(0, None)
    assert verdict(huge, np.float32("inf"), accumulator="f16") == "mismatch"


def quantize_call(name, values):
    return Call(
        "quantize", name, (Tensor.floats("source", [values]),), Output.of(name, 1, len(values))
    )


@pytest.mark.parametrize(
    ("codes", "for_ggml", "for_same_bits"),
    [
        ([1, 3, -1, -3], "exact", "mismatch"),
        ([0, 2, 0, -2], "within", "exact"),
        ([1, 3, 0, -2], "mismatch", "mismatch"),
    ],
    ids=["away", "even", "up"],
)
def test_ties_follow_one_legal_rule(codes, for_ggml, for_same_bits):
    call = quantize_call("q8_0", [127, 0.5, 2.5, -0.5, -2.5] + [0] * 27)
    block = np.array([(1, [127, *codes] + [0] * 27)], Q8_BLOCKS["q8_0"])
    assert (verdict(call, block), verdict(call, block, same_bits=True)) == (for_ggml, for_same_bits)


def test_equal_maxima_may_flip_a_q8_K_block_only_as_a_whole():
    call = quantize_call("q8_K", [127, -127, 3] + [0] * 253)
    flipped = np.array([(1, [127, -127, 3] + [0] * 253, [3] + [0] * 15)], Q8_BLOCKS["q8_K"])
    assert verdict(call, flipped) == "within"
    flipped["bsums"] *= -1
    assert verdict(call, flipped) == "mismatch"


def test_the_q8_0_rule_is_that_of_gguf():
    values = np.random.default_rng(0).standard_normal((64, 256)).astype(np.float32)
    assert np.array_equal(legal_encodings("q8_0", values, False)[0], encode("q8_0", values))


@pytest.mark.parametrize("name", ["q4_0", "q4_1", "q6_K", "iq2_xs"])
def test_every_legal_quantizer_gives_mul_mat_the_same_activations(name):
    info = info_of(name)
    floats = product_case("mul_mat", info, "shapes", 1024, 1, 40).build(0, None).inputs[1].values()
    first, *others = legal_encodings(info.activation, floats, same_bits=False)
    for other in others:
        assert np.array_equal(decode(info.activation, other), decode(info.activation, first))


@pytest.mark.parametrize(
    ("expression", "chosen"),
    [
        ("", [0, 1, 2]),
        ("Q8_0 and not (dequant or k=64)", [0]),
        ("vec_dot or dequantize and q8_0", [1, 2]),
        ("quantize-q8_0-random[k=32]", [0]),
    ],
)
def test_k_expressions(expression, chosen):
    ids = "quantize-q8_0-random[k=32]", "dequantize-q8_0-random[k=32]", "vec_dot-q6_k-exact[k=256]"
    assert [i for i, one in enumerate(ids) if parse_expression(expression)(one)] == chosen


@pytest.mark.parametrize("expression", ["a b", "(a", "a and", "or", ")", "(" * 2000])
def test_bad_k_expressions_are_refused(expression):
    with pytest.raises(InputError):
        parse_expression(expression)
