"""Set crosslane's kill rate on mutants of ggml beside that of ggml's own two suites.

    python benchmarks/upstream_suites.py LLAMA_CPP [--count 60] [--seed 0] [--edits FILE]

The suites run on this machine, which must have AVX2. An interrupted run resumes from --out.
FILE is a JSON list of {"name", "file", "old", "new", "after"}, to judge in place of a sample:
in `file`, a path under ggml/, the first `old` that follows `after` becomes `new`.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from crosslane.audit import Job
from crosslane.engines import choose_engine
from crosslane.files import digest, write_whole
from crosslane.matrix import load_matrix
from crosslane.mutation.campaign import Ground, prepared, run_campaign
from crosslane.mutation.inputs import Inputs
from crosslane.mutation.journal import Journal
from crosslane.mutation.mutant import Kind, Mutant
from crosslane.mutation.outcome import Fate, Result
from crosslane.mutation.sites import Candidate, Scope, executes
from crosslane.mutation.survey import Group
from crosslane.mutation.syntax import lines_of
from crosslane.mutation.workshop import Workshop
from crosslane.paths import cache_dir
from crosslane.reports.terminal import print_table
from crosslane.subjects import Subject, load_ggml

QUANTIZE_FNS, BACKEND_OPS = SUITES = "test-quantize-fns", "test-backend-ops"
HANG_SECONDS = 600
# Without this, test-backend-ops would spend minutes on operations that a mutant cannot touch.
OPERATIONS = {
    "vec_dot": "MUL_MAT",
    "mul_mat_repack": "MUL_MAT",
    "quantize": "CPY",
    "dequantize": "GET_ROWS",
    "round_trip": "CPY",
}


class Compared(Result):
    caught_by: list[str]


class Suites:
    def __init__(self, llama_cpp: Path, subject: Subject, workshop: Workshop) -> None:
        self._subject, self._workshop = subject, workshop
        self._objects = {name: self._compile(llama_cpp / f"tests/{name}.cpp") for name in SUITES}
        self._sound: set[tuple[str, ...]] = set()

    def _compile(self, source: Path) -> str:
        workshop, content = self._workshop, source.read_bytes()
        kept = cache_dir() / "upstream" / f"{digest(content, self._subject.source_digest.encode())}"
        path = f"{workshop.root}/{source.stem}.o"
        if kept.exists():
            workshop.check(["dd", f"of={path}"], kept.read_bytes())
        else:
            flags = ["-std=c++17", "-O1", "-w", f"-I{workshop.root}/src/ggml/include", "-xc++"]
            workshop.check(["x86_64-linux-gnu-g++", *flags, "-c", "-", "-o", path], content)
            write_whole(kept, workshop.check(["cat", path]).stdout)
        return path

    def judge(self, ground: Ground, candidate: Candidate) -> Compared:
        result, mutant = ground.hunter.judge(candidate), candidate.mutant
        compared: Compared = {**result, "caught_by": []}
        if result["fate"] == Fate.EXCLUDED:
            return compared
        groups = ground.hunter.groups(candidate)
        units = {unit for group in groups for unit in ground.hunter.units(group, mutant.file)}
        source = mutant.applied_to(self._subject.files[mutant.file])
        with self._workshop.edited({mutant.file: source}):
            objects = [*filter(None, map(self._workshop.compile, sorted(units)))]
        for suite, arguments in (QUANTIZE_FNS, []), (BACKEND_OPS, _filters(groups)):
            if not self._passes(suite, arguments, objects):
                self._check_unmutated(suite, arguments)
                compared["caught_by"].append(suite)
        return compared

    def _check_unmutated(self, suite: str, arguments: Sequence[str]) -> None:
        if (suite, *arguments) not in self._sound and not self._passes(suite, arguments, []):
            raise SystemExit(f"{suite} {' '.join(arguments)} fails without any mutation")
        self._sound.add((suite, *arguments))

    def _passes(self, suite: str, arguments: Sequence[str], objects: Sequence[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder, suite)
            write_whole(program, self._workshop.link(objects, [self._objects[suite]]), 0o777)
            try:
                command = [str(program), *arguments]
                done = subprocess.run(command, capture_output=True, timeout=HANG_SECONDS)
            except subprocess.TimeoutExpired:
                return False
        return done.returncode == 0 or b"no test case matches" in done.stderr


def _filters(groups: Sequence[Group]) -> list[str]:
    """The operations and the types whose cases execute the mutated function."""
    operations = sorted({OPERATIONS.get(group["op"], group["op"].upper()) for group in groups})
    types = "|".join(sorted({group["type"] for group in groups}))
    return ["-b", "CPU", "-o", ",".join(operations), "-p", rf"type\w*=({types})\b"]


def given_edits(path: Path, subject: Subject, ground: Ground) -> Iterator[tuple[str, Candidate]]:
    for edit in json.loads(path.read_text()):
        file = f"ggml/{edit['file']}"
        source, old = subject.files[file], edit["old"].encode()
        start = source.index(old, source.index(edit.get("after", "").encode()))
        mutant = Mutant(file, start, start + len(old), edit["new"].encode(), Kind.OFFSET)
        yield edit["name"], Candidate(mutant, "", _function_around(mutant, source, ground))


def _function_around(mutant: Mutant, source: bytes, ground: Ground) -> range:
    for group in ground.survey["groups"]:
        for unit in ground.hunter.units(group, mutant.file):
            for function in ground.workshop.compilation(unit).functions(mutant.file, source):
                lines = lines_of(function)
                if mutant.line_in(source) in lines and executes(group, mutant.file, lines):
                    return lines
    raise SystemExit(f"No case executes {mutant.file}:{mutant.line_in(source)} on x86-avx2")


def _verdicts(result: Compared) -> list[bool]:
    caught = [suite in result["caught_by"] for suite in SUITES]
    return [result["fate"] == Fate.KILLED, *caught, any(caught)]


def print_rates(results: Sequence[Compared]) -> None:
    judged = [result for result in results if result["fate"] != Fate.EXCLUDED]
    parts = {
        file: [one for one in judged if one["file"] == file]
        for file in sorted({one["file"] for one in judged})
    }
    rows = [
        [name, str(len(part)), *(str(sum(c)) for c in zip(*map(_verdicts, part), strict=True))]
        for name, part in (parts | {"all": judged}).items()
    ]
    print_table(["file", "mutants", "crosslane", *SUITES, "either suite"], rows)
    print(f"{len(results) - len(judged)} more were excluded")
    for one in (one for one in judged if one["fate"] == Fate.SURVIVED):
        print(f"\nSurvived crosslane; caught by {one['caught_by']}; {one['detail']}\n{one['diff']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_cpp", type=Path)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-k", default="", help="use only these cases")
    parser.add_argument("--edits", type=Path)
    parser.add_argument("--out", type=Path, default=Path("reports/upstream-suites"))
    arguments = parser.parse_args()
    matrix, subject = load_matrix(None), load_ggml(arguments.llama_cpp)
    job = Job(subject, matrix.select(["x86-avx2"]), matrix.compiler("gcc"))
    with (
        choose_engine(None) as engine,
        prepared(engine, job, Inputs(arguments.seed, arguments.k), Scope()) as (ground,),
    ):
        suites = Suites(arguments.llama_cpp, subject, ground.workshop)
        if arguments.edits:
            rows = [
                [name, *("caught" if c else "missed" for c in _verdicts(suites.judge(ground, one)))]
                for name, one in given_edits(arguments.edits, subject, ground)
            ]
            print_table(["fault", "crosslane", *SUITES, "either suite"], rows)
            return
        journal = Journal(arguments.out)
        results = run_campaign([ground], arguments.count, arguments.seed, journal, suites.judge)
    print_rates(cast(list[Compared], results["x86-avx2"]))


if __name__ == "__main__":
    main()
