"""How long index.html takes with 100,000 cases: to write, to open, and to filter."""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from crosslane.reports.results_page import render_results_page
from crosslane.reports.summary import Summary
from machine import machine_name
from report_time import real_results

CASES = 100_000
# Each resolves once the browser has painted.
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
OPENED = f"{PAINTED}.then(() => performance.now())"
FILTERED = f"""async (id) => {{
    const start = performance.now();
    const select = document.getElementById(id);
    select.selectedIndex = 1 - select.selectedIndex;
    select.dispatchEvent(new Event("input", {{ bubbles: true }}));
    await {PAINTED};
    return performance.now() - start;
}}"""


def main() -> None:
    chromium = shutil.which("chromium")
    if not chromium:
        raise SystemExit("This needs `chromium` on PATH.")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        results = real_results(Path(scratch))
        name, run = next(iter(results["targets"].items()))
        copies = -(-CASES // len(run["cases"]))
        results["targets"] = {f"{name}-{copy}": run for copy in range(copies)}

        path, start = Path(scratch, "page.html"), time.process_time()
        path.write_text(render_results_page(Summary(results)), "utf-8")
        print(f"{copies * len(run['cases']):,} cases on {copies} targets")
        print(
            f"write:  {time.process_time() - start:.1f} CPU s, {path.stat().st_size / 1e6:.1f} MB"
        )

        page = playwright.chromium.launch(executable_path=chromium).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            metrics = session.send("Performance.getMetrics")["metrics"]
            return float(next(1000 * m["value"] for m in metrics if m["name"] == "TaskDuration"))

        page.goto(path.as_uri())
        print(f"open:   {page.evaluate(OPENED):.0f} ms, main thread {busy():.0f} CPU ms")
        for column in "target", "type", "verdict":
            before = busy()
            times = [page.evaluate(FILTERED, f"filter-{column}") for _ in range(6)]
            on, off = statistics.median(times[::2]), statistics.median(times[1::2])
            print(f"filter by {column}: {on:.0f} ms to set, {off:.0f} ms to clear", end="")
            print(f", main thread {(busy() - before) / len(times):.0f} CPU ms on average")


if __name__ == "__main__":
    print(f"On {machine_name()}")
    main()
