"""The prototypes and typedefs in some headers, on every branch of their conditionals.

Macros stand around them in real headers, so patterns read more of them than a parser does.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from crosslane.change.source import read_source
from crosslane.config.functions.elements import ELEMENTS, Element

_DIRECTIVE = re.compile(r"(?m)^[ \t]*#(?:\\\n|[^\n])*")
_PROTOTYPE = re.compile(r"\b(\w+)\s*\(((?:[^(){};]|\([^(){};]*\)){0,2000})\)[\w\s]{0,60}([;{])")
_TYPEDEF = re.compile(r"\btypedef\s+([\w\s*]{1,200}?)\b(\w+)\s*;")
_ENUM = re.compile(r"\btypedef\s+enum\b[^{;]*\{[^}]*\}\s*(\w+)\s*;")
_STRUCT = re.compile(r"\btypedef\s+struct\b[^{;]*\{([\w\s,;]*)\}\s*(\w+)\s*;")
_ATTRIBUTE = re.compile(r"\b__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)|\bstd::|\[\[.*?\]\]")
_NOISE = re.compile(r"const|volatile|_*restrict_*|register|static|_*inline_*|extern|[A-Z][A-Z\d_]+")
_HALF = re.compile(r"(?:^|_)(?:(bf16|bfloat16)|f16|fp16|half|[fF]loat16)(?:_t)?$")
_SIZE = re.compile(r"(?:^|_)s?size_t$|^ptrdiff_t$")
_KEYWORDS = {"char": 8, "short": 16, "long": 64, "int": 32}  # the first that a type has decides
_BASIC = {*_KEYWORDS, "unsigned", "signed", "float", "double", "void", "bool", "_Bool"}


@dataclass(frozen=True)
class CType:
    element: Element | None = None  # None for void, and for what is not understood
    pointers: int = 0
    is_const: bool = False
    is_size: bool = False
    is_enum: bool = False
    is_void: bool = False
    count: int = 1  # of elements, in a struct of one type, such as a complex number


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str  # or empty
    extent: str = ""  # the number in its brackets


@dataclass(frozen=True)
class Prototype:
    result: str
    parameters: tuple[Parameter, ...]


class Headers:
    def __init__(self, files: Mapping[Path, bytes]) -> None:
        self.prototypes: dict[str, Prototype] = {}
        self.defined: set[str] = set()
        self._names: dict[Path, set[str]] = {}
        self._typedefs: dict[str, str] = {}
        self._enums: set[str] = set()
        self._structs: dict[str, str] = {}
        texts = {
            path: _ATTRIBUTE.sub("", _DIRECTIVE.sub(";", read_source("a.h", content).text))
            for path, content in files.items()
        }
        for text in texts.values():
            self._enums.update(_ENUM.findall(text))
            self._structs |= {name: members for members, name in _STRUCT.findall(text)}
            for meaning, name in _TYPEDEF.findall(text):
                self._typedefs.setdefault(name, meaning)
        for path, text in texts.items():
            self._names[path] = set(self._read(text))

    def _read(self, text: str) -> Iterable[str]:
        for found in _PROTOTYPE.finditer(text):
            before = text[max(found.start() - 200, 0) : found.start()]
            result = re.split(r'[;{})"]', before)[-1].strip()
            if re.fullmatch(r"[\w\s*]+", result) and not re.search(r"\b(return|else)\b", result):
                parts = [] if found[2].strip() in ("", "void") else found[2].split(",")
                new = Prototype(result, tuple(map(self._parameter, parts)))
                old = self.prototypes.setdefault(found[1], new)
                if not all(one.name for one in old.parameters):  # a definition names them
                    self.prototypes[found[1]] = new
                self.defined.update([found[1]] * (found[3] == "{"))
                yield found[1]

    def _parameter(self, text: str) -> Parameter:
        text, bracket, inside = text.partition("=")[0].partition("[")
        extent = re.fullmatch(r"\D*(\d+)\W*", inside)
        words = [word for word in re.findall(r"\w+", text) if not _NOISE.fullmatch(word)]
        is_named = len(words) > 1 and words[-1] not in _BASIC and words[-2] != "struct"
        name = words[-1] if is_named else ""
        kind = text[: text.rindex(name)] if name else text
        return Parameter(kind + "*" * bool(bracket), name, extent[1] if extent else "")

    def declared_in(self, paths: Iterable[Path]) -> set[str]:
        return {name for path in paths for name in self._names[path]}

    def resolve(self, text: str, depth: int = 0) -> CType:
        words = re.findall(r"\w+", text)
        is_const = "const" in re.findall(r"\w+", text.partition("*")[0])
        plain = [word for word in words if not _NOISE.fullmatch(word) or word in self._typedefs]
        found = CType() if re.search("[(&<]", text) or not plain else self._base(plain, depth)
        pointers = found.pointers + text.count("*")
        return replace(found, pointers=pointers, is_const=found.is_const or is_const)

    def _base(self, words: list[str], depth: int) -> CType:
        name = words[-1]
        if half := _HALF.search(name):
            return CType(ELEMENTS["bf16" if half[1] else "f16"])
        if _SIZE.search(name):
            return CType(ELEMENTS["i64" if re.search("ssize|diff", name) else "u64"], is_size=True)
        if exact := re.fullmatch(r"(u?)int(8|16|32|64)_t", name):
            return CType(ELEMENTS[f"{exact[1] or 'i'}{exact[2]}"])
        if name in self._enums or "enum" in words:
            return CType(ELEMENTS["i32"], is_enum=True)
        if name in self._typedefs and depth < 20:
            return self.resolve(self._typedefs[name], depth + 1)
        if name in self._structs and depth < 20:
            members = self._structs[name].split(";")[:-1]
            kinds = {
                self.resolve(self._parameter(m.partition(",")[0]).type, depth + 1) for m in members
            }
            count = len(members) + self._structs[name].count(",")
            return replace(kinds.pop(), count=count) if len(kinds) == 1 else CType()
        if name in ("float", "double") and "long" not in words:
            return CType(ELEMENTS["f32" if name == "float" else "f64"])
        if name in ("bool", "_Bool"):
            return CType(ELEMENTS["u8"], is_enum=True)
        if name == "void" or not _BASIC.issuperset(words) or "double" in words:
            return CType(is_void=name == "void")
        bits = next((bits for word, bits in _KEYWORDS.items() if word in words), 32)
        is_unsigned = "unsigned" in words or words == ["char"]
        return CType(ELEMENTS[f"{'u' if is_unsigned else 'i'}{bits}"])
