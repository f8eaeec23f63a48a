"""Set crosslane's kill rate on mutants of ggml beside that of ggml's own two suites.

The suites run without QEMU, so this machine needs AVX2. An interrupted run resumes from --out.
--edits names a JSON list of {"name", "file", "old", "new", "after"}, to judge in place of a sample:
in `file`, a path under ggml/, the first `old` that follows `after` becomes `new`.
"""

import argparse
import csv
import json
import math
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from crosslane.audit.run import Job
from crosslane.config.matrix import load_matrix
from crosslane.reports.terminal import print_table
from crosslane.subjects import Subject
from crosslane.subjects.kinds.ggml import Ggml
from crosslane.support.files import digest, write_whole
from crosslane.support.paths import cache_dir
from crosslane.toolchain.engines import Engine, choose_engine
from crosslane.toolchain.engines.base import Finished, finish
from crosslane.tools.mutation.builder import MutantBuilder
from crosslane.tools.mutation.campaign import prepared, run_campaign
from crosslane.tools.mutation.candidates import Candidate, Scope, executes
from crosslane.tools.mutation.inputs import MutantInputs
from crosslane.tools.mutation.journal import Journal
from crosslane.tools.mutation.mutant import Fate, Mutant, MutantResult, MutationKind
from crosslane.tools.mutation.survey import KernelCases
from crosslane.tools.mutation.syntax import lines_of
from crosslane.tools.mutation.tester import MutantTester

QUANTIZE_FNS, BACKEND_OPS = SUITES = "test-quantize-fns", "test-backend-ops"
HANG_SECONDS = 600
TESTS_PER_RUN = 400  # their names must fit in one argument
# The operations that are compared, by their names in test-backend-ops. It runs only those that
# reach a mutant, since it would spend minutes on the others.
OPERATIONS = {
    "vec_dot": "MUL_MAT",
    "mul_mat": "MUL_MAT",
    "mul_mat_repack": "MUL_MAT",
    "quantize": "CPY",
    "dequantize": "GET_ROWS",
    "round_trip": "CPY",
}
# test-quantize-fns spends 20 s on search tables for the types that it then skips.
ONLY_USED_TABLES = b"""#include "ggml-cpu.h"
#define ggml_quantize_init(t) \\
    (ggml_get_type_traits_cpu(t)->from_float ? ggml_quantize_init(t) : void())
"""
# ggml's objects call these parts of the runner. A suite gets the originals, and real threads.
WITHOUT_THE_RUNNER = b"""#include <cstddef>
extern "C" {
int __real_ggml_cpu_has_avx512();
int __wrap_ggml_cpu_has_avx512() { return __real_ggml_cpu_has_avx512(); }
void __real_qsort(void *, size_t, size_t, void *);
void __wrap_qsort(void *items, size_t count, size_t size, void *compare) {
    __real_qsort(items, count, size, compare);
}
void xl_let_others_run() {}
}
"""


class Compared(MutantResult):
    caught_by: list[str]


class Suites:
    def __init__(
        self,
        engine: Engine,
        llama_cpp: Path,
        subject: Subject,
        builder: MutantBuilder,
        max_elements: int,
    ) -> None:
        self._engine, self._subject, self._builder = engine, subject, builder
        self._objects = {name: self._compile(llama_cpp / f"tests/{name}.cpp") for name in SUITES}
        self._tests = self._list_tests(max_elements)

    def _compile(self, source: Path) -> str:
        builder, content = self._builder, source.read_bytes() + WITHOUT_THE_RUNNER
        if source.stem == QUANTIZE_FNS:
            content = ONLY_USED_TABLES + content
        kept = cache_dir() / "upstream" / f"{digest(content, self._subject.source_digest.encode())}"
        path = f"{builder.root}/{source.stem}.o"
        if kept.exists():
            builder.check(["dd", f"of={path}"], kept.read_bytes())
        else:
            flags = ["-std=c++17", "-O1", "-w", f"-I{builder.root}/src/ggml/include", "-xc++"]
            builder.check(["x86_64-linux-gnu-g++", *flags, "-c", "-", "-o", path], content)
            write_whole(kept, builder.check(["cat", path]).stdout)
        return path

    def judge(self, tester: MutantTester, candidate: Candidate) -> Compared:
        result, mutant = tester.judge(candidate), candidate.mutant
        compared: Compared = {**result, "caught_by": []}
        if result["fate"] == Fate.EXCLUDED:
            return compared
        groups = tester.groups(candidate)
        units = {unit for group in groups for unit in tester.units(group, mutant.file)}
        source = mutant.applied_to(self._subject.files[mutant.file])
        with self._builder.edited({mutant.file: source}):
            objects = [*filter(None, map(self._builder.compile, sorted(units)))]
        # Neither suite asks for a repacked buffer, so neither can reach those kernels.
        if "repack" in mutant.file and any("repack" in group["op"] for group in groups):
            return compared
        runs: dict[str, list[list[str]]] = {
            QUANTIZE_FNS: [[]],
            BACKEND_OPS: [*self._selections(groups)],
        }
        for suite, selections in runs.items():
            with self._linked(suite, objects) as start:
                failing = next((one for one in selections if start(one).status), None)
            if failing is not None:
                with self._linked(suite, []) as start:
                    if start(failing).status:
                        raise SystemExit(f"{suite} fails without any mutation")
                compared["caught_by"].append(suite)
        return compared

    @contextmanager
    def _linked(
        self, suite: str, objects: Sequence[str]
    ) -> Iterator[Callable[[Sequence[str]], Finished]]:
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder, suite)
            write_whole(program, self._builder.link(objects, [self._objects[suite]]), 0o777)
            command = ["timeout", str(HANG_SECONDS), self._engine.stage(program)]
            yield lambda arguments: finish(self._engine.sandbox([*command, *arguments]))

    def _list_tests(self, max_elements: int) -> list[tuple[str, str]]:
        """The operation and the parameters of each test that is not too large."""
        with self._linked(BACKEND_OPS, []) as start:
            rows = csv.reader(start(["support", "-b", "CPU", "--output", "csv"]).text.splitlines())
        supported = ((row[1], row[2]) for row in rows if "yes" in row)
        return [test for test in supported if not max_elements or _size(test[1]) <= max_elements]

    def _selections(self, groups: Sequence[KernelCases]) -> Iterator[list[str]]:
        """Of the operations and the types whose cases execute the mutated function."""
        wanted = {(OPERATIONS[one["op"]], one["type"]) for one in groups}
        types = rf"type(?:_a|_src|_dst)?=({'|'.join(sorted({name for _, name in wanted}))})\b"
        names = [
            f"{operation}({parameters})"
            for operation, parameters in self._tests
            if any((operation, name) in wanted for name in re.findall(types, parameters))
        ]
        for start in range(0, len(names), TESTS_PER_RUN):
            yield ["-b", "CPU", "-p", types, "-o", ",".join(names[start : start + TESTS_PER_RUN])]


def _size(parameters: str) -> int:
    """The elements of a test's first operand."""
    factors = re.findall(r"\b(?:m|k|n_mats|bs|ne|ne_a|ne_src)=(\d+|\[[\d,]+\])", parameters)
    return math.prod(map(int, re.findall(r"\d+", " ".join(factors))))


def given_edits(
    path: Path, subject: Subject, tester: MutantTester
) -> Iterator[tuple[str, Candidate]]:
    for edit in json.loads(path.read_text()):
        file = f"ggml/{edit['file']}"
        source, old = subject.files[file], edit["old"].encode()
        start = source.index(old, source.index(edit.get("after", "").encode()))
        mutant = Mutant(file, start, start + len(old), edit["new"].encode(), MutationKind.OFFSET)
        yield edit["name"], Candidate(mutant, "", _function_around(mutant, source, tester))


def _function_around(mutant: Mutant, source: bytes, tester: MutantTester) -> range:
    for group in tester.survey["groups"]:
        for unit in tester.units(group, mutant.file):
            for function in tester.builder.compilation(unit).functions(mutant.file, source):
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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("llama_cpp", type=Path)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-k", default="", help="use only these cases")
    parser.add_argument("--max-elements", type=int, default=2**17, help="in a test; 0 for any")
    parser.add_argument("--edits", type=Path)
    parser.add_argument("--out", type=Path, default=Path("reports/upstream-suites"))


def run(arguments: argparse.Namespace) -> None:
    matrix, subject = load_matrix(None), Ggml.load(arguments.llama_cpp)
    job = Job(subject, matrix.select(["x86-avx2"]), matrix.compiler("gcc"))
    compared = " or ".join(f"{name}-" for name in OPERATIONS)
    inputs = MutantInputs(arguments.seed, f"({compared}) and ({arguments.k or compared})")
    with (
        choose_engine(None) as engine,
        prepared(engine, job, inputs, Scope()) as (tester,),
    ):
        suites = Suites(
            engine, arguments.llama_cpp, subject, tester.builder, arguments.max_elements
        )
        if arguments.edits:
            rows = [
                [name, *("caught" if c else "missed" for c in _verdicts(suites.judge(tester, one)))]
                for name, one in given_edits(arguments.edits, subject, tester)
            ]
            print_table(["fault", "crosslane", *SUITES, "either suite"], rows)
            return
        journal = Journal(arguments.out)
        results = run_campaign([tester], arguments.count, arguments.seed, journal, suites.judge)
    print_rates(cast(list[Compared], results["x86-avx2"]))
