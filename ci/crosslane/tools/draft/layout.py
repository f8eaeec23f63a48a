"""Where a library's other files lie, as seen from its headers."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from crosslane.change.source import read_source
from crosslane.subjects.declared.sources import SOURCES
from crosslane.subjects.snapshot import read_tree

_NO_LIBRARY = re.compile(r"(.*/)?(tests?|bench\w*|examples?|docs?|fuzz\w*|build|reports)")


def include_folders(headers: Sequence[Path]) -> list[Path]:
    """`include`, for a header that lies below such a folder."""
    above = (
        next((at for at in one.parents[:3] if at.name == "include"), one.parent) for one in headers
    )
    return list(dict.fromkeys(above))


def _top(headers: Sequence[Path]) -> Path:
    folder, here = Path(os.path.commonpath(include_folders(headers))), Path.cwd()
    if folder.name == "include":
        return folder.parent
    return (
        here if folder.is_relative_to(here) and len(folder.parts) - len(here.parts) < 3 else folder
    )


def defining_sources(headers: Sequence[Path], symbols: Collection[str]) -> list[Path]:
    if not symbols:
        return []
    top, found = _top(headers), []

    def is_wanted(name: str) -> bool:
        return not _NO_LIBRARY.fullmatch(name) and (name.endswith(SOURCES) or (top / name).is_dir())

    for name, content in sorted(read_tree(top, "", is_wanted).items()):
        text = read_source(name, content).text
        # In C a definition has a body. Assembly names a function only where it defines it.
        pattern = r"\w+" if name.lower().endswith(".s") else r"\b(\w+)\s*\([^;{}]{0,2000}\)\s*\{"
        names = set(re.findall(pattern, text))
        if not names.isdisjoint(symbols) and "main" not in names:
            found.append(top / name[1:])
    return found
