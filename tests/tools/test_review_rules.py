"""Ways in which a review could pass wrong or untested code, or fail right code."""

import pytest

from changes import (
    FAST,
    FILE,
    HEADER,
    LOOKUP,
    PLAIN,
    START,
    TAIL,
    TEMPLATES,
    apply,
    tiny_repository,
)

ON_X86 = "main", "x86-avx2"
RARE = FAST, START, f"{START}    if (n == 77777) {{ y[0] = 0; return; }}\n"
SOME_OFF = FAST, "2 * halves", "2.002f * halves"
ODD_TAILS = FAST, TAIL, "y[i] = 0;"


@pytest.fixture
def tiny(tmp_path):
    return tiny_repository(tmp_path)


def review(tiny, *steps, base=(), options=(), expect):
    if base:
        apply(tiny, base)
        tiny.commit()
    apply(tiny, steps)
    return tiny.review(*ON_X86, *options, expect=expect)


def broken_kernels(result):
    return {kernel for finding in result["findings"] for kernel in finding["kernels"]}


def test_a_change_of_indentation_in_the_functions_file_is_code(tiny):
    result = review(tiny, (FILE, "    defines:", "defines:"), expect=1)
    assert broken_kernels(result) == {"scale/scale_fast"}


def test_a_function_that_one_caller_absorbs_is_tested_in_the_other_too(tiny):
    result = review(tiny, (FAST, "return 2;", "return 4;"), expect=1)
    assert broken_kernels(result) == {"square/square_fast"}


def test_a_new_constructor_runs_all_cases(tiny):
    early = "uint32_t bias;\n__attribute__((constructor)) static void early(void) { bias = 1; }"
    steps = (FAST, "uint32_t bias;", early), (FAST, "2 * halves", "halves * 2")
    assert broken_kernels(review(tiny, *steps, expect=1)) == {"scale/scale_fast"}


@pytest.mark.parametrize(
    "step",
    [
        (FAST, TAIL, "y[i] = x[i] * FACTOR + (n > 99 &&\n            x[0]);"),
        (TEMPLATES, "    return", "    if (index > 99)\n        return 0;\n    return"),
    ],
    ids=["an arm of &&", "a constexpr function"],
)
def test_a_part_of_a_statement_that_never_runs_is_untested(tiny, step):
    result = review(tiny, step, expect=4)
    untested = [line for line in result["lines"] if line["state"] == "not-run"]
    assert [line["line"] for line in untested] in ([17], [4])
    assert "Widen a range" in untested[0]["next_step"]


def test_emptying_a_branch_that_never_runs_is_untested(tiny):
    review(tiny, (FAST, "y[0] = 0; return;", ""), base=[RARE], expect=4)


def test_deleting_the_source_of_a_target_that_is_left_out_does_not_pass(tiny):
    listed = "  - src/fast.c\n"
    base = [
        ("src/neon.c", "", "int neon(int x) { return x; }\n"),
        (FILE, listed, f"{listed}  - {{path: src/neon.c, needs: [neon]}}\n"),
    ]
    steps = ("src/neon.c", "", None), (FILE, "  - {path: src/neon.c, needs: [neon]}\n", "")
    assert review(tiny, *steps, base=base, expect=None)["verdict"] != "pass"


@pytest.mark.parametrize(
    ("condition", "found"), [("n != 5", "failed-assert"), ("nonesuch", "nonesuch")]
)
def test_asserts_are_compiled_and_run(tiny, condition, found):
    base = [
        (FILE, "when:", "defines: {NDEBUG: 1}\nwhen:"),
        (HEADER, "#include <s", "#include <assert.h>\n#include <s"),
    ]
    review(tiny, (FAST, START, f"{START}    assert({condition});\n"), base=base, expect=1)
    assert found in tiny.text


@pytest.mark.parametrize(
    "step",
    [
        (FILE, '"size n 0..12"', '"size n 0..12 step 2"'),
        (FILE, "relative: 1e-5", "relative: 0.3"),
        (FILE, "out u32 y[n]", "out u32 y[n] valid n / 2"),
    ],
    ids=["step", "tolerance", "valid"],
)
def test_a_narrower_declaration_is_lost_coverage(tiny, step):
    result = review(tiny, step, expect=1)
    assert result["lost"] and "Crosslane-Accept: lost-coverage" in tiny.text


def test_an_old_fault_may_not_get_worse_unless_that_is_accepted(tiny):
    worse = FAST, "2.002f", "-2000.0f"
    review(tiny, worse, base=[SOME_OFF], expect=1)
    assert "--accept-changed-outputs" in tiny.text
    result = review(tiny, options=["--accept-changed-outputs", "--allow-untested"], expect=0)
    assert "accepted: changed outputs" in result["headline"]


def test_a_constant_that_the_reference_shares_is_a_changed_output(tiny):
    result = review(tiny, (HEADER, "FACTOR 3", "FACTOR 30"), expect=1)
    assert [finding["symptom"] for finding in result["findings"]] == ["changed-output"]


def test_a_renamed_size_leaves_an_old_failure_known(tiny):
    old = '["out u32 y[n]", "in u32 x[n] 0..99", "size n 0..12"]'
    new = '["out u32 y[m]", "in u32 x[m] 0..99", "size m 0..12"]'
    assert not review(tiny, (FILE, old, new), base=[ODD_TAILS], expect=0)["findings"]


def test_guards_declarations_and_dearer_code_pass(tiny):
    guard = "    if (!y)\n        abort();\n    for (volatile int idle = 0; idle < 99; idle++) {}\n"
    steps = [
        (FAST, '#include "tiny.h"', '#include "tiny.h"\n#include <stdlib.h>'),
        (FAST, START, START + guard),
        (TEMPLATES, "<typename T>", "<class T>"),
    ]
    result = review(tiny, *steps, expect=0)
    assert max(cost["head"] / cost["base"] for cost in result["costs"]) > 1.5


def test_a_trailer_accepts_untested_code_and_the_headline_says_so(tiny):
    tiny.git("checkout", "-qb", "topic")
    apply(tiny, [RARE])
    tiny.git("commit", "-qam", "Rare\n\nCrosslane-Accept: untested only huge rows get there")
    result = review(tiny, expect=0)
    assert result["verdict"] == "incomplete"
    assert "accepted: 1 untested line (only huge rows get there)" in result["headline"]


def test_a_change_cannot_add_its_own_path_to_untested(tiny):
    listed = "crosslane.yaml", "", "version: 1\nuntested: [src/fast.c]\n"
    options = "--matrix", "crosslane.yaml"
    base = [("crosslane.yaml", "", "version: 1\n")]
    assert review(tiny, RARE, listed, base=base, options=options, expect=1)["lost"]
    tiny.git("checkout", FAST)
    tiny.commit()
    assert "by the matrix file" in review(tiny, RARE, options=options, expect=0)["headline"]


def test_the_targets_do_not_depend_on_what_was_fetched(tiny):
    apply(tiny, [(PLAIN, "x * x", "x * (x + 0)")])
    result = tiny.review("main", expect=0)
    assert result["targets"] == ["x86-avx2", "arm-i8mm", "riscv-vl128", "riscv-vl256"]


@pytest.mark.xdist_group("browser")
def test_the_page_leads_from_a_finding_to_its_line_and_from_a_gap_to_a_step(tiny, browser):
    steps = RARE, (FAST, TAIL, "y[i] = x[i];"), (LOOKUP, "at(squares, x)", "at(squares, x + 0)")
    [finding] = review(tiny, *steps, expect=1)["findings"]
    assert "x u32[1] = {" in dict(finding["fields"])["shrunk to"]
    assert finding["suspects"] == [[FAST, tiny.line_of(FAST, "y[i] = x[i];")]]
    for width in 390, 1280:
        with browser.new_page(viewport={"width": width, "height": 800}) as page:
            page.goto((tiny.out / "review.html").as_uri())
            page.get_by_role("link", name=f"{FAST}:{finding['line']}").first.click()
            assert "y[i] = x[i];" in page.locator(":target").inner_text()
            bundle = page.get_by_role("link", name=".zip").first.get_attribute("href")
            assert (tiny.out / bundle).is_file()
            assert page.get_by_text("Widen a range").last.is_visible()
            assert page.evaluate("document.documentElement.scrollWidth") <= width
