"""Attention and the operations with a state, on a real ggml: planted faults, and cuts."""

from dataclasses import dataclass, replace

import pytest

from crosslane.audit.drawing import build_call
from crosslane.audit.judge import Outcome
from crosslane.audit.records import run_case
from crosslane.guest.session import Guest
from crosslane.guest.sites import Emulator
from crosslane.ops.registry import all_cases, work_of
from crosslane.subjects.build import build_runner
from crosslane.subjects.kinds.ggml import Ggml
from crosslane.support.vocabulary import PASSES, Symptom, Verdict
from crosslane.tools.replay.archive import open_archive
from crosslane.tools.replay.attempt import attempt
from crosslane.tools.replay.bundle import pack
from crosslane.tools.replay.shrink import row_unit, shrink
from crosslane.tools.replay.stored_call import load_call, store_call
from sequence_support import OPERATIONS
from support import copy_ggml, edit

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ggml")]

WRONG = Outcome(Verdict.MISMATCH, Symptom.WRONG_VALUE)


@dataclass(frozen=True)
class Planted:
    name: str
    op: str
    can_show: object  # in a case of this shape
    after: str
    old: str
    new: str
    words: str = ""  # of its failure
    file: str = "ops.cpp"


def has_odd_alibi(shape):
    heads = shape.get("kv", 1) * shape.get("group", 1)
    return shape.get("alibi") and heads.bit_count() > 1


PLANTED = [
    Planted(
        "a wrong row in the RVV gemm",
        "flash_attn_ext",
        lambda shape: shape["path"] == "tiled",
        "rvv_simd_gemm_ukernel(",
        "A[5 * K + kk]",
        "A[4 * K + kk]",
        file="simd-gemm.h",
    ),
    Planted(
        "a key lost at each split",
        "flash_attn_ext",
        lambda shape: shape["path"] == "split" and shape["threads"] > 1,
        "if (use_split_kv_path) {",
        "ith * chunk_size;",
        "ith * chunk_size + (ith > 0);",
    ),
    Planted(
        "wrong slopes past a power of two of heads",
        "flash_attn_ext",
        has_odd_alibi,
        "void ggml_compute_forward_flash_attn_ext_f16_one_chunk(",
        "2*(h - n_head_log2) + 1",
        "2*(h - n_head_log2) + 2",
    ),
    Planted(
        "heads dealt to the wrong groups",
        "ssm_scan",
        lambda shape: shape["path"] == "mamba2" and shape["heads"] > 1 and shape["group"] > 1,
        "// Mamba-2 has a scalar decay",
        "h / (nh / ng)",
        "h % ng",
    ),
    Planted(
        "the first head's decay for all",
        "ssm_scan",
        lambda shape: shape["path"] == "mamba1",
        "// Mamba-1 has an element-wise decay",
        "A[i0 + h*nc]",
        "A[i0]",
    ),
    Planted(
        "no more than four taps",
        "ssm_conv",
        lambda shape: shape["k"] > 4,
        "void ggml_compute_forward_ssm_conv_f32(",
        "i0 < nc;",
        "i0 < nc && i0 < 4;",
    ),
    Planted(
        "the first head's bonus for all",
        "rwkv_wkv6",
        lambda shape: shape["heads"] > 1,
        "// basically fused operations:",
        "time_faaaa[h_i_offset]",
        "time_faaaa[i]",
        "in the output",
    ),
    Planted(
        "the first sequence's past for all",
        "rwkv_wkv7",
        lambda shape: shape["seqs"] > 1,
        "void ggml_compute_forward_rwkv_wkv7_f32(",
        "dst->src[6]->data + state_offset",
        "dst->src[6]->data",
    ),
    Planted(
        "a last state that is 0.01 % too large",
        "gated_linear_attn",
        lambda _: True,
        "float temp_val = prev_state_val * g_val + kv_val;",
        "= temp_val;",
        "= temp_val * (t == T - 1 ? 1.0001f : 1);",
        "in the new state",
    ),
    Planted(
        "keys shared by neighbours, and not in turn",
        "gated_delta_net",
        lambda shape: shape["heads"] > 1 and shape["group"] > 1,
        "void ggml_compute_forward_gated_delta_net_one_chunk(",
        "iv1 % nek1",
        "iv1 / (H / nek1)",
    ),
]


def guest_of(engine, matrix, tree, workspace="shared"):
    """RVV has no fault of its own in these operations."""
    target = matrix.targets["riscv-vl256"]
    runner = build_runner(engine, Ggml.load(tree), target, matrix.compiler("gcc"), workspace)
    return Guest(Emulator(engine).launch(runner.path, target))


def cases_on(guest, *types):
    cases = all_cases(guest.description)
    return [case for case in cases if case.op in OPERATIONS and case.info.name in types]


def test_each_planted_fault_is_caught_where_no_other_can_show(engine, matrix, llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path)
    for fault in PLANTED:
        edit(ggml / "src/ggml-cpu" / fault.file, fault.old, fault.new, fault.after)
    caught = set()
    with guest_of(engine, matrix, ggml, "planted") as guest:
        for case in cases_on(guest, "f32", "f16"):
            ((_, record),) = run_case(case, 0, [("", guest)])
            shape = {"heads": 1, "group": 1, "seqs": 1, **case.shape}
            causes = [one for one in PLANTED if one.op == case.op and one.can_show(shape)]
            assert causes or record["verdict"] in PASSES, case.id
            if len(causes) == 1 and "failure" in record:
                assert record["failure"]["symptom"] == "wrong-value", case.id
                assert causes[0].words in record["failure"]["detail"], case.id
                caught.add(causes[0].name)
    assert caught == {fault.name for fault in PLANTED}


def test_every_cut_is_legal_and_fits_a_bundle(engine, matrix, llama_cpp, tmp_path):
    with guest_of(engine, matrix, llama_cpp) as guest:

        def pretend_to_fail(call):
            tried = attempt(guest, call)
            assert not tried.outcome.failed, (case.id, call, tried.outcome)
            return replace(tried, outcome=WRONG) if tried.outcome.verdict in PASSES else tried

        keys = "path", "mask", "gate"
        cases = (case for case in cases_on(guest, "f32", "q8_0") if case.family == "pairs")
        for case in {(c.op, c.info.name, *map(c.shape.get, keys)): c for c in cases}.values():
            first = attempt(guest, build_call(case, 0, guest))
            unit = row_unit(first.call, guest.description)
            call = shrink(replace(first, outcome=WRONG), unit, pretend_to_fail).call
            assert call.threads == 1 and work_of(call) < work_of(first.call), case.id

            entry, members = store_call(call)
            (tmp_path / "call.zip").write_bytes(pack(members))
            with open_archive(tmp_path / "call.zip", case.id) as archive:
                assert load_call(archive, entry).input_digest == call.input_digest
