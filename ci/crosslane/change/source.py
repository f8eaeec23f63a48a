"""A source file's code without its comments, its directives, and the branches of its #ifs."""

import bisect
import functools
import os
import re
from dataclasses import dataclass
from itertools import pairwise

from crosslane.support.files import digest

KEPT = "XL_KEPT_"  # with the number of a branch, the macro that marks it
# Only a short cut: a file with another ending is code if a compiler reads it.
_CODE = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".inl", ".def", ".S")
_LITERAL = r"""R"([^\s(]*)\(.*?\)\1"|"(?:\\\r?.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'"""
_COMMENT = re.compile(rf"{_LITERAL}|(/\*.*?\*/|//(?:\\\r?\n|[^\n])*)", re.S)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\[ \t]*\n|[^\n])*)", re.M)
_TOKEN = re.compile(rf"{_LITERAL}|\w+|[-+*/%&|^<>=!:.#]+|\S")
_NASM_MARK = re.compile(rb"(?m)^[ \t]*%(define|macro|if)")
_NASM_COMMENT = re.compile(r"""'[^'\n]*'|"[^"\n]*"|(;.*)""")
_NASM_DIRECTIVE = re.compile(
    r"(?im)^[ \t]*%(if|elif|else|endif|i?macro|endm|include)\w*((?:\\\n|[^\n])*)"
)
_OPENS, _TURNS = ("if", "ifdef", "ifndef"), ("elif", "elifdef", "elifndef", "else")


@dataclass(frozen=True)
class Directive:
    name: str
    text: str  # after the name, on one line
    lines: range

    @property
    def is_conditional(self) -> bool:
        return self.name in (*_OPENS, *_TURNS, "endif")

    @property
    def macro(self) -> str:
        """The one that it defines or undefines."""
        return re.split(r"\W", self.text)[0] if self.name in ("define", "undef") else ""

    def __str__(self) -> str:
        return " ".join(f"#{self.name} {self.text}".split())


@dataclass(frozen=True)
class Branch:
    parent: int
    conditions: tuple[Directive, ...]  # from its group's #if to its own directive


class Source:
    """Lines count from 1. Each character stands for one byte, so columns are the parser's too."""

    def __init__(self, name: str, content: bytes, *, is_code: bool = False) -> None:
        self.name, self.content = name, content
        self.is_code = is_code or name.endswith(_CODE)
        self._mentions: dict[str, list[int]] = {}

    @functools.cached_property
    def as_code(self) -> "Source":
        """For when a compiler has read it, whatever its name."""
        return self if self.is_code else Source(self.name, self.content, is_code=True)

    @functools.cached_property
    def marked(self) -> bytes:
        """Each branch defines a macro, and each line keeps its number."""
        code, lines = self.as_code, self.content.split(b"\n")
        opened = {one.conditions[-1]: n for n, one in enumerate(code.branches) if n}
        for one in (one for one in code.directives if one.is_conditional):
            mark = f"\n#define {KEPT}{opened[one]}" if one in opened else ""
            if "/*" not in re.sub(
                r"/\*.*?\*/|//.*", "", lines[one.lines[-1] - 1].decode("latin-1")
            ):
                lines[one.lines[-1] - 1] += f"{mark}\n#line {one.lines.stop}".encode()
        return b"\n".join(lines)

    @functools.cached_property
    def text(self) -> str:
        def blank(match: re.Match[str]) -> str:
            return re.sub(r"[^\n]", " ", match[0]) if match[2] else match[0]

        text = self.content.decode("latin-1").replace("\r\n", "\n")
        text = re.sub("^\xef\xbb\xbf", "   ", text)  # a byte order mark
        return _COMMENT.sub(blank, text) if self.is_code else text

    @functools.cached_property
    def code(self) -> list[str]:
        return ["", *self.text.split("\n")]

    @functools.cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def _line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset)

    def tokens(self, line: int) -> tuple[str, ...]:
        """Equal for lines that differ only in comments and spacing."""
        code = self.code[line]
        if not self.is_code:
            return (code,)
        tokens = tuple(match[0] for match in _TOKEN.finditer(code))
        if directive := self.directive_at.get(line):  # a line above can end it, or continue it
            tokens = ("#" if line == directive.lines.start else "", *tokens)
        # A space decides whether a macro has parameters.
        return (*tokens, "()") if re.match(r"\s*#\s*define\s+\w+\(", code) else tokens

    def mentions(self, word: str) -> list[int]:
        """The lines whose code has this name."""
        if word not in self._mentions:
            found = re.finditer(rf"{re.escape(word)}\b", self.text) if word in self.text else ()
            starts = (match.start() for match in found)
            whole = (at for at in starts if not re.match(r"\w", self.text[max(at - 1, 0) : at]))
            self._mentions[word] = sorted({self._line_at(at) for at in whole})
        return self._mentions[word]

    @functools.cached_property
    def directives(self) -> list[Directive]:
        return [
            Directive(
                match[1],
                re.sub(r"\\[ \t]*\n", "", match[2]).strip(),
                range(self._line_at(match.start()), self._line_at(match.end()) + 1),
            )
            for match in (_DIRECTIVE.finditer(self.text) if self.is_code else ())
        ]

    @functools.cached_property
    def directive_at(self) -> dict[int, Directive]:
        return {line: one for one in self.directives for line in one.lines}

    @functools.cached_property
    def _structure(self) -> tuple[list[Branch], list[tuple[int, int]]]:
        branches, changes, current = [Branch(0, ())], [(0, 0)], 0
        for one in (one for one in self.directives if one.is_conditional):
            earlier = () if one.name in _OPENS else branches[current].conditions
            current = current if one.name in _OPENS else branches[current].parent
            changes.append((one.lines.start, current))
            if one.name != "endif":
                branches.append(Branch(current, (*earlier, one)))
                changes.append((one.lines.stop, current := len(branches) - 1))
        return branches, changes

    @property
    def branches(self) -> list[Branch]:
        """The first is the file itself."""
        return self._structure[0]

    def branch_of(self, line: int) -> int:
        """A conditional directive lies outside the branch that it opens."""
        changes = self._structure[1]
        return changes[bisect.bisect_right(changes, line, key=lambda change: change[0]) - 1][1]

    def nesting(self, line: int) -> list[int]:
        """The branches around a line, from the outermost in, without the file itself."""
        return self.nesting_of(self.branch_of(line))

    def nesting_of(self, branch: int) -> list[int]:
        return [*self.nesting_of(self.branches[branch].parent), branch] if branch else []

    def lines_in(self, branches: frozenset[int]) -> set[int]:
        changes = [*self._structure[1], (len(self.code), 0)]
        return {
            line
            for (start, branch), (stop, _) in pairwise(changes)
            if branch in branches
            for line in range(max(start, 1), min(stop, len(self.code)))
        }

    @functools.cached_property
    def skeleton(self) -> str:
        """Its directives alone, with a marker in each branch. {} stands for the file's name."""
        opened = {branch.conditions[-1]: n for n, branch in enumerate(self.branches) if n}
        parts = ["XL_KEPT {} 0"]
        for one in self.directives:
            if one.name not in ("error", "warning", "line"):
                parts.append(f"#{one.name} {one.text}")
            if one in opened:
                parts.append(f"XL_KEPT {{}} {opened[one]}")
        return "\n".join([*parts, ""])


class NasmSource(Source):
    """The body of a macro is a branch too, which is kept if the macro is used."""

    @functools.cached_property
    def text(self) -> str:
        text = self.content.decode("latin-1").replace("\r\n", "\n")
        return _NASM_COMMENT.sub(lambda found: "" if found[1] else found[0], text)

    @functools.cached_property
    def directives(self) -> list[Directive]:
        return [
            Directive(
                {"macro": "if", "imacro": "if", "endm": "endif"}.get(
                    match[1].lower(), match[1].lower()
                ),
                f"{'%macro ' * match[1].endswith('macro')}{match[2].strip()}",
                range(self._line_at(match.start()), self._line_at(match.end()) + 1),
            )
            for match in _NASM_DIRECTIVE.finditer(self.text)
        ]

    def mark(self, branch: int) -> str:
        return f"{KEPT}{digest(os.fsencode(self.name))}_{branch}"

    @functools.cached_property
    def marked(self) -> bytes:
        lines = self.content.split(b"\n")
        for number, branch in enumerate(self.branches[1:], 1):
            lines[branch.conditions[-1].lines[-1] - 1] += f"\n%define {self.mark(number)}".encode()
        return b"\n".join([f"%define {self.mark(0)}".encode(), *lines])


def conditions_of(source: Source, line: int) -> str:
    """The text of the conditions that must hold for a line, and not of those that must fail."""
    own = (source.branches[branch].conditions[-1] for branch in source.nesting(line))
    wanted = " ".join(one.text for one in own if not one.name.endswith("ndef"))
    return re.sub(r"!\s*defined\s*\(?\s*\w+", "", wanted)


@functools.lru_cache(maxsize=4096)
def read_source(name: str, content: bytes) -> Source:
    """The two sides of a change share the files that they have in common."""
    is_nasm = name.endswith(".asm") or (name.endswith(".inc") and _NASM_MARK.search(content))
    return NasmSource(name, content, is_code=True) if is_nasm else Source(name, content)
