"""Make an entry of each reference that the headers have, with the variants that can be run."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from more_itertools import first, map_reduce

from crosslane.config.functions.needs import offered_by
from crosslane.subjects.declared.prototypes import Prototype
from crosslane.support.background import in_parallel
from crosslane.tools.draft.entry import DraftEntry
from crosslane.tools.draft.headers import FrontEnd
from crosslane.tools.draft.layout import Build
from crosslane.tools.draft.parameters import parameters_of, result_of
from crosslane.tools.draft.suffixes import NamedVariant, families
from crosslane.tools.draft.survey import HeaderSurvey

_SCALABLE = {"rvv", "sve", "sve2", "sme"}
_WHOLE_VECTORS = 64


@dataclass
class Pairing:
    survey: HeaderSurvey
    build: Build
    ends: list[FrontEnd]
    entries: list[DraftEntry] = field(default_factory=list)
    orphans: list[str] = field(default_factory=list)  # variants without a reference

    def pair(self) -> None:
        paired, self.orphans = families([one for one in self._names() if not one.startswith("_")])
        symbols = [s for one in paired for s in (one.reference, *(v.symbol for v in one.variants))]
        prototypes = in_parallel(lambda end: end.prototypes(symbols), self.ends)
        for family in paired:
            name = re.sub(r"^(?=\d)|\W", "_", family.name)
            name += "_" * sum(one.name.rstrip("_") == name for one in self.entries)
            self.entries.append(entry := DraftEntry(name, family.reference, family.variants))
            for one in family.variants:
                if why := self._why_not(one, family.reference, prototypes):
                    entry.leave_out(one, why)
            if entry.variants:
                known = (one[entry.reference] for one in prototypes if entry.reference in one)
                self._read_parameters(entry, first(known))
        switches = {
            macro: needs
            for macro, needs in self.ends[0].switches.items()
            if any(needs <= offered_by(one) for one in self.survey.targets)
        }
        self.build = replace(self.build, switches=switches)

    def _names(self) -> list[str]:
        """With those that no chosen target gets to see. Included headers are a last resort."""
        library, root = self.survey.library, self.ends[0].subject.folder
        seen = {name: one for end in self.ends for name, one in end.functions.items()}
        given = [n for n, s in seen.items() if root / s.file.partition("/")[2] in library.headers]
        has_own = bool(families(given)[0])
        written = library.written(library.headers if has_own else library.included)
        known = {name.rpartition(":")[2] for name in seen}
        hidden = (name for name in written if name not in known and not name.isupper())
        return [*dict.fromkeys([*(given if has_own else seen), *hidden])]

    def _why_not(
        self, variant: NamedVariant, reference: str, prototypes: Sequence[Mapping[str, Prototype]]
    ) -> str:
        if variant.needs is None:
            return "no target has its CPU"
        pairs = zip(prototypes, self.survey.targets, strict=True)
        if not (able := [one for one, target in pairs if variant.needs <= offered_by(target)]):
            return f"no chosen target has {', '.join(sorted(variant.needs))}"
        if not all(variant.symbol in one and reference in one for one in able):
            return "a condition hides it or its reference from a target that could run it"
        is_alike = all(one[variant.symbol].signature == one[reference].signature for one in able)
        return "" if is_alike else "its prototype is not the reference's; say what it `takes`"

    def _read_parameters(self, entry: DraftEntry, prototype: Prototype) -> None:
        def constants_of(type_name: str) -> list[str]:
            library, scope = self.survey.library, entry.reference.rpartition("::")[0]
            found = library.constants_of(type_name)
            header = first(found.values(), None)
            if header and header not in (*library.included, *self.build.headers):
                self.build = replace(self.build, headers=(*self.build.headers, header))
            return [
                (f"{scope}::" if scope else "") + name for name in found if found[name] == header
            ]

        symbols = entry.reference, *(one.symbol for one in entry.variants)
        seen = [end.functions[one] for one in symbols for end in self.ends if one in end.functions]
        with entry.noting_lacks():
            entry.parameters = parameters_of(prototype, seen, constants_of)
            entry.returns = result_of(prototype, entry.parameters)
            entry.open_function.check()


def by_promise(entries: Sequence[DraftEntry]) -> Iterator[DraftEntry]:
    """Variants whose names ask more of a caller get an entry of their own."""
    has_any = any(v.takes_any_size for one in entries for v in one.variants)

    def promise(one: NamedVariant) -> str:
        is_whole = has_any and one.needs and not (one.takes_any_size or one.needs & _SCALABLE)
        return "_aligned" if one.is_aligned else ("_whole" if is_whole else "")

    for entry in entries:
        groups = map_reduce(entry.variants if entry.is_running else (), promise)
        if not groups:
            yield entry
        for number, (end, variants) in enumerate(sorted(groups.items())):
            is_wide = any(need.startswith("avx512") for one in variants for need in one.needs or ())
            is_whole, align = end == "_whole", 64 if is_wide else 32
            yield replace(
                entry,
                name=entry.name + (end if number else ""),
                variants=variants,
                align=align if end == "_aligned" else 0,
                step=_WHOLE_VECTORS if is_whole else 1,
                remarks=["this library names the variants that take any size"] if is_whole else [],
                left_out=[] if number else entry.left_out,
            )
