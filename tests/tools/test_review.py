"""`crosslane review` on a copy of the bundled library."""

import html
import json
import shutil

import pytest

from review_support import Repository
from support import copy_library, crosslane, run_test

Q8_0 = "native/kernels/x86/q8_0.c"
HEADER = "native/kernels/x86/small_blocks.h"
Q6_K = "native/kernels/riscv/dot_q6_K_template.h"
RETURN = "    return dot_small_blocks("
FEW = "-k", "vec_dot-q8_0-random or vec_dot-q4_K-random or dequantize-q8_0-random"
ON_X86 = "main", "x86-avx2", *FEW


@pytest.fixture
def library(tmp_path):
    copy_library(tmp_path / "work")
    (tmp_path / "work/README.md").write_text("Kernels\n")
    return Repository(tmp_path / "work", tmp_path / "out").commit()


def states(review):
    return {line["state"] for line in review["lines"]}


def test_a_comment_and_docs_pass_without_a_toolchain(library, tmp_path):
    library.git("checkout", "-qb", "topic")
    library.edit(Q8_0, "// q8_0 weights.", "// Weights of <b>q8_0</b>.")
    library.git("commit", "-qam", "Reword")
    library.edit("README.md", "Kernels", "Fast kernels")
    review = library.review(expect=0, CROSSLANE_CACHE=tmp_path / "cache")
    assert (review["verdict"], review["targets"]) == ("pass", [])
    assert review["base"] == library.git("rev-parse", "main")
    assert review["head"] == library.git("rev-parse", "topic")
    assert library.line(Q8_0, "Weights of")["state"] == "no-code"
    assert review["out_of_scope"] == ["README.md"]
    assert not list((tmp_path / "cache").glob("toolchains/*"))
    assert "&lt;b&gt;q8_0" in (library.out / "review.html").read_text()


def test_the_default_base_is_where_the_branch_left_the_default_branch(library):
    start = library.git("rev-parse", "main")
    library.edit(Q8_0, RETURN, "    return 1 + dot_small_blocks(")
    library.git("commit", "-qam", "Later, on main")
    library.git("checkout", "-qb", "topic", start)
    library.git("commit", "--allow-empty", "-qm", "On the topic")
    review = library.review("riscv-*", expect=0)  # a first word that is no revision is a target
    assert (review["base"], review["lines"]) == (start, [])


def test_no_repository_and_an_unknown_revision_are_bad_input(library, tmp_path):
    done = crosslane("review", "nonesuch", "--out", library.out, cwd=library.folder, expect=2)
    assert "'nonesuch' is no revision" in done.stderr
    shutil.rmtree(library.folder / ".git")
    done = crosslane("review", "--kernels", library.folder, "--out", library.out, expect=2)
    assert "in no git repository" in done.stderr


def test_a_right_change_passes_with_its_cost_and_its_mutants(library):
    added = "    const int64_t blocks = n / CL_BLOCK;\n    int unused;\n    (void)unused;\n"
    added += "    if (blocks > 1)\n        n = blocks * 32;\n"  # which the optimizer merges away
    library.edit(Q8_0, RETURN, added + RETURN)
    review = library.review(*ON_X86, "--mutants", 2, expect=0)
    assert (review["verdict"], review["targets"], states(review)) == (
        "pass",
        ["x86-avx2"],
        {"run", "no-code"},
    )
    assert library.line(Q8_0, "(void)unused")["state"] == "no-code"
    assert library.line(Q8_0, "n = blocks * 32")["targets"] == ["x86-avx2"]
    [run] = review["runs"]
    assert "reached by vec_dot/q8_0" in run["why"]
    assert "q4_K" not in run["why"]
    [cost] = review["costs"]
    assert cost["workload"] == "vec_dot[q8_0]"
    assert cost["head"] > cost["base"] > 0
    assert review["mutants"]["planted"] == 2
    assert {one["line"] for one in review["mutants"]["survivors"]} <= {
        n["line"] for n in review["lines"]
    }
    for part in review["base"], review["compilers"][0], "crosslane review", "4 of 4 changed lines":
        assert part in library.text


def test_untested_lines_make_it_incomplete_and_say_what_hides_them(library):
    added = """\
    if (n == 1234567 * CL_BLOCK) {
        n = 64; // a conditional move, whose instructions always run
    }
    if (n == 7654321 * CL_BLOCK) {
        return half_to_float(*(const cl_half *)weights);
    }
#if defined(__wasm_simd128__)
    n = 0;
#endif
"""
    library.edit(Q8_0, RETURN, added + RETURN)
    library.edit(Q6_K, "return sum + 0.0f;", "return sum + 1.0f;")
    review = library.review(*ON_X86, expect=4)
    assert review["verdict"] == "incomplete"
    assert library.line(Q8_0, "1234567")["state"] == "run"
    for text in "n = 64;", "return half_to_float":
        line = library.line(Q8_0, text)
        assert (line["state"], line["targets"]) == ("not-run", [])
        assert "none takes this branch" in line["reason"]
    hidden = library.line(Q8_0, "n = 0;")
    assert hidden["state"] == "not-compiled"
    assert "#if defined(__wasm_simd128__)" in hidden["reason"]
    assert "riscv-vl128" in library.line(Q6_K, "sum + 1.0f")["reason"]
    assert "Not tested" in library.text
    assert library.review(*ON_X86, "--allow-untested", expect=0)["verdict"] == "incomplete"

    arguments = "x86-avx2", *FEW, "--kernels", library.folder, "--baseline", "main"
    done, results = run_test(library.out, *arguments, expect=0)
    unrun = {one["file"]: one["lines"] for one in results["unrun_changes"]}
    assert library.line_of(Q8_0, "return half_to_float") in unrun[Q8_0]
    assert library.line_of(Q8_0, "1234567") not in unrun[Q8_0]
    assert "changed lines never ran" in done.stdout.splitlines()[-1]


def test_a_wrong_change_fails_and_its_fix_is_credited(library):
    library.edit(Q8_0, RETURN, "    return 1.0f + dot_small_blocks(")
    review = library.review(*ON_X86, expect=1)
    [finding] = review["findings"]
    assert (finding["kernel"], finding["function"]) == ("vec_dot/q8_0", "cl_dot_q8_0_avx2")
    assert (review["verdict"], finding["file"]) == ("fail", Q8_0)
    assert (library.out / finding["bundle"]).is_file()
    assert library.text.index("Broken") < library.text.index("Lines:")

    library.commit()
    library.edit(Q8_0, "return 1.0f + dot", "return dot")
    review = library.review(*ON_X86, expect=0)
    assert [one["kernel"] for one in review["fixed"]] == ["vec_dot/q8_0"]
    assert not (library.out / finding["bundle"]).exists()


@pytest.mark.slow
def test_an_old_fault_does_not_fail_a_change_but_cannot_vouch_for_it(library):
    library.edit(Q8_0, RETURN, "    return 1e9f + dot_small_blocks(")
    library.commit()
    library.edit(Q8_0, "1e9f", "1.0e9f")
    review = library.review(*ON_X86, expect=4)
    assert "fail in the base too" in library.line(Q8_0, "1.0e9f")["reason"]
    assert review["still_failing"][0]["kernel"] == "vec_dot/q8_0"


@pytest.mark.slow
def test_a_change_that_does_not_compile_fails(library):
    library.edit(Q8_0, RETURN, "    return nonesuch + dot_small_blocks(")
    assert "nonesuch" in library.review(*ON_X86, expect=1)["broken"][0]


@pytest.mark.slow
def test_clang_is_tried_when_it_is_named_and_not_because_it_was_fetched(library, engine):
    library.edit(Q8_0, RETURN, "    int nested(void) { return 0; }\n    n += nested();\n" + RETURN)
    assert "clang" in library.review(*ON_X86, expect=0)["remarks"][-1]
    [broken] = library.review(*ON_X86, "--compiler", "clang", expect=1)["broken"]
    assert broken.startswith("With clang for x86-avx2")


@pytest.mark.slow
def test_a_fault_at_one_vlen_is_found_among_all_that_share_the_code(library):
    fault = "if (__riscv_vsetvlmax_e8m1() == 64)\n        sum *= 2;\n    return sum + 0.0f;"
    library.edit(Q6_K, "return sum + 0.0f;", fault)
    review = library.review("-k", "vec_dot and random", expect=1)
    assert {f"riscv-vl{vlen}" for vlen in (128, 256, 512, 1024)} <= {*review["targets"]}
    assert all(name.startswith("riscv") and name != "riscv-scalar" for name in review["targets"])
    assert [one["targets"] for one in review["findings"]] == [["riscv-vl512"]]
    assert library.line(Q6_K, "sum *= 2")["targets"] == ["riscv-vl512"]


@pytest.mark.slow
def test_a_line_that_only_clang_keeps_is_run_with_clang(library):
    branch = "#if defined(__riscv_zvfhmin)\n    sum += 1.0f;\n#endif\n    return sum + 0.0f;"
    library.edit(Q6_K, "    return sum + 0.0f;", branch)
    review = library.review("main", "riscv-vl128", "-k", "vec_dot-q6_K-random", expect=1)
    assert [(run["target"], run["compiler"]) for run in review["runs"]] == [
        ("riscv-vl128", "clang")
    ]
    assert "--compiler clang" in dict(review["findings"][0]["fields"])["rerun"]


@pytest.mark.slow
def test_a_macro_in_a_header_reaches_the_kernels_that_use_it(library):
    library.edit(
        HEADER, "typedef struct {", "#define SAME(x) (x)\n#define IDLE 1\ntypedef struct {"
    )
    library.edit(HEADER, "return fold8(sums);", "return SAME(fold8(sums));")
    library.commit()
    library.edit(HEADER, "SAME(x) (x)", "SAME(x) (-(x))")
    review = library.review(*ON_X86, expect=1)
    assert review["findings"][0]["kernel"] == "vec_dot/q8_0"
    assert "all cases" not in review["runs"][0]["why"]
    library.edit(HEADER, "(-(x))", "((x))")
    library.edit(HEADER, "IDLE 1", "IDLE 2")
    library.review(*ON_X86, expect=0)
    assert [library.line(HEADER, f"#define {name}")["state"] for name in ("SAME", "IDLE")] == [
        "run",
        "no-code",  # since nothing names it
    ]


@pytest.mark.slow
def test_a_changed_condition_accounts_for_the_lines_that_it_lets_in(library):
    library.edit(Q8_0, RETURN, "#if defined(NEVER)\n    n -= CL_BLOCK;\n#endif\n" + RETURN)
    library.commit()
    library.edit(Q8_0, "defined(NEVER)", "defined(NEVER) || defined(__AVX2__)")
    library.review(*ON_X86, expect=1)
    assert library.line(Q8_0, "n -= CL_BLOCK;")["state"] == "run"
    library.edit(Q8_0, "__AVX2__", "OTHER")
    assert states(library.review(*ON_X86, expect=4)) == {"not-compiled"}


@pytest.mark.slow
def test_a_deletion_counts_through_the_lines_around_it(library):
    rare = "    if (n == 7654321 * CL_BLOCK) {\n        weights = activations;\n    }\n"
    library.edit(Q8_0, RETURN, f"{rare}    n += 0;\n{RETURN}")
    library.commit()
    library.edit(Q8_0, "    n += 0;\n", "")
    assert states(library.review(*ON_X86, expect=0)) == {"run"}
    library.edit(Q8_0, "        weights = activations;\n", "")
    assert "not-run" in states(library.review(*ON_X86, expect=4))


@pytest.mark.slow
def test_a_renamed_file_a_table_and_a_build_file_run_all_cases(library):
    def runs_all(cause, expect=0):
        review = library.review(*ON_X86, expect=expect)
        assert cause in review["runs"][0]["why"]
        assert review["runs"][0]["cases"] == len(all_cases)
        library.git("reset", "-q", "--hard")
        return review

    _, results = run_test(library.out, "x86-avx2", *FEW, expect=0)
    all_cases = results["targets"]["x86-avx2"]["cases"]
    library.git("mv", Q8_0, "native/kernels/x86/bytes.c")
    assert runs_all("commands of the build differ")["lines"] == []
    included = "include(GNUInstallDirs)"
    library.edit("native/CMakeLists.txt", included, f"add_compile_definitions(A=1)\n{included}")
    runs_all("commands of the build differ")
    library.edit("native/kernels/tables.c", "-127", "-126")
    assert states(runs_all("all cases", expect=4)) == {"not-run"}


@pytest.mark.slow
def test_compare_says_when_changed_code_never_ran(library):
    rare = "    if (n == 7654321 * CL_BLOCK)\n        return half_to_float(*(cl_half *)weights);\n"
    library.edit(Q8_0, RETURN, rare + RETURN)
    options = "x86-avx2", "-k", "vec_dot[q8_0]", "--engine", "rootfs", "--out", library.out
    done = crosslane("compare", "main", ".", *options, cwd=library.folder, expect=0)
    assert "1 changed line never ran" in done.stdout
    unrun = json.loads((library.out / "compare.json").read_text())["unrun_changes"]
    assert unrun == [{"file": Q8_0, "lines": [library.line_of(Q8_0, "return half_to")]}]


@pytest.mark.slow
@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_shows_the_diff_with_each_state(library, browser, width):
    library.edit(Q8_0, RETURN, "    if (n == 7654321 * CL_BLOCK)\n        return 1.0f;\n" + RETURN)
    library.review(*ON_X86, expect=4)
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((library.out / "review.html").as_uri())
    rows = [
        html.unescape(" ".join(row.split())) for row in page.locator(".row.added").all_inner_texts()
    ]
    assert rows == ["run 11 + if (n == 7654321 * CL_BLOCK)", "not-run 12 + return 1.0f;"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.slow
def test_an_edit_that_changes_only_another_architecture_s_tokens_is_tried_there(library):
    file, start = "native/kernels/generic/q8_0.c", "float cl_dot_q8_0_generic("
    macro = "#ifdef __arm__\n#define FOLDED 1\n#else\n#define FOLDED CL_BLOCK_LANES\n#endif\n"
    library.edit(file, start, macro + start)
    library.commit()
    library.edit(file, "(lanes, CL_BLOCK_LANES)", "(lanes, FOLDED)", start)
    assert library.review("main", *FEW, expect=1)["targets"] == ["armv7-neon"]
