"""Whatever shrinking makes of a case is a legal call, fits a bundle, and has a place to stop."""

import re
from dataclasses import replace

import pytest

from crosslane.audit.drawing import build_call
from crosslane.audit.judge import Outcome
from crosslane.guest.session import Guest
from crosslane.guest.sites import Emulator
from crosslane.ops.registry import OPS, all_cases, work_of
from crosslane.subjects import default_subject
from crosslane.subjects.build import build_runner
from crosslane.subjects.kinds.ggml import Ggml
from crosslane.support.vocabulary import PASSES, Symptom, Verdict
from crosslane.toolchain.engines.base import finish
from crosslane.tools.replay.archive import open_archive
from crosslane.tools.replay.attempt import attempt
from crosslane.tools.replay.bundle import pack
from crosslane.tools.replay.debugger import debug, kernel_functions, parse_symbols
from crosslane.tools.replay.program import Program
from crosslane.tools.replay.shrink import EFFORT, row_unit, shrink
from crosslane.tools.replay.stored_call import load_call, store_call
from operation_support import OPERATIONS as BESIDE_THE_PRODUCTS
from sequence_support import OPERATIONS as ALONG_A_SEQUENCE

WRONG = Outcome(Verdict.MISMATCH, Symptom.WRONG_VALUE)


@pytest.fixture(params=["native", "ggml"])
def subject(request, engine, matrix):
    is_ggml = request.param == "ggml"
    sources = Ggml.load(request.getfixturevalue("llama_cpp")) if is_ggml else default_subject()
    target = matrix.targets["x86-avx2"]
    runner = build_runner(engine, sources, target, matrix.compiler("gcc")).path
    symbols = parse_symbols(finish(engine.sandbox(["nm", engine.stage(runner)])).text)
    with Guest(Emulator(engine).launch(runner, target)) as guest:
        yield guest, symbols


def one_case_of_each_kind(description):
    """The operations along a sequence have a test of their own."""
    cases = (case for case in all_cases(description) if case.op not in ALONG_A_SEQUENCE)
    wanted = (case for case in cases if case.info.name in ("f32", "q8_0", "q4_K", "i64"))
    small = (case for case in wanted if case.shape["k"] <= 600 and case.shape["threads"] <= 2)
    keys = "path", "strided", "shared"
    return {(c.op, c.info.name, *map(c.shape.get, keys)): c for c in small}.values()


def each_form_beside_the_products(description):
    cases = (case for case in all_cases(description) if case.op in BESIDE_THE_PRODUCTS)
    small = (case for case in cases if case.info.block == 1 and case.shape["k"] <= 600)
    keys = "path", "view", "mode", "bias", "second", "places"
    return {(c.op, *map(c.shape.get, keys)): c for c in small if c.family == "pairs"}.values()


def is_one_block_long(call, unit):
    if call.op in ("norm", "group_norm"):  # of one element is zero, which a wide bound cannot judge
        return call.inputs[0].elements <= 2
    if call.op in BESIDE_THE_PRODUCTS:
        return all(one.units == 1 for one in OPS[call.op].axes(call, unit) if one.name == "blocks")
    return call.op.startswith("ngram") or call.inputs[0].elements == unit


@pytest.mark.parametrize(
    "chosen",
    [one_case_of_each_kind, pytest.param(each_form_beside_the_products, marks=pytest.mark.slow)],
)
def test_every_cut_passes_on_a_sound_subject(subject, chosen, tmp_path):
    guest, symbols = subject
    shrunk = 0
    for case in chosen(guest.description):
        first = attempt(guest, build_call(case, 0, guest))
        if first.outcome.verdict not in PASSES:
            continue

        def pretend_to_fail(call, case=case):
            tried = attempt(guest, call)
            assert not tried.outcome.failed, (case.id, call, tried.outcome)
            return replace(tried, outcome=WRONG) if tried.outcome.verdict in PASSES else tried

        unit = row_unit(first.call, guest.description)
        call = shrink(replace(first, outcome=WRONG), unit, pretend_to_fail).call
        assert call.threads == 1, case.id
        assert is_one_block_long(call, unit), case.id
        shrunk += work_of(call) < work_of(first.call)

        entry, members = store_call(call)
        (tmp_path / "call.zip").write_bytes(pack(members))
        with open_archive(tmp_path / "call.zip", case.id) as archive:
            assert load_call(archive, entry).input_digest == call.input_digest
        functions = kernel_functions(replace(first.call, threads=1), first.reply, symbols)
        assert functions and not {"ggml_graph_compute", "xl_measure_begin"} & set(functions)
    assert shrunk > (20 if chosen is one_case_of_each_kind else 4)


@pytest.mark.parametrize("subject", ["native"], indirect=True)
def test_the_effort_is_bounded_and_another_symptom_is_not_taken(subject):
    guest, _ = subject
    case = next(c for c in all_cases(guest.description) if c.id.startswith("mul_mat-f16-many-rows"))
    first = replace(attempt(guest, build_call(case, 0, guest)), outcome=WRONG)
    calls = []

    def fail_otherwise(call):
        calls.append(call)
        return replace(first, call=call, outcome=Outcome(Verdict.CRASH, Symptom.CRASH))

    assert shrink(first, 1, fail_otherwise) is first
    assert len(calls) == EFFORT


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "path", "function"),
    [
        ("mul_mat-q4_K-exact", "plain", "ggml_vec_dot_q4_K_q8_K"),
        ("mul_mat-q4_K-threads", "plain", "ggml_graph_compute"),
        ("mul_mat-q4_K-shapes", "tiled", "ggml_compute_forward_mul_mat_tiled"),
        ("mul_mat-q8_0-exact", "llamafile", "llamafile_sgemm"),
        ("mul_mat_repack-q4_K-exact", "", "ggml_gemv_q4_K_8x8_q8_K"),
        ("cpy-q8_0-to", "", "ggml_compute_forward_dup"),
        ("gelu-f32-wide", "", "ggml_compute_forward_unary"),
    ],
)
def test_gdb_reaches_ggml_graph_operations(
    engine, matrix, llama_cpp, tmp_path, capsys, start, path, function
):
    sources, target = Ggml.load(llama_cpp), matrix.targets["x86-avx2"]
    runner = build_runner(engine, sources, target, matrix.compiler("gcc")).path
    with Guest(Emulator(engine).launch(runner, target)) as guest:
        cases = all_cases(guest.description)
        case = next(c for c in cases if c.id.startswith(start) and c.shape["path"] == path)
        tried = attempt(guest, build_call(case, 0, guest))
    program = Program(runner, target.arch, target.cpu, sources.build_files, {}, target.features)
    debug(engine, None, program, tried, tmp_path, guest.protocol)
    stop = rf"Breakpoint [\d.]+, {function} ?\(.*? at ggml/src/\S+:(\d+)\n\1\t(?!in )"
    assert re.search(stop, shown := capsys.readouterr().out, re.S), shown
