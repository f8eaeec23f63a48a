"""Find a build in which the compilers can read the headers, and what they declare there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from more_itertools import first

from crosslane.config.functions.file import VERSION, parse_functions
from crosslane.config.matrix import Compiler, Target
from crosslane.subjects.declared.generated import Generator
from crosslane.subjects.declared.sources import read_sources
from crosslane.subjects.kinds.functions import Functions
from crosslane.support.background import in_parallel
from crosslane.support.console import say
from crosslane.support.errors import BuildError, FatalError, InputError
from crosslane.toolchain.engines import Engine
from crosslane.tools.draft.headers import FrontEnd
from crosslane.tools.draft.layout import Build, LibraryLayout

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
class HeaderSurvey:
    engine: Engine
    compiler: Compiler
    targets: Sequence[Target]  # one of each build
    library: LibraryLayout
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
        """A project that defines some of the switches is trusted with all of them."""
        subject, switches = self.subject(build), self.library.switches
        ends = [FrontEnd(self.engine, subject, one, self.compiler, {}) for one in self.targets]
        if not (build.project and any(map(ends[0].defines, switches))):
            ends = [replace(end, switches=switches) for end in ends]
        ends[0].prototypes(())  # most errors are the same for all
        in_parallel(lambda end: end.prototypes(()), ends[1:])
        return ends

    def _completed(self, build: Build) -> tuple[Build, list[FrontEnd] | FatalError]:
        """With the headers that the given ones take for granted."""
        while True:
            try:
                return build, self.read(build)
            except (BuildError, InputError) as error:
                unknown = _UNKNOWN.search(error.cause)
                wider = unknown and self.library.with_definition(build, unknown[1] or unknown[2])
                if not wider:
                    return build, error
                build = wider

    def readable(self) -> tuple[Build, list[FrontEnd]]:
        """The project comes first. A header that nothing can read is left out."""
        plain, failures = self.library.plain, []
        other = replace(plain, language="c" if plain.language == "c++" else "c++")
        for start in *self.library.with_projects(plain), plain, other:
            build, outcome = self._completed(start)
            if isinstance(outcome, list):
                return build, outcome
            if start.project:
                say(f"The build with {start.project[0]} fails: {first_error(outcome)}", "yellow")
            else:
                failures.append((build, outcome))
        build, outcome = failures[0]
        while not isinstance(outcome, list):
            header = first(self._blamed(build, outcome), None)
            build = replace(build, headers=tuple(one for one in build.headers if one != header))
            if not (header and set(build.headers) - set(build.early)):
                raise InputError(
                    f"The headers do not compile: {first_error(outcome)}",
                    "Name the headers that they need before them, or write the file by hand.",
                )
            self.unreadable[header] = first_error(outcome)
            build, outcome = self._completed(build)
        return build, outcome

    def _blamed(self, build: Build, error: FatalError) -> Iterator[Path]:
        """The outermost in the compiler's chain of includes."""
        chain = re.findall(r"([^\s/:]+):\d+[:,]", re.split(" (?:fatal )?error:", error.cause)[0])
        # It lists the includers from the innermost out, and then the file with the error.
        names = [*reversed(chain[:-1]), *chain[-1:]]
        return (one for name in names for one in build.headers if one.name == name)
