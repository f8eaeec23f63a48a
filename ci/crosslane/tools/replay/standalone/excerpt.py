"""The part of a subject's adapter that makes one call. So no operation is written down twice.

An adapter must keep to three rules for this:

- Its functions and the rows of `xl_operations` are plain C, and no macro makes them.
- An operation uses only the subject's public headers, the C library and what offers.h has. What
  only the runner needs stands under `#ifndef XL_REPRO`.
- In subject.cmake, the lines down to `target_link_libraries(runner ...)` need no other file of
  crosslane.
"""

import functools
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from more_itertools import partition

from crosslane.subjects import Subject
from crosslane.tools.replay.standalone.c_text import Definition, active_lines, definitions
from crosslane.tools.replay.standalone.simplify import simplify_once, without_runner

RUNNER = "native/runner"
_INCLUDE = re.compile(r'#include ([<"])(.*)[>"].*')
_BARE_FUNCTION = re.compile(r"(?m)^(?!static|typedef|enum \{|#)(?=\w.*\()")
_IDLE = re.compile(r"xl_start_subject\(void\) \{\s*\}")
_ENTRY = "int entry(void) {{ return {}; }}"  # holds on to the roots while the rest is simplified


@dataclass(frozen=True)
class Excerpt:
    headers: list[str]  # as they follow #include
    types: str  # and whatever else the runner would offer
    code: str
    function: str  # that makes the call


class Adapter:
    """Its C, as it is compiled for this subject, but for what stands under `#ifndef XL_REPRO`."""

    def __init__(self, subject: Subject) -> None:
        self._files = subject.build_files
        public = [name for name in subject.files if name.startswith(f"{subject.name}/include/")]
        self._public = {posixpath.basename(name) for name in public}
        headers = b"\n".join(subject.files[name] for name in public).decode(errors="replace")
        self._defined = {"XL_REPRO", *re.findall(r"(?m)^\s*#\s*define (\w+)", headers)}
        self._headers: dict[str, None] = {}
        self._read: set[str] = set()
        self._texts: list[str] = []
        folder = f"{RUNNER}/{subject.adapter}"
        self.cmake = self._files[f"{folder}/subject.cmake"].decode()
        own = [name for name in self._files if posixpath.dirname(name) == folder]
        for name in (*sorted(own), *_named_in(self.cmake, folder, self._files)):
            if name.endswith(".c"):
                self._add(name)
        offers = Path(__file__).with_name("offers.h").read_text("utf-8")
        self._offered = {name for one in definitions(offers) for name in one.names}
        self._code = "\n".join(_with_distinct_names([offers, *self._texts]))
        self._definitions = functools.cache(
            lambda path: list(definitions(without_runner(self._code, path)))
        )
        self.excerpt = functools.cache(self._excerpt)

    def _add(self, name: str) -> None:
        if name in self._read:
            return
        self._read.add(name)
        lines = []
        for line in active_lines(self._files[name].decode(), self._defined):
            if not (include := _INCLUDE.fullmatch(line)):
                lines.append(line)
                continue
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), include[2]))
            if path in self._files and re.fullmatch(f"{RUNNER}/.+/.+", path):
                self._add(path)
            elif include[1] == "<" or include[2] in self._public:
                self._headers[line.split()[1]] = None
        self._texts.append("\n".join(lines) + "\n")

    def _excerpt(self, op: str, path: str, also: tuple[str, ...], outputs: int) -> Excerpt:
        """`also` names what the rest of the program uses."""
        row = re.search(rf'\{{"{re.escape(op)}",\s*(\w+),', self._code)
        if not row:
            raise LookupError(f"xl_operations has no row for {op}")
        entry = _ENTRY.format(", ".join([*also, "xl_start_subject", row[1]]))
        found, before = [*self._definitions(path), *definitions(entry)], ""
        while (code := "\n\n".join(one.text for one in _reached(found, "entry"))) != before:
            settled = code.replace("call->output_count > 1", "true" if outputs > 1 else "false")
            found, before = list(definitions(simplify_once(settled))), code
        kept = [one for one in found if "entry" not in one.names and not _IDLE.search(one.text)]
        own, offered = partition(lambda one: bool(one.names & self._offered), kept)
        types, code = (
            _BARE_FUNCTION.sub("static ", "\n\n".join(one.text for one in part))
            for part in (offered, own)
        )
        return Excerpt(list(self._headers), types, code, row[1])


def _named_in(cmake: str, folder: str, files: Mapping[str, bytes]) -> Iterator[str]:
    """An adapter may borrow another's files, which CMake finds from the runner's folder."""
    for word in re.findall(r"[\w./]+\.c\b", cmake):
        paths = (posixpath.normpath(f"{base}/{word}") for base in (folder, RUNNER))
        yield from (path for path in paths if path in files and path.startswith(RUNNER))


def _with_distinct_names(texts: Sequence[str]) -> Iterator[str]:
    """Two files may each have a static of the same name."""
    seen: dict[str, str] = {}
    for number, text in enumerate(texts):
        for one in list(definitions(without_runner(text, ""))):
            for name in one.names:
                if seen.setdefault(name, one.text) != one.text and "#define" not in one.text:
                    text = re.sub(rf'(?<![\w.>"]){name}(?![\w"])', f"{name}_{number}", text)
        yield text


def _reached(found: Iterable[Definition], root: str) -> list[Definition]:
    """Each after those that it uses."""
    by_name = {name: one for one in reversed(list(found)) for name in one.names}
    entered, ordered = set(), []

    def enter(name: str) -> None:
        if (one := by_name.get(name)) and one not in entered:
            entered.add(one)
            for used in one.uses:
                enter(used)
            ordered.append(one)

    enter(root)
    return ordered
