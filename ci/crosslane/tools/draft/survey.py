"""Find a build in which the compilers can read the headers, and what they declare there."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from more_itertools import first

from crosslane.config.functions.file import VERSION, parse_functions
from crosslane.config.matrix import Compiler, Target
from crosslane.subjects.declared.generated import Generator
from crosslane.subjects.declared.sources import read_sources
from crosslane.subjects.kinds.functions import Functions
from crosslane.support.background import in_parallel
from crosslane.support.errors import BuildError, InputError
from crosslane.toolchain.engines import Engine
from crosslane.tools.draft.headers import FrontEnd
from crosslane.tools.draft.layout import Build, Library

_UNKNOWN = re.compile(
    r"error: (?:(?:unknown type name|implicit declaration of function) .(\w+)|.(\w+). undeclared)"
)


def first_error(error: Exception) -> str:
    lines = [" ".join(one.split()) for one in str(error).splitlines() if one.strip()]
    said = first(
        (one for one in lines if re.search("error:|ERROR|undefined", one)), " ".join(lines[:3])
    )
    return re.sub(r"\S*/(?=[^/\s]+:\d)", "", said)[:200]


@dataclass
class Survey:
    engine: Engine
    compiler: Compiler
    targets: Sequence[Target]  # one of each build
    library: Library
    destination: Path
    unreadable: dict[Path, str] = field(default_factory=dict)  # headers, and why

    def text(self, build: Build, functions: Sequence[str] = ()) -> str:
        lines = build.lines(self.destination.resolve().parent)
        return "\n".join([f"version: {VERSION}", *lines, "functions:", *functions, ""])

    def subject(self, build: Build, functions: Sequence[str] = ()) -> Functions:
        text = self.text(build, functions)
        file = parse_functions(self.destination, text, may_be_empty=True)
        subject = Functions.of(Generator(file, read_sources(file)), text.encode())
        return replace(subject, is_trial=True)

    def read(self, build: Build) -> list[FrontEnd]:
        subject, switches = self.subject(replace(build, switches={})), self.library.switches
        ends = [
            FrontEnd(self.engine, subject, one, self.compiler, switches) for one in self.targets
        ]
        ends[0].prototypes(())  # most errors are the same for all
        in_parallel(lambda end: end.prototypes(()), ends[1:])
        return ends

    def readable(self) -> tuple[Build, list[FrontEnd]]:
        """The project is asked only if it must be. A header that nothing can read is left out."""
        build = self.library.plain
        others = [*self.library.with_projects(build), replace(build, language="c++")]
        while True:
            try:
                return build, self.read(build)
            except BuildError as error:
                failure = error
            unknown = _UNKNOWN.search(failure.cause)
            if unknown and (wider := self.library.with_definition(build, unknown[1] or unknown[2])):
                build = wider
                continue
            while others:
                one = others.pop(0)
                one = replace(build, project=one.project, language=one.language)
                with suppress(BuildError, InputError):
                    return one, self.read(one)
            header = first(self._blamed(build, failure), None)
            build = replace(build, headers=tuple(one for one in build.headers if one != header))
            if not (header and set(build.headers) - set(build.early)):
                raise InputError(
                    f"The headers do not compile: {first_error(failure)}",
                    "Name the headers that they need before them, or write the file by hand.",
                ) from failure
            self.unreadable[header] = first_error(failure)

    def _blamed(self, build: Build, error: BuildError) -> Iterator[Path]:
        """The outermost in the compiler's chain of includes."""
        chain = re.findall(r"([^\s/:]+):\d+[:,]", re.split(" (?:fatal )?error:", error.cause)[0])
        # It lists the includers from the innermost out, and then the file with the error.
        names = [*reversed(chain[:-1]), *chain[-1:]]
        return (one for name in names for one in build.headers if one.name == name)
