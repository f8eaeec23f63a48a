"""Ways in which a review could pass wrong or untested code, or fail right code."""

import html
import re
import shutil

import pytest

from changes import (
    FAST,
    FILE,
    FLIP,
    HEADER,
    LOOKUP,
    PLAIN,
    START,
    TAIL,
    TEMPLATES,
    apply,
    tiny_repository,
)
from crosslane.results.scope import scope_of
from crosslane.support import paths
from support import ROOT, run_test

ON_X86 = "main", "x86-avx2"
RARE = FAST, START, f"{START}    if (n == 77777) {{ y[0] = 0; return; }}\n"
SOME_OFF = FAST, "2 * halves", "2.002f * halves"
RVV_VARIANT = "[{symbol: scale_fast, needs: [rvv]}]"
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


def test_a_function_that_runs_once_is_judged_by_all_that_rely_on_it(tiny):
    lazy = """static uint32_t table[13];
static void fill(void) {
    for (int n = 0; n < 13; n++)
        table[n] = 0;
}
void scale_fast(uint32_t *y, const uint32_t *x, size_t n) {
    static int is_filled;
    if (!is_filled)
        fill(), is_filled = 1;
    n -= table[n];
"""
    base = [(FAST, "void scale_fast(uint32_t *y, const uint32_t *x, size_t n) {\n", lazy)]
    result = review(tiny, (FAST, "table[n] = 0;", "table[n] = n == 10;"), base=base, expect=1)
    assert "all cases" in result["runs"][0]["why"]


@pytest.mark.parametrize("ending", ["hxx", "tcc"])
def test_unreached_code_counts_whatever_its_file_is_called(tiny, ending):
    text = (tiny.folder / TEMPLATES).read_text()
    file = f"include/squares.{ending}"
    base = [(TEMPLATES, "", None), (file, "", text), (LOOKUP, "squares.ipp", f"squares.{ending}")]
    rare = file, "    return", "    if (index > 99)\n        return 0;\n    return"
    review(tiny, rare, base=base, expect=4)
    assert tiny.line(file, "return 0;")["state"] == "not-run"


def test_a_line_of_a_build_file_that_cmake_never_evaluates_is_untested(tiny):
    script = """cmake_minimum_required(VERSION 3.20)
project(tiny C CXX)
add_library(tiny STATIC src/plain.c src/fast.c src/lookup.cpp)
target_include_directories(tiny PUBLIC include)
if(TINY_NATIVE)
  target_compile_options(tiny PRIVATE -march=native)
endif()
"""
    functions = (tiny.folder / FILE).read_text().partition("functions:")[2].partition("  flip:")[0]
    declared = f"headers: [tiny.h]\ncmake: {{path: ., target: tiny}}\nfunctions:{functions}"
    base = [("CMakeLists.txt", "", script), (FILE, "", declared)]
    stop = "CMakeLists.txt", "endif()", "  message(FATAL_ERROR no)\nendif()"
    review(tiny, stop, base=base, expect=4)
    line = tiny.line("CMakeLists.txt", "FATAL_ERROR")
    assert line["state"] == "not-run" and "TINY_NATIVE" in line["reason"]


def test_a_review_has_the_scope_of_a_test_and_counts_only_judged_cases(tiny):
    base = [(FILE, "relative: 1e-5", "relative: 1e4")]
    result = review(tiny, SOME_OFF, base=base, expect=4)
    options = "x86-avx2", "--functions", tiny.folder, "-k", "mean or square"
    results = run_test(tiny.out / "test", *options, expect=4)[1]
    said = {limit["text"] for limit in scope_of(results)}
    assert any(text.startswith("Unsupported") for text in said)
    assert said <= {limit["text"] for limit in result["scope"]}
    assert all(text in html.unescape(tiny.text) for text in said)
    cases = results["targets"]["x86-avx2"]["cases"]
    assert {case["verdict"] for case in cases if case["op"] == "mean"} == {"unsupported"}
    assert result["runs"][0]["cases"] == 0


def test_a_macro_and_a_prototype_that_nothing_names_need_no_case(tiny):
    added = "#define FOR_ANOTHER_BACKEND 4\nint elsewhere(int x);\n#define FACTOR"
    result = review(tiny, (HEADER, "#define FACTOR", added), expect=0)
    assert not result["targets"]


def test_a_branch_for_another_vector_length_names_that_target(tiny):
    short = "#ifdef __riscv_vector\n    if (__riscv_vlenb() == 16)\n        i = 0 * n;\n#endif\n"
    include = "#ifdef __riscv_vector\n#include <riscv_vector.h>\n#endif\nuint32_t bias;"
    apply(tiny, [(FAST, "uint32_t bias;", include), (FILE, "[scale_fast]", RVV_VARIANT)])
    tiny.commit()
    apply(tiny, [(FAST, START, START + short)])
    result = tiny.review("main", "riscv-vl256", "-k", "scale and not fast-path", expect=4)
    assert "riscv-vl128" in tiny.line(FAST, "0 * n")["next_step"]
    assert result["costs"]
    tiny.review("main", "-k", "scale and not fast-path", expect=0)


def test_what_a_review_remembers_is_lost_with_any_upgrade(tmp_path, monkeypatch):
    package = shutil.copytree(ROOT / "ci/crosslane", tmp_path / "ci/crosslane")
    shutil.copytree(ROOT / "native/runner", tmp_path / "native/runner")
    monkeypatch.setattr(paths, "_PACKAGE", package)
    versions = [paths.own_version.__wrapped__()]
    changed = "guest/junk.py", "config/functions/sizes.py", "formats/iqk.py"
    for path in *(package / one for one in changed), tmp_path / "native/runner/CMakeLists.txt":
        path.write_text(path.read_text() + "\n")
        versions.append(paths.own_version.__wrapped__())
    installed = paths.metadata.version
    monkeypatch.setattr(paths.metadata, "version", lambda n: installed(n) + "1" * (n == "gguf"))
    assert len({*versions, paths.own_version.__wrapped__()}) == 6


def test_the_headline_counts_kernels_and_the_page_has_one_total_of_lines(tiny):
    steps = ODD_TAILS, SOME_OFF, (LOOKUP, "    4,", "    5,"), (FLIP, "not %eax", "neg %eax")
    result = review(tiny, *steps, expect=1)
    assert len(broken_kernels(result)) == 4
    assert "and 1 more kernel;" in result["headline"]
    totals = re.findall(r"(\d+) changed lines", (tiny.out / "review.html").read_text())
    assert {*totals} == {"4"}


def test_a_macro_s_guard_against_null_only_has_to_compile(tiny):
    size = "struct row { size_t n; };\n#define SIZE(p) ((p) ? (p)->n : 0)\nuint32_t bias;"
    uses = "    struct row own = {n}, *p = &own;\n    n = SIZE(p);\n    n = p ? p->n : 0;\n"
    review(tiny, (FAST, START, START + uses), base=[(FAST, "uint32_t bias;", size)], expect=4)
    assert tiny.line(FAST, "n = SIZE(p)")["state"] == "run"
    assert tiny.line(FAST, "n = p ?")["state"] == "not-run"


SQUARE = "uint32_t square_fast(uint32_t x) {\n"
CPP_BASE = f"""\
struct Held {{
    uint32_t value;
    Held(uint32_t x) : value(x < 99 ? x : 1) {{}}
}};
static uint32_t given(uint32_t x, uint32_t step = 1) {{ return x * step; }}
{SQUARE}    x = given(Held(x).value, 1);
    if (x > 99) return 0;
    do {{
        if (x < 99) break;
    }} while (x-- > 100);
"""


def test_the_rarer_ways_to_skip_code_are_blocks_too(tiny):
    spelt = '    x += x > 99 and x % 2;\n    if (x > 999) printf("%u", given(*(&x)));\n'
    edits = {"x : 1)": "x : 2)", "step = 1": "step = 2", "99) return 0;": "99) ;"}
    edits |= {"x-- > 100": "x-- > 101", "    do {": f"{spelt}    do {{"}
    base = [(LOOKUP, SQUARE, CPP_BASE), (HEADER, "#include <s", "#include <stdio.h>\n#include <s")]
    review(tiny, *((LOOKUP, old, new) for old, new in edits.items()), base=base, expect=4)
    for text in "x : 2)", "step = 2", "99) ;", "x-- > 101", "and x % 2", "printf":
        assert tiny.line(LOOKUP, text)["state"] == "not-run", text


def test_case_ranges_labels_as_values_and_folded_functions_pass(tiny):
    added = """\
    switch (n) {
    case 0: break;
    case 2 ... 4: i = 0;
    }
    static void *const labels[] = {&&even, &&odd};
    goto *labels[n & 1];
odd:
    i = 0;
even:
"""
    folded = f"constexpr uint32_t twice(uint32_t n) {{ return 2 * n; }}\n{SQUARE}"
    folded += "    constexpr uint32_t two = twice(1);\n    x = x * two / 2;\n"
    review(tiny, (FAST, START, START + added), (LOOKUP, SQUARE, folded), expect=0)


def test_a_function_that_the_compiler_folds_is_judged_where_it_does_so(tiny):
    one = "constexpr uint32_t one(uint32_t n) { return n / n; }\n"
    one += 'extern "C" uint32_t at_run_time(uint32_t n) { return one(n); }\n'
    base = [
        (LOOKUP, SQUARE, f"{one}{SQUARE}    constexpr uint32_t by = one(1);\n    x *= by;\n"),
        (FAST, START, f"{START}    uint32_t at_run_time(uint32_t);\n    at_run_time(1);\n"),
    ]
    result = review(tiny, (LOOKUP, "n / n", "0 / n"), base=base, expect=1)
    assert broken_kernels(result) == {"square/square_fast"}


def test_an_assert_that_only_the_build_with_probes_trips_is_no_fault(tiny):
    base = [
        (FILE, "when:", "defines: {NDEBUG: 1}\nwhen:"),
        (HEADER, "#include <s", "#include <assert.h>\n#include <s"),
    ]
    # It sees a probe, as another assert might see a fault of the compiler.
    tripped = "    extern unsigned char *xl_hits;\n    assert(!xl_hits[0]);\n"
    review(tiny, (FAST, START, START + tripped), base=base, expect=0)


def test_one_abort_that_breaks_two_kernels_is_one_finding_at_its_line(tiny):
    [finding] = review(tiny, (FAST, "return 2;", "__builtin_abort();"), expect=1)["findings"]
    assert {*finding["kernels"]} == {"scale/scale_fast", "square/square_fast"}
    assert (finding["file"], finding["line"]) == (FAST, tiny.line_of(FAST, "__builtin_abort"))
