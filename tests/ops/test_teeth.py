"""No case passes on a bound that would admit a plainly wrong answer."""

from dataclasses import replace

import numpy as np
import pytest

from crosslane.audit.drawing import build_call
from crosslane.audit.judge import admits_a_wrong_answer, judge
from crosslane.formats.blocks import FORMATS
from crosslane.formats.iqk import DECODERS
from crosslane.ops.call import Arithmetic, Ending, Reply
from crosslane.ops.description import Description, OfferedType
from crosslane.ops.oracle.expectation import Numbers
from crosslane.ops.oracle.losses import SEARCHED, plainly_rounded
from crosslane.ops.products import product_case
from crosslane.ops.registry import all_cases, expect, untested_kernels
from crosslane.results.findings import find_findings
from crosslane.support.vocabulary import PASSES
from support import copy_ggml, edit, failed_cases, run_test

WEIGHTS = [name for name in FORMATS if name not in ("i32", "i64", "q8_1", "q8_K", *DECODERS)]
ROW_OPERATIONS = "add mul scale norm rms_norm soft_max silu gelu swiglu"
EVERYTHING = "quantize dequantize vec_dot mul_mat mul_mat_repack mul_mat_id get_rows cpy tiled"


def offering(name, offers=EVERYTHING):
    def info(name, activation, offers=""):
        row = FORMATS[name]
        return OfferedType(name, row.block, row.size, activation, frozenset(offers.split()))

    small = "q8_1" if name[2:] == "_1" else "q8_0"
    activation = {1: name, 256: "q8_K"}.get(FORMATS[name].block, small)
    offers += f" soft-max-mask {ROW_OPERATIONS}" if name == "f32" else " ngram_embed"
    types = {activation: info(activation, "f32"), name: info(name, activation, offers)}
    return Description("", "", frozenset(), 0, "", False, frozenset(), types)


def check_teeth(cases, seed):
    for case in cases:
        call, arithmetic = case.build(seed, None), Arithmetic(case.info.activation)
        expectation = expect(call, arithmetic)
        if isinstance(expectation, Numbers):
            with np.errstate(over="ignore"):
                right = expectation.values.astype("<f4").ravel()
            negated = -right
        else:
            right = expectation.alternatives[0].ravel()
            negated = right ^ 0x80

        def verdict(output, call=call, arithmetic=arithmetic, expectation=expectation):
            reply = Reply(Ending.DONE, output.tobytes(), arithmetic)
            return judge(call, reply, expectation).verdict

        assert verdict(right) in PASSES, case.id
        for wrong in np.zeros_like(right), negated, np.roll(right, 1):
            if not np.array_equal(wrong, right, equal_nan=True):
                assert verdict(wrong) == "mismatch", case.id


@pytest.mark.parametrize("name", ["f32", "f16", "q4_1", "q6_K"])
def test_each_family_fails_a_zeroed_negated_or_shifted_output(name):
    cases = all_cases(offering(name))
    ends = {(c.op, c.family): c for c in cases}, {(c.op, c.family): c for c in reversed(cases)}
    check_teeth([*ends[0].values(), *ends[1].values()], seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("name", WEIGHTS)
def test_so_does_every_case_of_every_type(name):
    check_teeth(all_cases(offering(name)), seed=0)


@pytest.mark.parametrize("seed", range(8))
def test_a_long_sum_never_cancels_into_its_bound(seed):
    cases = [case for name in ("f32", "q4_0") for case in all_cases(offering(name, "vec_dot"))]
    check_teeth([case for case in cases if case.id.endswith("long[k=53248]")], seed)


@pytest.mark.parametrize("name", ["iq2_xxs", "iq2_xs", "iq3_xxs", "q6_K"])
def test_a_product_that_should_vanish_does(name):
    cases = [case for case in all_cases(offering(name)) if case.family == "negative-zero"]
    for seed in range(12):
        check_teeth(cases, seed)


@pytest.mark.parametrize(
    ("name", "case_id"),
    [("f32", "rms_norm-f32-random[k=1,m=2]"), ("f16", "vec_dot-f16-extreme[k=4096,m=2]")],
)
def test_two_answers_that_agree_by_chance_are_drawn_again(name, case_id):
    (case,) = (case for case in all_cases(offering(name)) if case.id == case_id)

    def toothless(call):
        return admits_a_wrong_answer(expect(call, Arithmetic()))

    assert any(toothless(case.build(seed, None)) for seed in range(60))
    assert not any(toothless(build_call(case, seed, None)) for seed in range(60))


def test_a_case_whose_bound_admits_zero_is_no_pass_and_can_still_fail():
    info = offering("f16").types["f16"]
    call = product_case("vec_dot", info, "long", 4096).build(0, None)
    narrow = Arithmetic("f16", "f16")
    right = expect(call, narrow).values.astype("<f4")
    for output, verdict in (
        (right, "unsupported"),
        (0 * right, "unsupported"),
        (right + 1e9, "mismatch"),
    ):
        assert judge(call, Reply(Ending.DONE, output.tobytes(), narrow)).verdict == verdict


def test_sparse_sums_are_exact_in_halves():
    for case in (case for case in all_cases(offering("f16")) if case.family == "sparse"):
        expectation = expect(case.build(0, None), Arithmetic("f16", "f16"))
        assert not expectation.bounds.any() and expectation.values.any(), case.id


@pytest.mark.parametrize("name", SEARCHED)
def test_a_searching_quantizer_may_not_lose_a_bit(name):
    case = next(case for case in all_cases(offering(name)) if case.op == "round_trip")
    call, grid = case.build(0, None), SEARCHED[name]
    values = call.inputs[0].values()
    coarse = replace(grid, levels=tuple(sorted(grid.levels)[::2]))
    for used, verdict in (grid, "within"), (coarse, "mismatch"):
        output = plainly_rounded(used, values).astype("<f4").tobytes()
        assert judge(call, Reply(Ending.DONE, output)).verdict == verdict


def test_a_quantizer_without_cases_is_named():
    description = offering("iq3_xxs", "quantize vec_dot")  # and nothing to read its blocks back
    assert untested_kernels(description, all_cases(description)) == ["quantize/iq3_xxs"]


@pytest.mark.xdist_group("ggml")
@pytest.mark.slow
def test_each_searching_quantizer_of_ggml_is_judged(llama_cpp, tmp_path):
    arguments = "x86-avx2", "-k", " or ".join(f"round_trip-{name}" for name in SEARCHED)
    done, _ = run_test(tmp_path / "out", *arguments, "--ggml", llama_cpp, expect=0)
    assert "quantize/" not in done.stdout
    ggml = copy_ggml(llama_cpp, tmp_path)
    for name in SEARCHED:  # each row is made from other input
        stale = "x = (const float[2048]){1};"
        edit(ggml / "src/ggml-cpu/quants.c", "{", "{" + stale, f"void quantize_row_{name}(")
    _, results = run_test(tmp_path / "out", *arguments, "--ggml", ggml, expect=1)
    assert {one.kernel for one in find_findings(results)} == {f"round_trip/{n}" for n in SEARCHED}


@pytest.mark.slow
def test_an_f16_accumulator_is_found_by_probe_and_hides_nothing(whisper_cpp, tmp_path):
    ggml = copy_ggml(whisper_cpp, tmp_path)
    arguments = "arm-i8mm", "--ggml", ggml, "-k", "vec_dot-f16"
    (finding,) = find_findings(run_test(tmp_path / "narrow", *arguments, expect=1)[1])
    assert (finding.kernel, finding.symptom) == ("vec_dot/f16", "f16-overflow")
    assert finding.smallest[1]["shape"]["family"] == "outliers"

    source, function = ggml / "src/ggml-cpu/vec.cpp", "void ggml_vec_dot_f16("
    text = source.read_text()
    edit(source, "{", "{ if (n >= 255) { *s = 0; return; }", function)
    cases = failed_cases(run_test(tmp_path / "zero", *arguments, expect=1)[1], "arm-i8mm")
    cases = [case for case in cases if case["failure"]["symptom"] == "wrong-value"]
    assert min(case["shape"]["k"] for case in cases) == 255
    assert {"sparse", "random", "long"} <= {case["shape"]["family"] for case in cases}

    source.write_text(text)
    wide = "float sum = 0; for (int i = 0; i < n; i++) sum += (float)((__fp16 *)x)[i] * (float)((__fp16 *)y)[i];"  # noqa: E501
    edit(source, "{", "{{" + wide + "*s = sum; return; }", function)
    _, results = run_test(tmp_path / "wide", *arguments, expect=0)
    assert all(case["verdict"] in PASSES for case in results["targets"]["arm-i8mm"]["cases"])
    source.write_text(text)
    done, _ = run_test(tmp_path / "again", *arguments, "--baseline", tmp_path / "wide", expect=1)
    assert "vec_dot/f16 now sums in f16" in done.stdout
