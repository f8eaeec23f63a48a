"""Read a NASM unit as a C preprocessor's output, so that a review treats it like other assembly.

NASM's own preprocessor cannot work without its assembler. So the unit is assembled, and tells
which branches it kept. Its object stands in for its tokens.
"""

import os
import re
import shlex
from collections.abc import Mapping, Sequence

from crosslane.arch import NASM_ARCHITECTURE
from crosslane.change.source import KEPT, NasmSource, Source

# Without the names of local labels.
_CONTENT = (
    f"{NASM_ARCHITECTURE.tool('objdump')} -sr $0 | tail -n +3 | md5sum; "
    f"{NASM_ARCHITECTURE.tool('nm')} -g $0 | md5sum"
)
_DATA = re.compile(r"\s*([\w.$%@]+:?\s+)?(d[bwdqtoyz]|times|incbin|res[bwdq])\s", re.I)


def is_data(code: str) -> bool:
    return bool(_DATA.match(code))


def _nasm(sources: Mapping[str, Source]) -> list[NasmSource]:
    return [one for one in sources.values() if isinstance(one, NasmSource)]


def asking_unit(path: str, sources: Mapping[str, Source]) -> bytes:
    marks = (one.mark(n) for one in _nasm(sources) for n in range(len(one.branches)))
    questions = (f"%ifdef {mark}\n%warning '{mark}'\n%endif\n" for mark in marks)
    return os.fsencode(f'%include "{path.removeprefix("src/")}"\n{"".join(questions)}')


def asking_step(command: Sequence[str], unit: str, output: str) -> str:
    """For the shell. `unit` holds the questions."""
    words = [word for word in command if not word.endswith(".d")]
    assemble = shlex.join([*words, "-w+user", "-o", f"{unit}.o", "-c", unit])
    failed = f"{{ grep -v {KEPT} {output} >&2; exit 1; }}"
    return (
        f"NASM_DEBUG= {assemble} 2> {output} || {failed}; sh -c '{_CONTENT}' {unit}.o >> {output}"
    )


def as_preprocessed(said: bytes, sources: Mapping[str, Source]) -> bytes:
    marks, rows = set(re.findall(rf"{KEPT}\w+", said.decode("latin-1"))), []
    for source in _nasm(sources):
        if kept := frozenset(n for n in range(len(source.branches)) if source.mark(n) in marks):
            lines = source.lines_in(kept)
            rows.append(f'# 1 "src/{source.name}"')
            rows += (
                ("." if n in lines and bool(code.strip()) else "")
                for n, code in enumerate(source.code)
                if n
            )
            rows += (f"#define {KEPT}{branch}" for branch in kept)
    return b"\n".join([*map(os.fsencode, rows), b'# 1 "<object>"', *said.splitlines()[-2:]])
