"""Time crosslane on an idle machine, or run one of the studies."""

import argparse
import importlib
import io
import itertools
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from crosslane.reports.terminal import print_table
from crosslane.support.background import usable_cores
from measuring import ROOT, Run, Side
from works import TARGET, WORKS, Work

COMMAND = "./nox -s benchmarks --"
# Each is a module with `add_arguments` and `run`.
STUDIES = {
    "machine-limits": "the library against this x86 machine's memory and multipliers",
    "model-truth": "the prediction of `compare --gguf` against llama-bench",
    "prediction": "how well counts and estimates predict time",
    "upstream-suites": "crosslane's kill rate beside that of ggml's own suites",
}


def machine_name() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{usable_cores()} cores of {model[1] if model else os.uname().machine}"


def _option(work: Work) -> str:
    return f"--{work.needs.replace('_', '-')}"


def _listing() -> str:
    lines = [f"works, on {TARGET} and with a warm cache unless they say otherwise:"]
    for name, work in WORKS.items():
        need = f" ({_option(work)})" if work.needs else ""
        lines.append(f"  {name:<22}{work.title}{need}")
    lines += ["", f"studies, each with options of its own, as in `{COMMAND} prediction --help`:"]
    lines += (f"  {name:<22}{title}" for name, title in STUDIES.items())
    return "\n".join(lines)


def _existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        COMMAND,
        description=__doc__,
        epilog=_listing(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("works", nargs="*", metavar="WORK", help="default: all whose input is given")
    add("--against", metavar="REV", help="also time this revision of crosslane, in turns")
    add("--rounds", type=int, default=3, metavar="N", help="the median counts (default: 3)")
    add("--llama-cpp", type=_existing, metavar="DIR", help="a llama.cpp checkout")
    add("--numkong", type=_existing, metavar="DIR", help="numkong-7.8.7, unpacked")
    add("--chromium", default=shutil.which("chromium"), metavar="FILE", help="default: on PATH")
    given = parser.parse_intermixed_args(words)
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")
    possible = [name for name, work in WORKS.items() if not work.needs or vars(given)[work.needs]]
    for name in given.works:
        if name not in WORKS:
            parser.error(f"there is no work '{name}'; --help lists them")
        if name not in possible:
            parser.error(f"{name} needs {_option(WORKS[name])}")
    given.works = given.works or possible
    return given


def _check_out(revision: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "-C", ROOT, "archive", revision], stdout=subprocess.PIPE)
    if archive.returncode:
        sys.exit(archive.returncode)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder)
    return folder


def _rounds(work: Work, checkouts: list[Path], given: argparse.Namespace) -> list[tuple[Run, ...]]:
    """Each has a run of each checkout."""
    with tempfile.TemporaryDirectory() as scratch:
        sides = [Side(one, Path(tempfile.mkdtemp(dir=scratch)), given) for one in checkouts]
        return list(itertools.islice(zip(*map(work.runs, sides), strict=False), given.rounds))


def _figures(rounds: list[tuple[Run, ...]]) -> list[str]:
    own, *others = zip(*rounds, strict=True)
    figures = [
        f"{statistics.median(run.seconds for run in own):.2f}",
        f"{max(run.megabytes for run in own):.0f}",
    ]
    for other in others:
        ratios = [ours.seconds / theirs.seconds for ours, theirs in zip(own, other, strict=True)]
        seconds = statistics.median(run.seconds for run in other)
        figures += [f"{seconds:.2f}", f"{statistics.median(ratios):.2f}", f"{max(ratios):.2f}"]
    return figures


def time_works(words: Sequence[str]) -> None:
    given = _parse(words)
    print(f"On {machine_name()}")
    checkouts, headings, rows = [ROOT], ["work", "seconds", "MB"], []
    with tempfile.TemporaryDirectory() as folder:
        if given.against:
            checkouts.append(_check_out(given.against, Path(folder)))
            headings += [f"seconds of {given.against}", "ratio", "worst ratio"]
        for name in given.works:
            rows.append([name, *_figures(_rounds(WORKS[name], checkouts, given))])
            print(*rows[-1], file=sys.stderr)  # a later work may fail
    print_table(headings, rows)


def run_study(name: str, words: Sequence[str]) -> None:
    study = importlib.import_module(name.replace("-", "_"))
    parser = argparse.ArgumentParser(
        f"{COMMAND} {name}",
        description=study.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    study.add_arguments(parser)
    arguments = parser.parse_args(words)
    print(f"On {machine_name()}")
    study.run(arguments)


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in STUDIES:
        run_study(sys.argv[1], sys.argv[2:])
    else:
        time_works(sys.argv[1:])
