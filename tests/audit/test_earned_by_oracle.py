"""A kernel with an oracle passes only if it wrote an answer that a wrong one would differ from."""

from dataclasses import replace

import numpy as np
import pytest

from crosslane.audit.judge import judge
from crosslane.ops.call import Arithmetic, Call, Ending, Output, Reply, Tensor
from crosslane.ops.description import Description, OfferedType
from crosslane.ops.oracle.expectation import Numbers
from crosslane.ops.products import product_case
from crosslane.ops.registry import all_cases, expect, untested_kernels
from crosslane.results.baseline import mark_against_baseline
from crosslane.results.findings import find_findings
from results_support import case, results, target
from support import copy_ggml, copy_library, crosslane, edit, run_test

HALVES = OfferedType("f16", 1, 2, "f16", frozenset())


def outcome(call, output, expectation=None, **arithmetic):
    reply = Reply(Ending.DONE, np.asarray(output, "<f4").tobytes(), Arithmetic(**arithmetic))
    return judge(call, reply, expectation)


def symptoms(found):
    return {finding.kernel: finding.symptom for finding in find_findings(found)}


@pytest.mark.parametrize(("block", "size"), [(128, 18), (64, 18), (256, 110), (32, 18), (1, 1)])
def test_a_quantizer_of_an_unknown_format_is_judged(block, size):
    """Even if its products take activations that are just as unknown."""
    offers = frozenset({"quantize", "dequantize", "vec_dot"})
    types = {
        "new": OfferedType("new", block, size, "q8_new", offers),
        "q8_new": OfferedType("q8_new", 32, 40, "f32", frozenset()),
    }
    description = Description("", "", frozenset(), 0, "", False, frozenset(), types)
    cases = all_cases(description)
    assert cases and not untested_kernels(description, cases)
    for call in (one.build(0, None) for one in cases):
        values = call.inputs[0].values()
        assert outcome(call, values * 1.05).verdict == "within"
        halved = values * (np.arange(values.size).reshape(values.shape) % 32 < 16)
        for wrong in 0 * values, -values, halved, np.roll(values, 1):
            assert outcome(call, wrong).verdict == "mismatch"


@pytest.mark.xdist_group("ggml")
def test_each_plain_quantizer_of_ggml_is_judged(llama_cpp, tmp_path):
    chosen = "round_trip and (q1_0 or q2_0 or f8_e4m3) or vec_dot-q2_0-bounds or quantize-i32"
    arguments = "x86-avx2", "-k", chosen, "--ggml"
    assert "quantize/" not in run_test(tmp_path / "out", *arguments, llama_cpp, expect=0)[0].stdout
    source = copy_ggml(llama_cpp, tmp_path) / "src/ggml-cpu/quants.c"
    edit(source, "}", "memset(y, 0, k / QK2_0 * sizeof(block_q2_0)); }", "void quantize_row_q2_0(")
    edit(source, "}", "memset(((block_q1_0 *)y)->qs, 0, 8); }", "void quantize_row_q1_0(")
    edit(source, "}", "((char *)y)[k - 1] ^= 0x80; }", "void quantize_row_f8_e4m3(")
    _, found = run_test(tmp_path / "out", *arguments, tmp_path / "ggml", expect=1)
    assert set(symptoms(found)) == {f"round_trip/{name}" for name in ("q1_0", "q2_0", "f8_e4m3")}
    dots = [one for one in found["targets"]["x86-avx2"]["cases"] if one["op"] == "vec_dot"]
    assert {one["verdict"] for one in dots} == {"unsupported"}, "their weights are all zeros"


@pytest.mark.slow
@pytest.mark.xdist_group("ggml")
def test_so_is_one_that_first_builds_tables(llama_cpp, tmp_path):
    source = copy_ggml(llama_cpp, tmp_path) / "src/ggml-quants.c"
    edit(source, "FP16(d)", "FP16(-d)", "static void quantize_row_iq2_xxs_impl(")
    arguments = "x86-avx2", "--ggml", tmp_path / "ggml", "-k", "round_trip and _xxs"
    _, found = run_test(tmp_path / "out", *arguments, expect=1)
    assert set(symptoms(found)) == {"round_trip/iq2_xxs"}


@pytest.mark.parametrize("k", [64, 4096])
def test_a_sum_in_halves_overflows_on_a_models_outliers(k):
    call = product_case("vec_dot", HALVES, "outliers", k, 2, 2).build(0, None)
    x, y = (tensor.values() for tensor in call.inputs)
    with np.errstate(all="ignore"):
        narrow = (y[:, None].astype(np.float16) * x.astype(np.float16)).sum(axis=-1)
    for flushes in False, True:
        assert outcome(call, narrow, accumulator="f16", flushes=flushes).symptom == "f16-overflow"
    assert outcome(call, y @ x.T, accumulator="f32").verdict == "within"
    # So an entry that accepts the overflow accepts nothing else.
    assert outcome(call, 1e9 + y @ x.T, accumulator="f16").symptom == "wrong-value"
    small = product_case("vec_dot", HALVES, "random", 64).build(0, None)
    assert outcome(small, np.inf, accumulator="f16").symptom == "wrong-value"


@pytest.mark.slow
def test_attention_that_sums_in_halves_is_a_finding_until_it_is_listed(whisper_cpp, tmp_path):
    arguments = "x86-avx2", "--ggml", whisper_cpp, "-k", "flash_attn_ext-f16-outliers"
    _, found = run_test(tmp_path / "out", *arguments, expect=1)
    assert symptoms(found) == {"flash_attn_ext/f16": "f16-overflow"}
    (bundle,) = (tmp_path / "out/failures").glob("*.zip")
    shown = crosslane("repro", bundle, "--engine", "rootfs", expect=1).stdout
    assert "FAIL: f16-overflow, as recorded" in shown
    entry = "{target: x86-avx2, kernel: flash_attn_ext/f16, symptom: f16-overflow, "
    entry += "when: [data == large-values]}"
    (tmp_path / "matrix.yaml").write_text(f"known_failures:\n  - {entry}\n")
    run_test(tmp_path / "out", *arguments, "--matrix", tmp_path / "matrix.yaml", expect=0)


@pytest.mark.parametrize(
    ("old", "verdict"),
    [
        (case(1, "unsupported", kind="f16", accumulator="f16"), "known"),
        (case(2, kind="f16", accumulator="f16"), "known"),
        (case(2, kind="f16", accumulator="f32"), "mismatch"),
        (case(1, kind="f16", accumulator="f16"), "mismatch"),
    ],
)
def test_an_overflow_is_old_if_the_baseline_found_the_narrow_sum_and_left_it_unjudged(old, verdict):
    failed = case(1, "mismatch", kind="f16", accumulator="f16")
    failed["failure"]["symptom"] = "f16-overflow"
    now = results({"arm-i8mm": target([failed])})
    mark_against_baseline(now, results({"arm-i8mm": target([old])}))
    assert now["targets"]["arm-i8mm"]["cases"][0]["verdict"] == verdict


def test_an_answer_of_zeros_is_no_pass_if_its_bound_admits_anything():
    call = product_case("vec_dot", HALVES, "random", 64, 2).build(0, None)
    zeros = np.zeros(2)
    assert outcome(call, zeros, Numbers(zeros, zeros + np.inf)).verdict == "unsupported"
    assert outcome(call, zeros, Numbers(zeros, zeros + 1e-6)).verdict == "exact"


@pytest.mark.parametrize("decoded", [0, np.nan])
def test_weights_that_the_subject_decodes_to_nothing_earn_no_pass(decoded):
    table = Tensor(
        "weights", "new", np.zeros((1, 8), np.uint8), 4, decoded=np.full((1, 4), decoded)
    )
    call = Call("cpy", "new", (table,), Output.of("f32", 1, 4))
    assert outcome(call, table.decoded).verdict == "unsupported"


@pytest.mark.parametrize("op", ["cpy", "add", "mul"])
@pytest.mark.parametrize("flushes", [False, True])
def test_the_sign_of_zero_counts_where_the_operation_defines_it(op, flushes):
    row = Tensor.floats("source", [[-0.0, 1, 2]])
    second = {"add": [row], "mul": [Tensor.floats("second", [[1, 1, 1]])]}.get(op, [])
    call = Call(op, "f32", (row, *second), Output.of("f32", 1, 3))
    right = expect(call, Arithmetic()).values
    assert outcome(call, right, flushes=flushes).verdict == "exact"
    assert "zeros of the wrong sign" in outcome(call, np.abs(right), flushes=flushes).detail


def test_it_does_not_count_in_an_exact_sum():
    call = product_case("vec_dot", HALVES, "exact", 2, 2).build(0, None)
    rows = Tensor.floats("weights", [[1, -1], [1, 2]]), Tensor.floats("activations", [[1, 1]])
    for zero in 0.0, -0.0:
        assert outcome(replace(call, type="f32", inputs=rows), [zero, 3]).verdict == "exact"


def test_the_library_must_write_a_nan_a_byte_of_ones_and_the_sign_of_a_zero(tmp_path):
    library = copy_library(tmp_path)
    generic = library / "kernels/generic"
    chosen = "dequantize and (f16 or q8_0) and every-code or quantize-q8_ and zero-blocks"
    arguments = "x86-scalar", "--kernels", library, "-k", chosen
    store = "values[i] = cl_half_to_float(w[i]);"
    # The control writes the very NaN that an output starts as.
    ones = "if (values[i] != values[i]) values[i] = cl_bits_float(~0u);"
    edit(generic / "f16.c", store, f"{{ {store} {ones} }}")
    run_test(tmp_path / "out", *arguments, expect=0)

    edit(generic / "f16.c", store, f"if ((w[i] & 0x7fff) <= 0x7c00) {store}")
    edit(generic / "q8_0.c", "d * (float)w->qs[i];", "w->qs[i] ? d * (float)w->qs[i] : 0;")
    code = "cl_round_to_int(source[i] * reciprocal)"
    edit(generic / "quantize.c", "block->qs[i] = ", f"if ({code} != -1) block->qs[i] = ")
    assert symptoms(run_test(tmp_path / "out", *arguments, expect=1)[1]) == {
        "dequantize/f16": "unwritten-output",
        "dequantize/q8_0": "wrong-value",
        "quantize/q8_0": "unwritten-output",
    }
