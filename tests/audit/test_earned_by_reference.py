"""A variant passes only on what it has shown. Each fault has right code beside it."""

import shutil

import pytest

from crosslane.results.findings import find_findings
from crosslane.results.schema import kernel_of
from functions_support import copy_example, write_files
from replay_support import members_of
from standalone_support import follow_commands, put, scratch
from support import ROOT, commit_all, crosslane, edit, run_test

DATA = ROOT / "tests/data/earned"
WRONG = "wrong-value"
PLAIN_FAULTS = {
    "triple/triple_whole_vectors": "out-of-bounds-write",
    "grow/grow_whole_vectors": "out-of-bounds-write",
    "peak/peak_whole_vectors": WRONG,
    "idle/idle_too": "nothing-shown",
    "uncounted/uncounted_too": "nothing-shown",
    "has_marker/has_marker_never": "nothing-shown",
    "root/root_skips_nan": "unwritten-output",
    "no_root/root_empty": "unwritten-output",
    "saturate/saturate_skips_ones": "unwritten-output",
    "spread/spread_fills_gaps": WRONG,
    "negate/negate_by_difference": WRONG,
    **{f"copy/copy_at_{size}": WRONG for size in (160, 200, 77777)},
    **{f"copy/copy_in_{span}": WRONG for span in ("narrow_range", "one_octave", "three_octaves")},
    "copy/copy_huge_misaligned": WRONG,
    "short_copy/copy_in_small_range": WRONG,
    **{f"shift/shift_by_{count}": WRONG for count in (8, 33, 137)},
    **{f"shift/shift_key_{key}": WRONG for key in (255, 65536, "magic")},
    **{f"shift/shift_of_{element}": WRONG for element in (65535, "2_to_24", "magic")},
    "halve/halve_but_one_value": WRONG,
    "blend/blend_but_one_pair": WRONG,
    "all_nan/root_other_nan": "nothing-shown",
    "find/find_late": WRONG,
    "find/find_nothing": WRONG,
    "signature/signature_after": WRONG,
    "offset/offset_at_a_pair": WRONG,
    "offset/offset_at_777": WRONG,
}
FALLBACK = "scalar-fallback"
CPU_FAULTS = {
    "add_switched_off": FALLBACK,
    "add_scalar": FALLBACK,
    "add_by_lesser": FALLBACK,
    "add_without_extension": FALLBACK,
    "add_vl_is_maximum": "unwritten-output",
    "last_upper_half": "crash",
    "last_unset_register": WRONG,
    "last_unset_vector": WRONG,
    "last_without_emms": "broken-abi",
    "last_misaligns_stack": "broken-abi",
    "flip_badly_extended": "broken-abi",
    "flip_over_caller": "broken-abi",
    "flip_below_stack": "broken-abi",
    "first_unboxed": "broken-abi",
    "add_trusts_whole_load": "unwritten-output",
    "least_trusts_tail": WRONG,
    "average_keeps_vxrm": WRONG,
    "inverse_rough": WRONG,
    "root_rough": WRONG,
    "sum_unordered": WRONG,
}
COVERED_BY_TOLERANCE = "loose_inverse_x86", "loose_inverse_power", "sum"
plain_group, cpus_group = map(pytest.mark.xdist_group, ("earned", "earned on each cpu"))


def symptoms(run):
    """Of each kernel that ran, those of its failing cases."""
    found = {kernel_of(case): set() for case in run["cases"]}
    for case in (case for case in run["cases"] if "failure" in case):
        found[kernel_of(case)].add(case["failure"]["symptom"])
    return found


def findings_of(results):
    return {one.kernel: one for one in find_findings(results)}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    out = tmp_path_factory.mktemp("plain")
    return out, *run_test(out, "x86-avx2", "--functions", DATA / "plain.yaml", expect=1)


@plain_group
def test_faults_of_padding_outputs_sizes_and_values_are_found_and_nothing_else(plain):
    found = symptoms(plain[2]["targets"]["x86-avx2"])
    assert {k: v for k, v in found.items() if v} == {k: {v} for k, v in PLAIN_FAULTS.items()}
    assert len(found) == len(PLAIN_FAULTS) + 13


@plain_group
def test_the_report_says_what_to_change(plain):
    _, done, results = plain
    findings = findings_of(results)
    assert "so it reads outside them" in "; ".join(findings["peak/peak_whole_vectors"].remarks)
    assert "{ulps: 0}" in findings["negate/negate_by_difference"].failure["detail"]
    assert "Check `valid`" in findings["uncounted/uncounted_too"].failure["detail"]
    assert "up to 15 bytes past x in peak" in done.stdout
    unshown = [line for line in done.stdout.splitlines() if line.startswith("Not shown")]
    assert [line.split()[5] for line in unshown] == ["loose_sum/sum_gives_up", "loose_sum/sum_same"]


@plain_group
@pytest.mark.parametrize(
    "kernel",
    [
        "triple/triple_whole_vectors",
        "negate/negate_by_difference",
        "root/root_skips_nan",
        "spread/spread_fills_gaps",
    ],
)
def test_repro_c_shows_such_a_fault_until_it_is_mended(plain, engine, kernel):
    program = members_of(plain[0] / findings_of(plain[2])[kernel].failure["bundle"])["repro.c"]
    header, (function, variant) = (DATA / "plain.h").read_bytes(), kernel.split("/")
    with scratch(engine) as folder:
        for content, status in (
            (header, 1),
            (header + f"#define {variant} {function}_c".encode(), 0),
        ):
            put(engine, folder, {"library/plain.h": content})
            assert follow_commands(engine, folder, program, "library").status == status


@plain_group
def test_a_variant_whose_cases_mostly_cannot_fail_does_not_pass_in_shards_either(tmp_path):
    common = "x86-avx2", "--functions", DATA / "plain.yaml", "-k", "sum_gives_up"
    done, _ = run_test(tmp_path / "whole", *common, expect=4)
    assert "INCOMPLETE: " in done.stdout and "Narrow its tolerance" in done.stdout
    for shard in 1, 2:
        run_test(tmp_path / f"parts/{shard}", *common, "--shard", f"{shard}/2", expect=None)
    crosslane("report", tmp_path / "parts", "--out", tmp_path / "merged", expect=4)


def test_the_sanitizer_sees_an_over_read_that_alignment_hides(tmp_path):
    shutil.copy(DATA / "plain.h", tmp_path)
    declared = """
headers: [plain.h]
functions:
  peak: {reference: peak_c, variants: [peak_masked], returns: i32,
         arguments: ["in i8 x[n] align 16", "size n 0..20"]}
"""
    path = write_files(tmp_path, {"functions.yaml": declared})
    results = run_test(tmp_path / "out", "x86-avx2", "--functions", path, "--sanitize", expect=1)[1]
    assert symptoms(results["targets"]["x86-avx2"]) == {"peak/peak_masked": {"bad-address"}}


def check_cpus(results, unseen=()):
    for target, run in results["targets"].items():
        found = symptoms(run)
        planted = {
            kernel: {CPU_FAULTS[variant]}
            for kernel in found
            for function, variant in [kernel.split("/")]
            if variant in CPU_FAULTS.keys() - unseen and function not in COVERED_BY_TOLERANCE
        }
        assert {kernel: own for kernel, own in found.items() if own} == planted, target
        assert 0 < len(planted) < len(found)


@pytest.fixture(scope="module")
def cpus(tmp_path_factory):
    out, targets = tmp_path_factory.mktemp("cpus"), ("x86-avx2", "arm-i8mm", "riscv-vl256")
    return out, *run_test(out, *targets, "--functions", DATA / "cpus.yaml", expect=1)


@cpus_group
def test_neither_luck_nor_a_fallback_earns_a_pass(cpus):
    check_cpus(cpus[2])
    assert {kernel.partition("/")[2] for kernel in findings_of(cpus[2])} == CPU_FAULTS.keys()


@cpus_group
@pytest.mark.parametrize(
    ("kernel", "note"),
    [
        ("average/average_keeps_vxrm", "only with junk"),
        ("last_arm/last_upper_half", "only with junk"),
        ("inverse_x86/inverse_rough", "only with estimates as rough"),
        ("add_riscv/add_vl_is_maximum", "only when vsetvl splits"),
    ],
)
def test_such_a_finding_names_its_freedom_and_replays(cpus, kernel, note):
    finding = findings_of(cpus[2])[kernel]
    assert note in "; ".join(finding.remarks)
    replayed = crosslane(
        "repro", cpus[0] / finding.failure["bundle"], "--engine", "rootfs", expect=1
    )
    assert "as recorded" in replayed.stdout


@cpus_group
def test_a_real_cpu_gives_the_same_verdicts(tmp_path):
    done, results = run_test(
        tmp_path, "x86-avx2", "--native", "--functions", DATA / "cpus.yaml", expect=1
    )
    check_cpus(results, unseen={"flip_below_stack"})  # only an emulated runner has such traps
    assert "traced to their target's instructions: 8/11 on x86-avx2" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_same_holds_on_the_other_cpus(tmp_path, compiler):
    targets = ["ppc-power9", "s390x-vxe", "arm-sve256", "riscv-vl128"]
    if compiler == "gcc":  # clang builds no runner for these
        targets += ["loong-lasx", "armv7-neon"]
    options = "--functions", DATA / "cpus.yaml", "--compiler", compiler
    done, results = run_test(tmp_path, *targets, *options, expect=1)
    check_cpus(results)
    assert "power/power_rough on ppc-power9" in done.stdout
    assert "power_rough relies on an estimate" in done.stdout


def test_a_new_constant_does_not_make_an_old_fault_new(tmp_path):
    folder = copy_example(tmp_path)
    source = folder / "src/pixels_avx2.c"
    start = "size_t i = 0;"
    edit(source, start, f"if (n > 70) return 7; {start}", after="difference_avx2")
    commit_all(folder)
    edit(source, start, f"if (n == 0) return 0; {start}", after="difference_avx2")
    edit(
        source,
        "if (n > 70)",
        "if (n == 7001) return n - 6994 + *(volatile char *)a * 0; if (n > 70)",
    )
    options = "--functions", folder, "--baseline", "HEAD", "-k", "difference"
    results = run_test(tmp_path / "out", "x86-avx2", *options, expect=0)[1]
    cases = results["targets"]["x86-avx2"]["cases"]
    assert {case["verdict"] for case in cases if case["shape"]["n"] == 7001} == {"known"}
