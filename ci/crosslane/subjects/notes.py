"""What is read from a finished runner, and appended to its file. native/runner/notes.h reads it."""

import functools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from crosslane.support.files import digest
from crosslane.toolchain.machine_code import MachineCode

UNLISTED = "unlisted"  # the note of the code that debug information leaves out
_MARK = b" notes\n"
_DIGITS = 16
_PACKAGE = Path(__file__).parents[1]
_WRITERS = "arch/*.py", "subjects/**/*.py", "toolchain/machine_code.py"


@functools.cache
def notes_version() -> str:
    """It changes with the code that writes them, since runners are cached."""
    paths = sorted(path for pattern in _WRITERS for path in _PACKAGE.glob(pattern))
    return digest(*map(Path.read_bytes, paths))


def with_notes(runner: bytes, notes: Iterable[str]) -> bytes:
    text = "".join(f"\n{note}" for note in notes).encode() + b"\n"
    return b"%s%s%0*x%s" % (runner, text, _DIGITS, len(text), _MARK)


def json_note(kind: str, value: object) -> str:
    return f"{kind} {json.dumps(value, separators=(',', ':'))}"


def _notes_of(runner: Path) -> str:
    text = runner.read_bytes().removesuffix(_MARK)
    return text[-_DIGITS - int(text[-_DIGITS:], 16) : -_DIGITS].decode()


def has_note(runner: Path, kind: str) -> bool:
    return f"\n{kind} " in _notes_of(runner)


def read_json_note(runner: Path, kind: str) -> Any:
    return json.loads(_notes_of(runner).partition(f"\n{kind} ")[2].partition("\n")[0])


def distrusted_instructions(code: MachineCode, *, order_matters: bool) -> Iterator[str]:
    """Those for which QEMU is kinder than a real CPU. native/runner/traps.c makes up for it."""
    arch = code.arch
    open_results = [
        *code.matching(arch.estimates),
        *code.matching(arch.open_sums if order_matters else ""),
    ]
    yield from (f"imitate {address:x}" for address in sorted(open_results))
    yield from (f"shorten {one:x}" for one in code.matching(arch.open_lengths))
    below = code.matching(arch.stores_below_stack)
    yield from (f"below {one:x}" for one in below)
    # Compilers keep the stack aligned, so only a unit that has other code needs the check.
    suspects = code.matching(arch.misaligns_stack)
    suspects += (one for one in code.matching(arch.moves_stack) if code.is_assembly(one))
    if sources := {code.source_at(address) for address in suspects}:
        uses = sorted({*code.matching(arch.uses_stack)} - {*below})
        yield from (f"stack {one:x}" for one in uses if code.source_at(one) in sources)
