"""The cost chart and the drift plot, in Chromium, on a phone and on a desktop."""

from itertools import pairwise

import pytest

from crosslane.reports.results_files import report
from crosslane.tools.compare import report as compare_report
from crosslane.tools.compare.checks import checks_of
from crosslane.tools.drift import report as drift_report
from results_support import HOSTILE, case, results, target

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(params=[390, 1280])
def page(browser, request):
    with browser.new_page(viewport={"width": request.param, "height": 800}) as page:
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= request.param
        assert not page.locator("img").count()


def boxes(page, selector):
    """Of what is shown, which must lie on the screen without scrolling sideways."""
    found = [one.bounding_box() for one in page.locator(f"{selector}:visible").all()]
    assert all(0 <= box["x"] <= page.viewport_size["width"] - box["width"] for box in found)
    return found


def comparison():
    def workload(name, effect, count):
        change = {"workload": name, "op": "vec_dot", "path": None, "effect": effect}
        percent = {"count": count, "estimate": None, "time": None}
        return change | {"percent": percent, "bits_changed": False, "base": None, "head": None}

    run = {
        "metric": "instructions",
        "core_model": "znver3",
        "timed_on": None,
        "workloads": [workload(HOSTILE, "regressed", 100), workload("a[f16]", "improved", -50)],
        "functions": [],
        "unchanged_functions": 1,
        "base_code_bytes": 1,
        "head_code_bytes": 1,
        "structs": [],
        "checks": checks_of(None, "x86-avx2"),
    }
    names = {"generator": "crosslane", "subject": "ggml", "base": "a", "head": "b", "origins": {}}
    names["unrun_changes"] = []
    return names | {"verdict": "FAIL: slower", "passed": False, "targets": {"x86-avx2": run}}


@pytest.mark.parametrize("name", ["compare.html", "index.html"])
def test_twice_and_half_the_cost_are_bars_of_one_length(page, tmp_path, name):
    report(results({"x86-avx2": target([case(1)])}), tmp_path)
    compare_report.report(comparison(), tmp_path)
    page.goto((tmp_path / name).as_uri())
    (dearer,), (cheaper,) = boxes(page, ".dearer"), boxes(page, ".cheaper")
    assert dearer["width"] == pytest.approx(cheaper["width"], abs=1) and dearer["width"] > 60
    assert cheaper["x"] + cheaper["width"] == pytest.approx(dearer["x"], abs=1)
    assert "FAIL: slower" in page.locator("h1").first.inner_text()


def test_the_drift_plot_keeps_its_text_legible(page, tmp_path):
    layers = [f"h.{n}.attn.c_attn" for n in range(25)]
    row = dict.fromkeys(["perplexity", "standard_error", "kl_divergence", "top1_agreement"], 1)
    row |= dict.fromkeys(["digest", "first_difference", "failure"])
    row |= dict.fromkeys(["target", "ran_on", "path", "continuation"], HOSTILE)
    row["layer_errors"] = [0, None, *(1e-7 * 2**n for n in range(23))]
    drift = dict.fromkeys(["model", "type", "subject", "origin", "text", "reference"], HOSTILE)
    drift |= {"tokens": 1, "layers": layers, "rows": [row], "absent": [], "losses": []}
    drift_report.report(drift | {"same_bits": True}, tmp_path)
    page.goto((tmp_path / "index.html").as_uri())
    assert len(boxes(page, ".plot circle")) == len(layers)
    levels, names = boxes(page, ".plot text:not(.layer)"), boxes(page, ".plot .layer")
    assert min(box["height"] for box in levels) >= 11 and len(names) >= 12
    assert all(a["x"] - b["x"] >= b["width"] >= 11 for a, b in pairwise(names))
