"""How failures are grouped, counted and described."""

import re

import pytest

from crosslane.reports.summary import Summary
from results_support import case, results, shaped, target

# The shapes of a dot product's families. Only some families have more than two rows.
SHAPES = [
    *((family, k, 2) for family in ("random", "exact") for k in range(1, 41)),
    *(("long", k, 1) for k in (4096, 11008, 14336)),
    *(
        (family, k, 4)
        for family in ("large-scales", "tiny-weights", "zero-blocks")
        for k in (1, 75)
    ),
    *[("same-sign", 1, 2), ("same-sign", 75, 2), ("same-sign", 14336, 1)],
    *[("extreme", 1, 24), ("extreme", 75, 24), ("extreme", 4096, 2)],
]


@pytest.mark.parametrize(
    ("fails", "words"),
    [
        (
            lambda family, k, m: family in ("large-scales", "extreme") and m > 2,
            "the extreme and large-scales families only",
        ),
        (lambda family, k, m: family == "extreme" and m > 2, "the extreme family only"),
        (
            lambda family, k, m: family in ("same-sign", "extreme") and k > 1,
            "the extreme and same-sign families only",
        ),
        (lambda family, k, m: k % 2, "odd lengths only"),
        (
            lambda family, k, m: k % 16 == 6,
            "a count of elements that leaves 6 when divided by 16 only",
        ),
        (lambda family, k, m: k > 30, "31 or more elements only"),
    ],
)
def test_a_pattern_names_a_size_only_if_the_size_is_what_matters(fails, words):
    cases = [shaped(family, fails(family, k, m), k=k, m=m) for family, k, m in SHAPES]
    (finding,) = Summary(results({"arm": target(cases)})).findings
    assert finding.remarks == [words]


def test_no_size_is_blamed_when_only_other_data_has_larger_ones():
    cases = [shaped(family, family != "extreme", k=k, m=m) for family, k, m in SHAPES if m != 1]
    cases = [one for one in cases if one["shape"]["k"] < 100]
    (finding,) = Summary(results({"arm": target(cases)})).findings
    assert finding.remarks == []


@pytest.mark.parametrize(("rows", "remarks"), [(8, ["8 or fewer rows only"]), (64, [])])
def test_no_count_of_rows_is_blamed_if_a_product_with_more_fails_too(rows, remarks):
    cases = [shaped("random", m <= 8, m=m) for m in range(1, 30)]
    cases.append(shaped("random", True, "mul_mat", m=rows, path="plain"))
    (finding,) = Summary(results({"arm": target(cases)})).findings
    assert (finding.also_fails, finding.remarks) == (["mul_mat/f16"], remarks)


def repacked(kind, is_broken):
    return [
        shaped(
            family, is_broken and strided and n >= 4, "mul_mat_repack", kind, n=n, strided=strided
        )
        for family, strided, counts in [("shapes", 0, range(1, 60)), ("strided", 1, (3, 4, 5, 9))]
        for n in counts
    ]


def test_a_kernel_is_listed_only_under_the_targets_on_which_it_fails():
    runs = {
        "x86": target(repacked("q4_0", True) + repacked("q2_K", True) + repacked("q6_K", False)),
        "arm": target(repacked("q4_0", True) + repacked("q2_K", False) + repacked("q6_K", True)),
    }
    summary = Summary(results(runs))
    (finding,) = summary.findings
    assert summary.finding_fields(finding)[:5] == [
        ("cases", "12"),
        ("fails on", "x86 (3 cases)"),
        ("also fails", "mul_mat_repack/q4_0 on x86, arm (6 cases)"),
        ("also fails", "mul_mat_repack/q6_K on arm (3 cases)"),
        ("pattern", "strided rows and 4 or more activation rows only"),
    ]


def showing(symptom, record):
    if "failure" in record:
        record["failure"]["symptom"] = symptom
    return record


def test_a_few_strided_calls_of_many_types_blame_their_driver():
    symptoms = {"q2_K": "wrong-value", "q3_K": "out-of-bounds-read", "q4_K": "unwritten-output"}
    cases = [
        showing(symptom, shaped("pairs", n == 9, "mul_mat", kind, n=n, strided=n % 2))
        for kind, symptom in symptoms.items()
        for n in range(1, 12)
    ]
    own_fault = [shaped("pairs", n == 2, "mul_mat", "q5_K", n=n, strided=0) for n in range(1, 12)]
    findings = Summary(results({"x86": target(cases + own_fault)})).findings
    assert [list(one.counts) for one in findings] == [
        [f"mul_mat/{kind}" for kind in symptoms],
        ["mul_mat/q5_K"],
    ]


@pytest.mark.parametrize(("lines", "count"), [((7, 7, 7), 1), ((7, 8, 9), 3)])
def test_one_assert_that_stops_many_types_is_one_finding(lines, count):
    cases = [shaped("batch", True, "mul_mat_id", kind) for kind in ("q2_K", "q3_K", "q4_K")]
    for one, line in zip(cases, lines, strict=True):
        one["failure"] = {"symptom": "abort", "detail": f"SIGABRT: moe.cpp:{line}: m % 16 failed"}
    assert len(Summary(results({"x86": target(cases)})).findings) == count


@pytest.mark.parametrize(("overruns", "count"), [(range(21, 80, 2), 1), (range(60, 80, 2), 2)])
def test_symptoms_with_one_pattern_are_one_finding(overruns, count):
    cases = [
        showing("out-of-bounds-write", shaped("random", True, k=k))
        if k in overruns
        else shaped("random", k % 2, k=k)
        for k in range(1, 80)
    ]
    findings = Summary(results({"x86": target(cases)})).findings
    assert len(findings) == count
    if count == 1:
        assert findings[0].remarks == ["odd lengths only", "other cases show out-of-bounds-write"]


def test_the_findings_count_every_failure_once():
    """The products fail because the dot product does, and that because its quantizer does."""
    kernels = [
        *((op, "q4_0") for op in ("mul_mat_id", "mul_mat", "vec_dot")),
        *((op, "q8_0") for op in ("get_rows", "dequantize", "quantize")),
        ("rms_norm", "f32"),
    ]
    cases = [case(n, "mismatch", *one, activation="q8_0") for one in kernels for n in (1, 2)]
    summary = Summary(results({"x86": target(cases)}))
    fields = [field for one in summary.findings for field in summary.finding_fields(one)]
    assert len(summary.findings) < len(kernels)
    assert sum(int(text) for label, text in fields if label == "cases") == len(cases)
    assert sum(map(int, re.findall(r"\((\d+) cases\)", str(fields)))) == len(cases)


def test_a_rerun_command_keeps_a_whole_path_only_on_its_own_machine(tmp_path):
    arguments = ["--ggml", str(tmp_path), "--gguf", "/no/such/a b.gguf", "--matrix", "ci/m.yaml"]
    summary = Summary(results({"x86": target([case(1, "mismatch")])}, arguments=arguments))
    rest = "--gguf 'a b.gguf' --matrix ci/m.yaml -k 'vec_dot-q8_0-random[k=32]'"
    for here, folder in (False, tmp_path.name), (True, tmp_path):
        fields = dict(summary.finding_fields(summary.findings[0], here=here))
        assert fields["rerun"] == f"crosslane test x86 --ggml {folder} {rest}"
