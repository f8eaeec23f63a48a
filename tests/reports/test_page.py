"""index.html, in headless Chromium."""

import html
import re
from xml.etree import ElementTree

import pytest
from markupsafe import Markup
from playwright.sync_api import expect

from crosslane.reports.document import EmbeddedReport
from crosslane.reports.results_files import report
from crosslane.reports.results_page import render_results_page
from crosslane.reports.summary import Summary
from results_support import HOSTILE, case, ended, hostile_results, results, shaped, target

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of some results, which must load nothing else and log no error."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    page, requests, problems = context.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in "console", "pageerror", "dialog":
        page.on(event, lambda problem: problems.append(problem))

    path = tmp_path / "index.html"

    def show(content, width=1280, comparison=None):
        report(content, tmp_path, verbose=True)
        if comparison:
            path.write_text(render_results_page(Summary(content), comparison), "utf-8")
        page.set_viewport_size({"width": width, "height": 720})
        page.goto(path.as_uri())
        return page

    yield show
    context.close()
    assert ({url.partition("?")[0] for url in requests}, problems) == ({path.as_uri()}, [])


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def two_targets():
    def cases(*verdicts):
        return [
            case(1, verdicts[0], kind="iq4_nl", digest=verdicts[0]),
            case(2, kind="iq4_nl"),
            case(1, verdicts[1], kind="q6_K"),
            case(1, "exact", op="quantize"),
        ]

    content = results(
        {"x86": target(cases("within", "within")), "riscv": target(cases("mismatch", "known"))}
    )
    content["targets"]["riscv"]["cases"][0]["failure"]["bundle"] = "failures/a b.zip"
    return content


def test_the_grid_says_each_verdict_without_colour(show):
    rows = show(two_targets()).locator("#grid tbody tr")
    assert rows.all_text_contents() == ["x86≈≈=", "riscv✕!="]
    label = rows.nth(1).get_by_role("button").first.get_attribute("aria-label")
    assert label == "vec_dot/iq4_nl on riscv: 1 mismatch, 1 within"


def test_bit_exactness_and_plots(show):
    page = show(two_targets())
    assert page.locator("#agreement tbody tr").first.locator("td").all_text_contents() == [
        "·",
        "75.0 % same3/4",
    ]
    bars = sorted(page.locator("#histogram rect").all_text_contents())
    assert bars == ["2 over the bound", "2 with no error", "4 up to 32 %"]
    assert texts(page, "#closest tr") == [], "each fails on one of the targets"
    page.get_by_label("Target", exact=True).select_option("x86")
    assert texts(page, "#closest tr") == ["vec_dot/iq4_nl 25 %", "vec_dot/q6_K 25 %"]


def test_the_closest_kernels_pass_and_no_share_is_rounded_to_the_bound(show):
    cases = [case(1, kind="bad", bound_used=0.999), ended(2, "crash", "abort", kind="bad")]
    cases += [case(1, kind="near", bound_used=0.995), case(1, "mismatch", bound_used=1.0004)]
    page = show(results({"x86": target(cases)}))
    assert texts(page, "#closest tr") == ["vec_dot/near 99.5 %"]
    assert "1.0004 \N{MULTIPLICATION SIGN}" in texts(page, "#rows td")
    page.get_by_label("Verdict", exact=True).select_option("within")
    assert texts(page, "#closest tr") == ["vec_dot/near 99.5 %"]


@pytest.mark.parametrize("width", [390, 1280])
def test_long_names_are_whole_in_the_grid(show, width):
    names = [f"volk_32fc_x2_multiply_conjugate_32fc_{end}" for end in ("a_avx2", "u_avx2")]
    page = show(results({"x86": target([case(1, kind=name) for name in names])}), width)
    page.locator("#grid").scroll_into_view_if_needed()
    is_whole = "names => names.map(one => one.scrollHeight <= one.clientHeight)"
    assert page.locator("#grid .types span").evaluate_all(is_whole) == [True, True]


def test_under_a_filter_a_finding_gives_the_kernel_and_command_of_that_target(show):
    def cases(kind):
        product = shaped("random", True, "mul_mat", m=4, path="plain")
        return [shaped("random", True, k=kind), *([product] if kind > 1 else [])]

    page = show(results({"x86": target(cases(1)), "arm": target(cases(2))}))
    [card] = page.locator(".finding").all()

    def seen():
        return texts(card, "h3:visible, .command code:visible")

    whole = ["vec_dot/f16: wrong-value", "crosslane test x86 -k 'vec_dot-f16-random[k=1]'"]
    assert seen() == whole
    page.get_by_label("Target", exact=True).select_option("arm")
    assert seen() == [whole[0], "crosslane test arm -k 'vec_dot-f16-random[k=2]'"]
    page.get_by_label("Operation", exact=True).select_option("mul_mat")
    rerun = "crosslane test arm -k 'mul_mat-f16-random[m=4,path=plain]'"
    assert seen() == ["mul_mat/f16: wrong-value", rerun]
    page.get_by_role("button", name="Clear").click()
    assert seen() == whole


def test_a_finding_marks_its_wrong_elements_and_its_command_can_be_copied(show):
    page = show(two_targets())
    card = page.locator(".finding").first
    states = [one.get_attribute("class") for one in card.locator(".strip i").all()]
    assert states == ["right", "right", "wrong", "right"]
    expect(card.locator("mark")).to_have_text("75")
    card.locator("button.copy").first.press("Enter")
    expect(card.locator("button.copy").first).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "crosslane repro 'failures/a b.zip'"


@pytest.mark.parametrize(
    ("name", "choice", "cases", "findings", "cells"),
    [
        ("Target", "x86", 4, 0, 3),
        ("Type", "iq4_nl", 4, 1, 2),
        ("Operation", "quantize", 2, 0, 2),
        ("Verdict", "any failure", 1, 1, 1),
        ("Verdict", "known", 1, 1, 1),
    ],
)
def test_filters(show, name, choice, cases, findings, cells):
    page = show(two_targets())
    page.get_by_label(name, exact=True).select_option(label=choice)
    expect(page.locator("#rows tr")).to_have_count(cases)
    expect(page.locator(".finding:visible")).to_have_count(findings)
    expect(page.locator("#grid button")).to_have_count(cells)
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#rows tr")).to_have_count(8)


def test_the_keyboard_reaches_a_cell_and_its_cases(show):
    page = show(two_targets())
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.locator("#grid button:focus").count():
            break
    for key in "End", "ArrowDown", "ArrowLeft", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#cases-heading")).to_be_focused()
    expect(page.locator("#rows tr")).to_have_count(1)
    expect(page.locator("#rows tr")).to_contain_text("! knownriscvvec_dot-q6_K")


def test_dark_mode_follows_the_system_and_the_button(show):
    page = show(two_targets())
    body, light, dark = page.locator("body"), "rgb(246, 247, 249)", "rgb(15, 19, 26)"
    expect(body).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    page.get_by_role("button", name="Dark mode").press("Space")
    expect(body).to_have_css("background-color", light)


def test_names_and_compiler_output_stay_text(show, tmp_path):
    page = show(hostile_results())
    shown = HOSTILE.partition("\n")[0]
    for place in "#grid", "#rows", ".finding", ".no-result", "#targets", "#agreement", "header":
        assert shown in page.locator(place).text_content()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    junit = ElementTree.parse(tmp_path / "junit.xml")
    assert junit.find("testsuite").get("name").startswith(shown)


def test_traced_kernels_get_a_table(show):
    executed = {"function": "f", "instructions": 9, "marks": {}, "path": "scalar"}
    page = show(results({"x86": target([case(1, executed=executed)])}))
    expect(page.locator("#vectorization td")).to_have_text(["vec_dot", "q8_0", "scalar"])


def test_a_run_without_cases_still_has_a_page(show):
    page = show(results({"x86": target([], error="no compiler")}))
    expect(page.locator("h1")).to_contain_text("ERROR")
    expect(page.locator("#grid")).to_have_text("No case matches.")


def test_100_000_cases_make_a_small_file_and_a_small_document(show, tmp_path):
    cases = [case(n + 1, kind=f"t{n % 40}", bound_used=n % 997 / 997) for n in range(10_000)]
    page = show(results({f"target{n}": target(cases) for n in range(10)}))
    expect(page.locator("#case-count")).to_have_text("100,000 of 100,000 cases")
    assert page.evaluate("document.querySelectorAll('*').length") < 3000
    assert (tmp_path / "index.html").stat().st_size < 4 * 2**20
    page.get_by_label("Id", exact=True).fill("T39-random[k=320000]")
    expect(page.locator("#rows tr")).to_have_count(10)
    page.get_by_label("Id", exact=True).fill("t39")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#range")).to_contain_text("26 to 50")


def thirteen_targets():
    """With a crash, a timeout, a NaN, lost coverage, and a target without a result."""

    def cases(number):
        return [
            case(1, kind="iq4_nl", bound_used=0.031, digest=f"bits{number % 2}"),
            case(2, kind="iq4_nl", bound_used=0.02),
            case(1, op="mul_mat", kind="f16", bound_used=0.16, accumulator="f16"),
            case(2, "exact", op="mul_mat", kind="f16", bound_used=0.304),
            case(1, op="quantize", bound_used=0.998),
            case(1, "exact", op="dequantize"),
            case(1, "unsupported", op="mul_mat_repack"),
        ]

    runs = {
        f"riscv-vl{128 * n}": target(cases(n), untested=["quantize/q1_0"]) for n in range(1, 13)
    }
    nan = case(5, "mismatch", kind="iq4_nl", bound_used=None, ulps=0.0)
    nan["failure"]["wrong"][0]["actual"] = "nan"
    runs["riscv-vl128"]["cases"] += [
        case(3, "mismatch", kind="iq4_nl", bound_used=2.5),
        case(4, "mismatch", kind="iq4_nl", bound_used=1.2e6, ulps=1.64e7),
        nan,
        case(6, "mismatch", kind="iq4_nl", bound_used=None, ulps=7.0),
        case(5, "mismatch", op="mul_mat", kind="iq4_nl"),
        ended(1, "timeout", "hang", kind="q6_K"),
        ended(1, "crash", "illegal-instruction", kind="q4_K"),
    ]
    loss = {"kernel": "mul_mat/q5_K", "cause": "has no cases", "cases": ["x"], "accepted": True}
    runs["riscv-vl256"]["lost"] = [loss]
    runs["arm-i8mm"] = target([], error="a.c:1: error: " + "a_long_name" * 20)
    return results(runs, arguments=["--ggml", "/home/runner/work/llama.cpp"])


REGRESSED = EmbeddedReport(
    "FAIL: 2 workloads regressed", False, Markup('<p id="comparison">Cost</p>')
)


@pytest.mark.parametrize("width", [390, 1280])
def test_a_troubled_run_can_be_read(show, width):
    page = show(thirteen_targets(), width, REGRESSED)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for words in "no result for arm-i8mm", REGRESSED.verdict:
        expect(page.locator("h1", has_text=words)).to_be_in_viewport()
    for words in "Lost coverage", "quantize/q1_0":
        assert page.locator("li", has_text=words).bounding_box()["y"] < 720
    for words in "exact", "within", "known", "share of bound", "ULP":
        expect(page.locator("#words dt", has_text=words)).to_be_visible()
    expect(page.locator(".no-result")).to_contain_text("a.c:1: error")
    expect(page.locator("#agreement tbody tr")).to_have_count(13)
    assert page.locator("#rows summary").first.bounding_box()["width"] > 250
    for cell in page.locator("#rows tr").first.locator("td").all():
        assert (box := cell.bounding_box())["x"] + box["width"] <= width
    assert page.locator("#histogram text").first.bounding_box()["height"] >= 11


def test_a_failing_comparison_leaves_nothing_green_at_the_top(show):
    page = show(results({"x86": target([case(1)])}), comparison=REGRESSED)
    expect(page.locator("h1")).to_contain_text([REGRESSED.verdict, "PASS"])
    assert page.locator("header .good").count() == 0
    assert "FAIL" in page.title()


def test_the_worst_come_first_and_no_error_is_shown_as_zero(show):
    rows = [
        (row.locator(".badge").inner_text()[2:], *row.locator(".number").all_text_contents())
        for row in show(thirteen_targets()).locator("#rows tr").all()[:8]
    ]
    times = "\N{MULTIPLICATION SIGN}"
    assert rows == [
        ("crash", "-", "-"),
        ("timeout", "-", "-"),
        ("mismatch", "NaN", "NaN"),
        ("mismatch", "∞", "7"),
        ("mismatch", f"1.2e6 {times}", "1.64e7"),
        ("mismatch", f"40 {times}", "1"),
        ("mismatch", f"2.5 {times}", "1"),
        ("within", "99.8 %", "1"),
    ]


def test_the_page_the_summary_and_the_terminal_give_the_same_figures(show, tmp_path, capsys):
    page = show(thirteen_targets())
    markdown = html.unescape((tmp_path / "summary.md").read_text()).replace("|", " ")
    others = [" ".join(text.split()) for text in (markdown, capsys.readouterr().out)]
    closest = texts(page, "#closest tr")
    assert closest == ["quantize/q8_0 99.8 %", "mul_mat/f16 30 %"]
    counts = [
        " ".join(texts(row, "th, .number")) for row in page.locator("#targets tbody tr").all()
    ]
    for card in page.locator(".finding:not([open]) summary").element_handles():
        card.click()
    labels, values = texts(page, ".finding dt"), texts(page, ".finding dd")
    fields = [f"{label} {value}" for label, value in zip(labels, values, strict=True)]
    assert sum(int(field[6:]) for field in fields if field.startswith("cases ")) == 7
    (everywhere,) = re.findall(r"\d+/\d+ outputs are identical", page.inner_text("#bits-of"))
    headline = page.locator("h1 span").last.inner_text()
    for figure in headline, everywhere, *closest, *counts, *fields, *texts(page, "li"):
        assert all(figure in other for other in others), figure
    pairs = texts(page, "#agreement tbody tr:first-child small")
    assert len(pairs) == 11 and " ".join(pairs) in others[0]
    assert "/home/runner" not in page.content() + markdown


def test_bit_exactness_narrows_to_a_kernel(show):
    page = show(thirteen_targets())
    pair = page.locator("#agreement small").first
    expect(pair).to_have_text("5/6")
    page.get_by_label("Type", exact=True).select_option("f16")
    expect(pair).to_have_text("2/2")
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Id", exact=True).fill("vec_dot/iq4_nl")
    expect(pair).to_have_text("1/2")
    expect(page.locator("#bits-of")).to_contain_text("vec_dot/iq4_nl: 1/2 outputs")


def test_the_portable_tier_narrows_too(show):
    cases = [case(1, portable_digest="out1"), case(1, kind="f16", portable_digest="other")]
    page = show(results({"x86": target(cases)}, subject="native", same_bits=True))
    expect(page.locator("#agreement small")).to_have_text("1/2")
    page.get_by_label("Type", exact=True).select_option("f16")
    expect(page.locator("#agreement small")).to_have_text("0/1")


def test_typing_and_tabbing_in_the_filters_does_not_scroll(show):
    page = show(thirteen_targets())
    page.get_by_label("Verdict", exact=True).focus()
    page.evaluate("document.getElementById('errors').scrollIntoView()")
    before = page.evaluate("scrollY")
    for key in "Tab", "k", "=", "Tab", "Shift+Tab":
        page.keyboard.press(key)
        assert page.evaluate("new Promise(requestAnimationFrame).then(() => scrollY)") == before


def test_the_address_holds_the_filters(show):
    page = show(two_targets())
    rows, search = page.locator("#rows tr"), page.get_by_label("Id", exact=True)
    page.get_by_label("Target", exact=True).select_option("riscv")
    search.press_sequentially("q6_K")
    expect(page).to_have_url(re.compile(r"\?target=riscv&search=q6_K$"))
    for move, count in (page.go_back, 4), (page.go_back, 8), (page.go_forward, 4):
        move()
        expect(rows).to_have_count(count)
    page.goto(page.url.replace("target=riscv", "type=iq4_nl&verdict=failed"))
    expect(rows).to_have_count(1)
    page.go_back()
    expect(page.get_by_label("Target", exact=True)).to_have_value("riscv")
    expect(rows).to_have_count(4)
    page.goto(page.url.replace("riscv", "gone"))
    expect(page.locator("#grid")).to_have_text("No case matches.")


def test_a_kernel_is_found_by_its_name_and_each_case_can_be_run_again(show):
    page = show(thirteen_targets())
    page.get_by_label("Id", exact=True).fill("quantize/q8_0")
    expect(page.locator("#rows tr")).to_have_count(12)
    page.locator("#rows summary").first.click()
    expect(page.locator("#rows .command code:visible")).to_have_text(
        "crosslane test riscv-vl128 --ggml llama.cpp -k 'quantize-q8_0-random[k=32]'"
    )


def test_only_a_bundle_beside_the_page_is_a_link(show):
    names = "failures/a b.zip", "../a.zip", "a/../../b.zip", "/a.zip", "//a/b.zip", "data:a.zip"
    cases = [case(1, "mismatch", kind=f"t{n}") for n in range(len(names))]
    for one, name in zip(cases, names, strict=True):
        one["failure"]["bundle"] = name
    links = show(results({"x86": target(cases)})).locator(".finding a")
    assert [link.get_attribute("href") for link in links.all()] == ["failures/a%20b.zip"]
