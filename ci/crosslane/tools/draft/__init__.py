"""Draft a functions file from a library's headers. It reads their text, and compiles nothing."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from more_itertools import map_reduce

from crosslane.config.functions.entries import MAX_FUNCTIONS
from crosslane.config.functions.file import VERSION
from crosslane.subjects.declared.sources import HEADERS, included_by
from crosslane.support.errors import InputError
from crosslane.tools.draft.guesses import Guess, UndraftableError, guess_signature
from crosslane.tools.draft.headers import Headers
from crosslane.tools.draft.layout import defining_sources, include_folders
from crosslane.tools.draft.suffixes import REFERENCES, Family, families, needs_of_path

_PREAMBLE = """\
# A draft. Check each line that has a guess, and then run: crosslane test --functions {name}
version: {version}
"""


@dataclass(frozen=True)
class Draft:
    text: str
    functions: int
    guesses: int
    left_out: dict[str, str]  # why, by reference


def draft(headers: Sequence[Path], destination: Path) -> Draft:
    for header in headers:
        if not header.is_file() or header.suffix not in HEADERS:
            raise InputError(
                f"{header} is no header", f"Give files that end in {', '.join(HEADERS)}."
            )
    paths = [Path(os.path.abspath(header)) for header in headers]  # noqa: PTH100
    folders = include_folders(paths)
    files = included_by(paths, folders)
    read = Headers(files)
    found = families(read.prototypes, own=read.declared_in(paths))
    entries, left_out, symbols = [], {}, set()
    for family in found[:MAX_FUNCTIONS]:
        try:
            entries += _entry(family, read)
            symbols |= {family.reference, *family.variants}
        except UndraftableError as error:
            left_out[family.reference] = str(error)
    left_out |= {one.reference: "the file is full" for one in found[MAX_FUNCTIONS:]}
    if not entries:
        reasons = [f"{name}: {why}" for name, why in left_out.items()][:10]
        pairs = (
            f"A reference ends in _{', _'.join(REFERENCES)}, and a variant in _neon or the like."
        )
        raise InputError(
            "The headers have no function with a reference and a variant that can be declared",
            "\n".join(reasons) or pairs,
        )

    def listed(some: Iterable[Path]) -> list[str]:
        return [json.dumps(os.path.relpath(one, destination.resolve().parent)) for one in some]

    lines = [f"include_dirs: [{', '.join(listed(folders))}] # guess"]
    lines.append(f"headers: [{', '.join(listed(paths))}]")
    if sources := defining_sources(paths, symbols - read.defined):
        lines.append("sources: # guess: these mention the functions")
        for path, name in zip(sources, listed(sources), strict=True):
            needs = ", ".join(needs_of_path(path))
            lines.append(f"  - {{path: {name}, needs: [{needs}]}}" if needs else f"  - {name}")
    lines += ["functions:", *entries]
    by_reason = map_reduce(left_out, left_out.get)
    lines += (f"# Left out, since {why}: {', '.join(names)}" for why, names in by_reason.items())
    preamble = _PREAMBLE.format(name=re.sub(r"\s", " ", destination.name), version=VERSION)
    guesses = sum("# guess" in line for line in lines)
    return Draft(preamble + "\n".join([*lines, ""]), len(found) - len(left_out), guesses, left_out)


def _entry(family: Family, headers: Headers) -> list[str]:
    signature = guess_signature(family.name, headers.prototypes[family.reference], headers)
    lines = [f"  {family.name}:", f"    reference: {family.reference}", "    variants:"]
    for symbol, needs in family.variants.items():
        entry = f"{{symbol: {symbol}, needs: [{', '.join(needs)}]}}" if needs else symbol
        lines.append(f"      - {entry}" + " # guess: it runs on every CPU" * (not needs))
    lines += [
        "    arguments:",
        *(_line(f'      - "{one.text}"', one) for one in signature.arguments),
    ]
    return [*lines, *_keys(returns=signature.returns, tolerance=signature.tolerance)]


def _keys(**values: Guess | None) -> Iterator[str]:
    return (_line(f"    {key}: {one.text}", one) for key, one in values.items() if one)


def _line(text: str, guess: Guess) -> str:
    return f"{text} # guess: {guess.doubt}" if guess.doubt else text
