"""crosslane test --build-only: compile for some targets with some compilers, and run nothing."""

import argparse
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from more_itertools import map_reduce

from crosslane.cli.commands import options
from crosslane.config.matrix import Compiler, Matrix, Target
from crosslane.reports.terminal import print_table
from crosslane.subjects import Subject, fitting_targets
from crosslane.subjects.build import building
from crosslane.support.console import show
from crosslane.support.errors import BuildError, InputError, Status
from crosslane.support.words import plural
from crosslane.toolchain.cmake import needs_llvm
from crosslane.toolchain.engines import Engine, choose_engine

# Flags that ask for cases to be run, by their place in the arguments.
_IDLE = {
    "expression": "-k",
    "explore": "--explore",
    "gguf": "--gguf",
    "sanitize": "--sanitize",
    "baseline": "--baseline",
    "this_cpu": "--native",
    "ssh": "--ssh",
}
# The most telling first: a driver's "ld returned 1 exit status" is an error too.
_ERRORS = (
    r"\S.*:\d+: (?:fatal |internal compiler )?[eE]rror: .*",
    r".*(?:undefined reference to|multiple definition of).*",
    r"CMake Error.*\n.*",
    r".*\berror\b.*",
    r"(?<=\n).+",
)


@dataclass(frozen=True)
class BuildOutcome:
    target: str
    compiler: str
    message: str  # the compiler's, or empty if it built

    @property
    def first_error(self) -> str:
        found = (re.search(pattern, self.message) for pattern in _ERRORS)
        return " ".join(next((match[0] for match in found if match), self.message).split())


def _build_all(
    engine: Engine, subject: Subject, targets: Sequence[Target], compilers: Sequence[Compiler]
) -> Iterator[BuildOutcome]:
    for compiler in compilers:
        with building(engine, subject, targets, compiler) as builds:
            for name, build in builds.items():
                try:
                    build.result()
                except BuildError as error:
                    yield BuildOutcome(name, compiler.name, error.cause)
                else:
                    yield BuildOutcome(name, compiler.name, "")


def run(arguments: argparse.Namespace, matrix: Matrix) -> Status:
    for name, flag in _IDLE.items():
        if getattr(arguments, name):
            raise InputError(f"{flag} has no effect with --build-only, which runs nothing")
    names = [arguments.compiler] if arguments.names_compiler else list(matrix.compilers)
    compilers = [matrix.compiler(name) for name in names]
    subject = options.subject_of(arguments)
    targets = matrix.select(arguments.targets)
    if not any(target.name in arguments.targets for target in targets):
        targets = fitting_targets(subject, targets)
    with choose_engine(arguments.engine, llvm=any(map(needs_llvm, compilers))) as engine:
        builds = list(_build_all(engine, subject, targets, compilers))

    broken = [build for build in builds if build.message]
    if arguments.verbose:
        for message, alike in map_reduce(broken, lambda build: build.message).items():
            show(", ".join(f"{build.target} with {build.compiler}" for build in alike), "bold")
            show(f"{message}\n")
    rows = [
        [name, one.compiler, "FAIL" if one.message else "builds", one.first_error]
        for name, of_target in map_reduce(builds, lambda build: build.target).items()
        for one in of_target
    ]
    rows = [[cell.replace(f"{subject.folder}/", "") for cell in row] for row in rows]
    print_table(["target", "compiler", "result", "first error"], rows, left=4)
    if not broken:
        show(f"\nBUILT: {plural(len(builds), 'build')}; no case was run", "bold green")
        return Status.PASSED
    show(f"\nFAIL: {len(broken)} of {plural(len(builds), 'build')} failed", "bold red")
    return BuildError.status
