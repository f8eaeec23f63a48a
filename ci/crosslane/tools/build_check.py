"""Compile a subject for some targets with some compilers, and run nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from crosslane.config.matrix import Compiler, Target
from crosslane.subjects import Subject
from crosslane.subjects.build import building
from crosslane.support.errors import BuildError
from crosslane.toolchain.engines import Engine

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


def check_builds(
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
