"""index.html, in headless Chromium."""

import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from crosslane.reports import report
from results_support import HOSTILE, case, hostile_results, results, target
from support import need

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of some results, which must load nothing else and log no error."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    page, requests, problems = context.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in "console", "pageerror", "dialog":
        page.on(event, lambda problem: problems.append(problem))

    def show(content):
        report(content, tmp_path)
        page.goto((tmp_path / "index.html").as_uri())
        return page

    yield show
    context.close()
    assert (requests, problems) == ([(tmp_path / "index.html").as_uri()], [])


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
    assert bars == ["1 over the bound", "2 with no error", "4 up to 32 %"]
    expect(page.locator("#closest svg")).to_have_attribute(
        "aria-label", "vec_dot/iq4_nl 25 %, vec_dot/q6_K 25 %"
    )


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


def test_a_phone_needs_no_sideways_scrolling(show):
    page = show(two_targets())
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 380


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
