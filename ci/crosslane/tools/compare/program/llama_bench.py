"""llama.cpp's own benchmark, built for both sides and run in turns on a real CPU."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypedDict

from crosslane.config.matrix import Compiler, Target
from crosslane.guest.cpu_check import require_cpu
from crosslane.guest.hardware import Hardware
from crosslane.reports import document as doc
from crosslane.support.errors import GuestError
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish
from crosslane.tools.compare.program.build import SOURCES, Tree, build_program
from crosslane.tools.compare.sides import BASE, HEAD, blaming
from crosslane.tools.cost.timing import Interval, median_interval
from crosslane.tools.model.plan import GENERATED, PROMPT, Plan

PROGRAM = "llama-bench"
ROUNDS = 6  # the fewest whose range is a 95 % interval of their median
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
    plan: Plan,
    threads: int | None,
) -> list[Speed]:
    require_cpu(engine, site, target, compiler)
    options = f"-p {PROMPT} -n {GENERATED} -r 1 -o json"
    options += f" -d {plan.context}" * bool(plan.context) + f" -t {threads}" * bool(threads)
    samples: dict[tuple[str, int, str], dict[str, list[float]]] = defaultdict(
        lambda: defaultdict(list)
    )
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
                        for test, speed in _speeds(site, command):
                            samples[test][side].append(speed)
                    bar.advance()
    return [
        Speed(
            model=model,
            threads=count,
            test=test,
            base=median_interval(own[BASE]),
            head=median_interval(own[HEAD]),
            speedup=median_interval([h / b for b, h in zip(own[BASE], own[HEAD], strict=True)]),
        )
        for (model, count, test), own in samples.items()
        if len(own[BASE]) == len(own[HEAD])
    ]


def _speeds(site: Hardware, command: list[str]) -> Iterator[tuple[tuple[str, int, str], float]]:
    done = finish(site.command(command))
    if done.status:
        raise GuestError(f"{PROGRAM} failed: {done.stderr.strip()[-600:]}")
    for row in json.loads(done.stdout):
        test = f"pp{row['n_prompt']}" if row["n_prompt"] else f"tg{row['n_gen']}"
        test += f" @ d{row['n_depth']}" if row.get("n_depth") else ""
        yield (row["model_type"], row["n_threads"], test), row["avg_ts"]


def speed_blocks(machine: str, speeds: list[Speed]) -> Iterator[doc.Block]:
    def cell(found: Interval) -> str:
        return f"{found['median']:,.2f} ({found['low']:,.2f} to {found['high']:,.2f})"

    rows = [
        [
            one["model"],
            str(one["threads"]),
            one["test"],
            *map(cell, (one["base"], one["head"], one["speedup"])),
        ]
        for one in speeds
    ]
    yield doc.Heading(f"{PROGRAM} on {machine}")
    yield doc.Table(["model", "threads", "test", "base t/s", "head t/s", "speed-up"], rows, left=3)
    yield doc.Bullets([f"Medians of {ROUNDS} runs in turns, with their 95 % intervals."])
