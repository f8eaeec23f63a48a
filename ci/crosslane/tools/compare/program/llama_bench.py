"""llama.cpp's own benchmark, built for both sides and run in turns on a real CPU."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from crosslane.config.matrix import Compiler, Target
from crosslane.guest.cpu_check import require_cpu
from crosslane.guest.hardware import Hardware
from crosslane.reports import document as doc
from crosslane.support.console import say
from crosslane.support.errors import GuestError
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish
from crosslane.tools.compare.program.build import SOURCES, Tree, build_program
from crosslane.tools.compare.sides import BASE, HEAD, blaming
from crosslane.tools.cost.timing import Interval, median_interval
from crosslane.tools.model.plan import GENERATED, PROMPT, TokenPlan

PROGRAM = "llama-bench"
ROUNDS = 6  # the fewest whose range is a 95 % interval of their median
_FIELDS = {"model_type", "n_threads", "n_prompt", "n_gen", "avg_ts"}
# The parts of a split model must lie in one folder, and each was staged in its own.
_IN_ONE_FOLDER = """
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
program=$0 options=$1 first=$2
shift
ln -s "$@" "$folder" && "$program" -m "$folder/${first##*/}" $options
"""


class Speed(TypedDict):
    model: str
    threads: int
    test: str
    base: Interval  # tokens a second
    head: Interval
    speedup: Interval  # round by round


def why_no_llama_bench(trees: Mapping[str, Tree], timed_on: str | None, is_wrong: bool) -> str:
    places = {f"{SOURCES}/{top}/{PROGRAM}/CMakeLists.txt" for top in ("tools", "examples")}
    if lacking := [tree.folder for tree in trees.values() if not places & tree.files.keys()]:
        return f"{lacking[0]} is no llama.cpp tree"
    if not timed_on:
        return "this CPU is not the target's, and time under QEMU says nothing of speed"
    return "HEAD has a new fault" if is_wrong else ""


def race_llama_bench(
    engine: Engine,
    site: Hardware,
    target: Target,
    compiler: Compiler,
    trees: Mapping[str, Tree],
    plan: TokenPlan,
    threads: int | None,
) -> list[Speed]:
    require_cpu(engine, site, target, compiler)
    options = f"{_test_options(trees, plan.context)} -r 1 -o json"
    if threads:
        options += f" -t {threads}"
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    labels = {}  # HEAD's, since a fork may have another name for the model
    with tempfile.TemporaryDirectory() as folder:
        programs = {}
        for side, tree in trees.items():
            with blaming(side, str(tree.folder)):
                path = Path(folder, side)
                build_program(engine, tree, PROGRAM, target, compiler, path, stripped=True)
                programs[side] = site.stage(path)
        parts = [site.stage(path) for path in plan.header.paths]
        with progress_bar(f"Running {PROGRAM} on {site.machine.name}", 2 * ROUNDS) as bar:
            for turn in range(ROUNDS):
                for side in (BASE, HEAD) if turn % 2 else (HEAD, BASE):
                    command = ["sh", "-c", _IN_ONE_FOLDER, programs[side], options, *parts]
                    with blaming(side, str(trees[side].folder)):
                        for row in _rows(site, command):
                            samples[_test_of(row)][side].append(row["avg_ts"])
                            if side == HEAD:
                                labels[_test_of(row)] = row
                    bar.advance()
    return [
        Speed(
            model=labels[test]["model_type"],
            threads=labels[test]["n_threads"],
            test=test,
            base=median_interval(own[BASE]),
            head=median_interval(own[HEAD]),
            speedup=median_interval([h / b for b, h in zip(own[BASE], own[HEAD], strict=True)]),
        )
        for test, own in samples.items()
        if len(own[BASE]) == len(own[HEAD])
    ]


def _test_options(trees: Mapping[str, Tree], context: int) -> str:
    """Those that both sides know. ik_llama.cpp has no -d, and can fill the cache only to decode."""

    def is_known(flag: str) -> bool:
        return all(
            any(
                f'"{flag}"'.encode() in text
                for name, text in tree.files.items()
                if f"/{PROGRAM}/" in name and name.endswith(".cpp")
            )
            for tree in trees.values()
        )

    if context and is_known("-d"):
        return f"-p {PROMPT} -n {GENERATED} -d {context}"
    if context and is_known("-gp"):
        return f"-p {PROMPT} -n 0 -gp {context},{GENERATED}"
    if context:
        say(
            f"{PROGRAM} starts with an empty cache: the two sides share no option for --context",
            "yellow",
        )
    return f"-p {PROMPT} -n {GENERATED}"


def _rows(site: Hardware, command: list[str]) -> list[dict[str, Any]]:
    """Each by itself, since a library may print its own text before and between them."""
    done = finish(site.command(command))
    if done.status:
        raise GuestError(f"{PROGRAM} failed: {done.stderr.strip()[-600:]}")
    text, rows = done.stdout.decode(errors="replace"), []
    for start in re.finditer(r'\{\s*"', text):
        with suppress(ValueError):
            row, _ = json.JSONDecoder().raw_decode(text, start.start())
            if row.keys() >= _FIELDS:
                rows.append(row)
    if not rows:
        raise GuestError(f"{PROGRAM} printed no speed: {text.strip()[-600:]}")
    return rows


def _test_of(row: Mapping[str, Any]) -> str:
    depth = row.get("n_depth") or (row["n_gen"] and row["n_prompt"])
    test = f"tg{row['n_gen']}" if row["n_gen"] else f"pp{row['n_prompt']}"
    return f"{test} @ d{depth}" if depth else test


def speed_blocks(machine: str, speeds: list[Speed]) -> Iterator[doc.Block]:
    def cell(found: Interval) -> str:
        return f"{found['median']:,.2f} ({found['low']:,.2f} to {found['high']:,.2f})"

    rows = []
    for one in speeds:
        figures = map(cell, (one["base"], one["head"], one["speedup"]))
        rows.append([one["model"], str(one["threads"]), one["test"], *figures])
    yield doc.Heading(f"{PROGRAM} on {machine}")
    yield doc.Table(["model", "threads", "test", "base t/s", "head t/s", "speed-up"], rows, left=3)
    yield doc.Bullets([f"Medians of {ROUNDS} runs in turns, with their 95 % intervals."])
