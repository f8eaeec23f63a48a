"""Draft a functions file from a library's headers, and try it before it is written."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from more_itertools import unique_everseen

from crosslane.config.functions.entries import MAX_FUNCTIONS
from crosslane.config.functions.needs import offered_by
from crosslane.config.matrix import Compiler, Target
from crosslane.subjects.declared.sources import HEADERS
from crosslane.support.console import say
from crosslane.support.errors import InputError
from crosslane.toolchain.engines import Engine
from crosslane.tools.draft.entry import DraftEntry
from crosslane.tools.draft.layout import LibraryLayout
from crosslane.tools.draft.pairing import Pairing, by_promise
from crosslane.tools.draft.runners import learn_from_references, rehearse
from crosslane.tools.draft.suffixes import REFERENCES, families
from crosslane.tools.draft.survey import HeaderSurvey

_PREAMBLE = """\
# A draft. Its lengths and directions are what each reference did under the guards. Its ranges are
# guesses, so widen them to what callers use. Run it with: crosslane test --functions {name}
"""


@dataclass(frozen=True)
class Draft:
    entries: Sequence[DraftEntry]
    orphans: Sequence[str]  # variants without a reference
    text: str = ""
    targets: Sequence[Target] = ()

    @property
    def running(self) -> list[DraftEntry]:
        return [one for one in self.entries if one.is_running]

    @property
    def left_out(self) -> dict[str, str]:
        """Why, for each variant."""
        found = dict.fromkeys(self.orphans, "the headers have no reference for it")
        for entry in self.entries:
            found |= {one.symbol: why for one, why, _ in entry.left_out}
            found |= {v.symbol: f"you have to {entry.lack}" for v in entry.variants if entry.lack}
        return found

    def refuse_if_empty(self) -> None:
        if not self.running:
            reasons = [f"{name}: {why}" for name, why in self.left_out.items()][:10]
            pairs = f"A reference ends in _{', _'.join(REFERENCES)}."
            raise InputError(
                "The headers have no function with a reference and a variant that can be declared",
                "\n".join(reasons) or f"{pairs} A variant ends in _neon or the like.",
            )


def _with_spare(
    chosen: Sequence[Target], spare: Sequence[Target], library: LibraryLayout
) -> list[Target]:
    found = list(chosen)
    paired = families(dict.fromkeys(library.written(library.headers)))[0]
    for needs in dict.fromkeys(one.needs for family in paired for one in family.variants):
        if needs and not any(needs <= offered_by(one) for one in found):
            found += [one for one in spare if needs <= offered_by(one)][:1]
    return found


def draft(
    engine: Engine,
    compiler: Compiler,
    targets: Sequence[Target],
    spare: Sequence[Target],
    headers: Sequence[Path],
    destination: Path,
) -> Draft:
    """A `spare` target is added if it can run variants that the others cannot."""
    for header in headers:
        if not header.is_file() or header.suffix not in HEADERS:
            advice = f"Give files that end in {', '.join(HEADERS)}."
            raise InputError(f"{header} is no header", advice)
    library = LibraryLayout([*dict.fromkeys(Path(os.path.realpath(one)) for one in headers)])
    targets = _with_spare(targets, spare, library)
    # The references are studied on the first, which should have a higher precision too.
    builds = unique_everseen(targets, lambda one: (one.arch, offered_by(one)))
    ordered = sorted(builds, key=lambda one: not one.arch.wider_floats)
    survey = HeaderSurvey(engine, compiler, ordered, library, destination)
    engine.provide(*(one.arch for one in targets))

    say("Reading the headers")
    pairing = Pairing(survey, *survey.readable())
    pairing.pair()
    Draft(pairing.entries, pairing.orphans).refuse_if_empty()
    build = learn_from_references(pairing)
    made = Draft([*by_promise(pairing.entries)], pairing.orphans)
    for entry in made.running[MAX_FUNCTIONS:]:
        entry.lack = "move it to another file, since this one is full"
    rehearse(pairing, build, made.entries)
    made.refuse_if_empty()

    lines = [line for one in made.entries for line in one.lines()]
    lines += (f"# No reference was found for {one}." for one in made.orphans)
    for header, why in survey.unreadable.items():
        say(remark := " ".join(f"{header.name} is left out: {why}".split()), "yellow")
        lines.append(f"# {remark}")
    preamble = _PREAMBLE.format(name=" ".join(destination.name.split()))
    return Draft(made.entries, made.orphans, preamble + survey.text(build, lines), targets)
