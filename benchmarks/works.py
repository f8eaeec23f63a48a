"""What is timed. A work prepares its input, and then yields one run for each round."""

import itertools
import json
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import yaml
from playwright.sync_api import sync_playwright

from crosslane.support.paths import cache_dir
from measuring import ROOT, Run, Side, measure
from sparse_model import Llama

TARGET = "riscv-vl256"
KERNELS = "ggml/src/ggml-cpu/arch/riscv/quants.c"
DOT_PRODUCTS = "q4_0_q8_0", "q4_1_q8_1", "q5_0_q8_0", "q5_1_q8_1", "q8_0_q8_0"
FUNCTIONS = 100
SMALL_MODEL = Llama("q4_0", 2048, 8192, 16, 32, 128256, "q6_K")
LARGE_MODEL = Llama("q4_0", 8192, 28672, 72, 64, 128256, "q6_K")
# In the bundled library, one dot product falls back to portable C.
INSTALLED = "        tables[usable_tiers++] = kernels;"
FALL_BACK = "if (usable_tiers) kernels.dot[CL_Q6_K] = tables[0].dot[CL_Q6_K];\n"
FAILURE = {"symptom": "wrong-value", "detail": "1 of 4 values are wrong"}
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def library(side: Side) -> Iterator[Run]:
    return side.warm_runs("test", TARGET)


def audit(side: Side, targets: tuple[str, ...]) -> Iterator[Run]:
    return side.warm_runs("test", *targets, "--ggml", side.given.llama_cpp, worst_status=1)


def cold_build(side: Side) -> Iterator[Run]:
    """The cache has nothing but the toolchain, and only a few cases run."""
    (side.folder / "empty.c").write_text("int main(void) { return 0; }")
    chosen = "--ggml", side.given.llama_cpp, "-k", "vec_dot-q4_0-random"
    while True:
        cache = Path(tempfile.mkdtemp(dir=side.folder))
        for name in "toolchains", "tools":
            if (cache_dir() / name).exists():
                (cache / name).symlink_to(cache_dir() / name)
        side.run("run", "x86-scalar", "--", "empty.c", cache=cache)  # fetches what is lacking
        run = side.run("test", *chosen, worst_status=1, cache=cache)
        shutil.rmtree(cache)
        yield run


def functions(side: Side) -> Iterator[Run]:
    shutil.copytree(side.given.numkong, side.folder / side.given.numkong.name)
    declared = yaml.safe_load((ROOT / "examples/released/numkong.yaml").read_text())
    declared["functions"] = dict(itertools.islice(declared["functions"].items(), FUNCTIONS))
    (side.folder / "functions.yaml").write_text(yaml.safe_dump(declared))
    test = partial(side.run, "test", "--functions", "functions.yaml", worst_status=1)
    test("--shard", "1/64")  # builds it
    while True:
        yield test()


def _edit(tree: Path, product: str = DOT_PRODUCTS[0]) -> None:
    """A right change to one dot product, which no cache has seen."""
    text = (tree / KERNELS).read_text()
    at = text.index("*s = sumf;", text.index(f"void ggml_vec_dot_{product}("))
    limit = 2**24 + uuid.uuid4().int % 2**24
    (tree / KERNELS).write_text(f"{text[:at]}n %= {limit}; {text[at:]}")


def _git(tree: Path, *arguments: str) -> None:
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    subprocess.run(["git", "-C", str(tree), *identity, *arguments], check=True)


def _repository(side: Side) -> Path:
    """Of llama.cpp's ggml and its tests."""
    tree = side.folder / "tree"
    shutil.copytree(side.given.llama_cpp / "ggml", tree / "ggml")
    (tree / "tests").mkdir()
    shutil.copy(side.given.llama_cpp / "tests/test-backend-ops.cpp", tree / "tests")
    (tree / "README.md").write_text("ggml\n")
    for command in ["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Start"]:
        _git(tree, *command)
    return tree


def review_edit(side: Side, *, moves_base: bool) -> Iterator[Run]:
    """A base moves by a commit to another dot product, so it must be compiled too."""
    tree = _repository(side)
    review = partial(side.run, "review", "main", TARGET, "--out", side.folder / "out", cwd=tree)
    _edit(tree)
    review()  # the first review of a file probes all cases
    for product in itertools.cycle(DOT_PRODUCTS[1:]):
        _git(tree, "checkout", "-q", ".")
        if moves_base:
            _edit(tree, product)
            _git(tree, "commit", "-qam", "Move")
        _edit(tree)
        yield review()


def review_docs(side: Side) -> Iterator[Run]:
    tree = _repository(side)
    (tree / "README.md").write_text("The ggml library\n")
    review = partial(side.run, "review", "main", "--out", side.folder / "out", cwd=tree)
    review()
    while True:
        yield review()


def compare(side: Side, expression: str) -> Iterator[Run]:
    base, head = side.checkout / "native", side.folder / "head"
    shutil.copytree(base, head)
    text = (head / "kernels/dispatch.c").read_text()
    assert INSTALLED in text, "dispatch.c has changed; adapt FALL_BACK"
    (head / "kernels/dispatch.c").write_text(text.replace(INSTALLED, FALL_BACK + INSTALLED))
    return side.warm_runs("compare", base, head, TARGET, "-k", expression)


def longest_trace(side: Side) -> Iterator[Run]:
    return side.warm_runs("bench", TARGET, "-k", "prefill[q5_K]")


def test_model(side: Side) -> Iterator[Run]:
    path = LARGE_MODEL.write(side.folder / "model.gguf")
    return side.warm_runs("test", TARGET, "--gguf", path, "-k", "model")


def compare_model(side: Side, model: Llama) -> Iterator[Run]:
    _edit(head := _repository(side))
    path = model.write(side.folder / "model.gguf")
    return side.warm_runs("compare", side.given.llama_cpp, head, TARGET, "--gguf", path)


def bench_model(side: Side) -> Iterator[Run]:
    path = LARGE_MODEL.write(side.folder / "model.gguf")
    return side.warm_runs("bench", TARGET, "--ggml", side.given.llama_cpp, "--gguf", path)


def drift(side: Side) -> Iterator[Run]:
    side.run("drift", TARGET, "--tokens", "1", "--continuation", "0")  # downloads and quantizes
    while True:
        yield side.run("drift", TARGET, "--tokens", "32")


def replay(side: Side) -> Iterator[Run]:
    return side.warm_runs("repro", ROOT / "tests/data/bundle-v1.zip", worst_status=1)


def report(side: Side, targets: int = 40, each: int = 3200) -> Iterator[Run]:
    """Of copies of real cases. On every other target, one in 20 fails with other bits."""
    side.run("test", "x86-avx2", "--out", "real")
    real = json.loads((side.folder / "real/results.json").read_text())
    run = real["targets"].pop("x86-avx2")
    for target in range(targets):
        cases = []
        for index in range(each):
            copy, place = divmod(index, len(run["cases"]))
            case = run["cases"][place]
            cases.append({**case, "id": f"{case['id']}{copy or ''}"})
            if target % 2 and index % 20 == 0:
                cases[-1] |= {"verdict": "mismatch", "failure": FAILURE, "digest": str(target)}
        real["targets"][f"target-{target}"] = {**run, "cases": cases, "selected": each}
    (side.folder / "grown.json").write_text(json.dumps(real))
    while True:
        yield side.run("report", "grown.json", worst_status=1)


def page(side: Side, *, filters: bool) -> Iterator[Run]:
    next(report(side))
    while True:
        yield _browse(side, filters)


def _browse(side: Side, filters: bool) -> Run:
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=side.given.chromium).new_page()

        def open_page() -> None:
            tab.goto((side.folder / "reports/index.html").as_uri())
            tab.evaluate(PAINTED)

        def set_filter() -> None:
            tab.select_option("#filter-type", index=1)
            tab.evaluate(PAINTED)

        opening = measure(open_page)
        return measure(set_filter) if filters else opening


class Work(NamedTuple):
    runs: Callable[[Side], Iterator[Run]]
    title: str
    needs: str = ""  # the option that names its input


WORKS = {
    "library": Work(library, "test the bundled library"),
    "audit": Work(partial(audit, targets=(TARGET,)), "audit ggml", "llama_cpp"),
    "default-audit": Work(partial(audit, targets=()), "that on the default targets", "llama_cpp"),
    "cold-build": Work(cold_build, "build ggml for the default targets, uncached", "llama_cpp"),
    "functions": Work(functions, "test 100 declared functions on the default targets", "numkong"),
    "same-base": Work(partial(review_edit, moves_base=False), "review an edit", "llama_cpp"),
    "moved-base": Work(partial(review_edit, moves_base=True), "that on a new base", "llama_cpp"),
    "docs": Work(review_docs, "review a change to docs alone", "llama_cpp"),
    "compare": Work(partial(compare, expression="q6_K"), "compare one type of the library"),
    "compare-all": Work(partial(compare, expression=""), "that without -k"),
    "longest-trace": Work(longest_trace, "bench prefill[q5_K]"),
    "test-gguf": Work(test_model, "test the library on rows of a sparse 41 GB model"),
    "compare-gguf": Work(
        partial(compare_model, model=SMALL_MODEL), "compare an edit for a 1 GB model", "llama_cpp"
    ),
    "compare-large-gguf": Work(
        partial(compare_model, model=LARGE_MODEL), "that for a 41 GB model", "llama_cpp"
    ),
    "bench-gguf": Work(bench_model, "predict a token of a 41 GB model", "llama_cpp"),
    "drift": Work(drift, "run 32 tokens of distilgpt2 on three paths"),
    "replay": Work(replay, "replay a bundle"),
    "report": Work(report, "report 128,000 cases on 40 targets"),
    "report-fewer-cases": Work(partial(report, each=800), "that with a quarter of the cases"),
    "report-fewer-targets": Work(partial(report, targets=10), "that with a quarter of the targets"),
    "page": Work(partial(page, filters=False), "open the page of 128,000 cases", "chromium"),
    "page-filter": Work(partial(page, filters=True), "set a filter on that page", "chromium"),
}
