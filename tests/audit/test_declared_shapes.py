"""Planes, pointers, overlaps, lists, complex numbers, structs, tables and copies."""

import re

import pytest

from crosslane.results.findings import find_findings
from crosslane.results.schema import kernel_of
from replay_support import members_of
from standalone_support import follow_commands, put, scratch
from support import ROOT, crosslane, run_test

PLANTED = ROOT / "tests/data/planted_shapes.yaml"
# What the shrunk call must show.
FAULTS = {
    "blur/blur_passes_padding": r"h = 2,",
    "blur/blur_drops_sign": r"from_ = -\d",
    "blur/blur_assumes_no_gap": r"from_ = \d",
    "parity/parity_overreads_third": r"k = 3, n = 1,",
    "parity/parity_takes_pairs": r"k = 1,",
    "blur/blur_joins_rows": r"to = (\d+), from_ = \1,",
    "parity/parity_clears_pointer": r"k = 1,",
    "mix/mix_flips_gap": r"w = 1,",
    "mix/mix_wrong_if_all_one": r"a = dst, b = dst,",
    "move/move_wrong_by_one": r"src = dst -\d",
    "delta/delta_reads_twice": r"src = dst, n = 3,",
    "move/move_only_forwards": r"src = dst -\d",
    "fill/fill_wrong_at_64": r"w = 64,",
    "fill/fill_wrong_at_12_bits": r"w = 4, bits = 12,",
    "fill/fill_wrong_if_flat": r"mode = FLAT",
    "fill/fill_wrong_if_hard": r"taps = hard",
    "turn/turn_back": r"n = 1,",
    "turn/turn_real": r"n = 1,",
    "weigh/weigh_forgets_sums": r"w = 1,",
    "weigh/weigh_skips_table": r"w = 1,",
    "weigh/weigh_writes_table": r"w = 1,",
    "step0/fast": r"x = 77",
    "total/by8": r"n = 41,",
    "halve/halve_roughly": r"n = 1,",
}
RIGHT = {
    "blur/blur_fills_padding",
    "parity/parity_right",
    "mix/mix_backwards",
    "delta/delta_right",
    "move/move_right",
    "fill/fill_right",
    "turn/turn_right",
    "weigh/weigh_right",
    "step1/faster",
    "total/by4",
    "halve/halve_rounds",
}
pytestmark = pytest.mark.xdist_group("planted shapes")


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    out = tmp_path_factory.mktemp("shapes")
    done, results = run_test(out, "x86-avx2", "--functions", PLANTED, expect=1)
    return out, results, {one.kernel: one for one in reversed(find_findings(results))}, done


def test_each_planted_fault_is_found_and_shrunk_and_nothing_else(planted):
    _, results, findings, _ = planted
    assert findings.keys() == FAULTS.keys()
    for kernel, shown in FAULTS.items():
        assert re.search(shown, findings[kernel].failure["shrunk"]), kernel
    assert {kernel_of(case) for case in results["targets"]["x86-avx2"]["cases"]} == {
        *FAULTS,
        *RIGHT,
    }


def test_each_buffer_behind_a_pointer_has_guards_of_its_own(planted):
    details = {kernel: one.failure["detail"] for kernel, one in planted[2].items()}
    assert details["parity/parity_overreads_third"] == "reads past the blocks_2"
    assert details["parity/parity_takes_pairs"] == "reads past the blocks"
    assert "table" in details["weigh/weigh_writes_table"]


def test_an_entry_that_no_variant_fills_is_named(planted):
    assert "No cases on x86-avx2 for step2." in planted[3].stdout


@pytest.mark.parametrize("kernel", ["move/move_only_forwards", "weigh/weigh_skips_table"])
def test_a_bundle_replays(planted, kernel):
    bundle = planted[0] / planted[2][kernel].failure["bundle"]
    assert "as recorded" in crosslane("repro", bundle, "--engine", "rootfs", expect=1).stdout


@pytest.mark.parametrize(
    ("kernel", "wrong", "right"),
    [
        ("blur/blur_passes_padding", b"if (y + 1 < h &&", b"if (0 &&"),
        ("parity/parity_overreads_third", b"n + (row == 2)", b"n"),
        ("weigh/weigh_forgets_sums", b"image->sums[1] = 0;", b""),
        ("step0/fast", b"(x == 77)", b"0"),
        ("total/by8", b"i < 40", b"1"),
    ],
)
def test_repro_c_fails_until_the_variant_is_mended(planted, engine, kernel, wrong, right):
    program = members_of(planted[0] / planted[2][kernel].failure["bundle"])["repro.c"]
    files = {f"library/{one.name}": one.read_bytes() for one in PLANTED.parent.glob("planted_*")}
    mended = {name: content.replace(wrong, right) for name, content in files.items()}
    with scratch(engine) as folder:
        for contents, status in (files, 1), (mended, 0):
            put(engine, folder, contents)
            assert follow_commands(engine, folder, program, "library").status == status


@pytest.mark.slow
@pytest.mark.parametrize("target", ["arm-i8mm", "riscv-vl128", "s390x-vxe", "armv7-neon"])
def test_other_cpus_find_the_same(tmp_path, target):
    results = run_test(tmp_path, target, "--functions", PLANTED, expect=1)[1]
    assert {one.kernel for one in find_findings(results)} == FAULTS.keys()
