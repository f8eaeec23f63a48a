"""The functions of a source file as one compilation sees them, parsed by tree-sitter.

The preprocessor says which lines are compiled. The others are blanked, and so are macros that
stand for attributes, so that the parser meets plain C at the file's own offsets. A macro that is
defined inside a function becomes a statement of that function.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from tree_sitter import Node

from crosslane.support.c_syntax import parse_c, walk

_MARKER = re.compile(rb'# (\d+) "(.*)"')
_DEFINITION = re.compile(rb"#\s*define (\w+)(?:\(([^)]*)\))?(.*)")
_DECORATION = re.compile(r"\s*($|(static|inline|__attribute__|_Pragma|_*restrict_*)\b)")
_ASSEMBLY = re.compile(r"\s*_*asm_*\b")
_MACRO_HEAD = re.compile(rb"\s*#\s*define \w+(\([^)]*\))?")
_PASTE = re.compile(rb" *## *")
_LONE_CALL = re.compile(rb"[; ] *(\w+)(?:\(.*\))?\s*")
_WORD = re.compile(rb"\w+")
# AltiVec's `vector float` reads as a qualifier of the same length, which `as_source` undoes.
_VECTOR_TYPE = re.compile(rb"\bvector(?= +((un)?signed|bool|char|short|int|long|float|double)\b)")
_VECTOR_STAND_IN = "const\f"
_INTEGER = re.compile(r"(-?(?:0[xX][\da-fA-F]+|0[bB][01]+|[1-9]\d*|0))[uUlL]*")
_LOOSE = {"binary_expression", "conditional_expression", "assignment_expression"}


@dataclass(frozen=True)
class Macro:
    parameters: tuple[str, ...] | None
    body: str


@dataclass(frozen=True)
class Compilation:
    lines: Mapping[str, Set[int]]  # the lines of code that each file gives to it
    definitions: Mapping[str, Set[int]]  # the lines at which each file's macros start
    macros: Mapping[str, Macro]
    is_cpp: bool

    @staticmethod
    def parse(preprocessed: bytes, root: str, *, is_cpp: bool) -> "Compilation":
        """From the output of `-E -fdirectives-only`. Files outside `root` are left out."""
        lines: dict[str, set[int]] = defaultdict(set)
        definitions: dict[str, set[int]] = defaultdict(set)
        macros = {}
        file, number = "", 0
        # A marker keeps the indentation of the directive that it replaces.
        for line in map(bytes.strip, preprocessed.split(b"\n")):
            if marker := line.startswith(b"# ") and _MARKER.match(line):
                file, number = _relative(marker[2].decode(errors="replace"), root), int(marker[1])
                continue
            if file and (definition := _DEFINITION.match(line)):
                name, listed, body = definition.groups()
                names = None if listed is None else tuple(map(bytes.decode, _WORD.findall(listed)))
                macros[name.decode()] = Macro(names, body.decode(errors="replace"))
                definitions[file].add(number)
            elif file and line and not line.startswith(b"#"):
                lines[file].add(number)
            number += 1
        return Compilation(dict(lines), dict(definitions), macros, is_cpp)

    def functions(self, file: str, source: bytes) -> Iterator[Node]:
        written = source.split(b"\n")
        plain = self._plain(file, written)
        inside = {number for one in self._parsed(plain) for number in lines_of(one)}
        for number in inside.intersection(self.definitions.get(file, ())):
            _show_macro_body(plain, written, number - 1)
        return self._parsed(plain)

    def _parsed(self, lines: Sequence[bytes]) -> Iterator[Node]:
        tree = parse_c(b"\n".join(lines), is_cpp=self.is_cpp)
        return (node for node in walk(tree.root_node) if node.type == "function_definition")

    def _plain(self, file: str, written: Sequence[bytes]) -> list[bytes]:
        def without_decoration(word: re.Match[bytes]) -> bytes:
            macro = self.macros.get(word[0].decode())
            is_decoration = macro and macro.parameters is None and _DECORATION.match(macro.body)
            return b" " * len(word[0]) if is_decoration else word[0]

        plain = [
            _WORD.sub(without_decoration, line) if number in self.lines[file] else b" " * len(line)
            for number, line in enumerate(written, 1)
        ]
        plain = [_VECTOR_TYPE.sub(_VECTOR_STAND_IN.encode(), line) for line in plain]
        before = b""
        for index in range(len(plain)):
            # A macro that is a statement without a semicolon would read as a function's head.
            call = _LONE_CALL.fullmatch(plain[index])
            if call and call[1].decode() in self.macros and before.endswith((b";", b"{", b"}")):
                _end_statement(plain, index)
            else:
                before = plain[index].strip() or before
        return plain

    def is_assembly(self, name: str) -> bool:
        return name in self.macros and bool(_ASSEMBLY.match(self.macros[name].body))

    def pastes(self, name: str, position: int, depth: int = 0) -> bool:
        """Whether a macro makes this argument part of a name, itself or through another macro."""
        macro = self.macros.get(name)
        if not macro or not macro.parameters or position >= len(macro.parameters) or depth > 4:
            return False
        parameter = macro.parameters[position]
        return bool(re.search(rf"##\s*{parameter}\b|\b{parameter}\s*##", macro.body)) or any(
            self.pastes(callee, index, depth + 1)
            for callee, arguments in re.findall(r"(\w+)\(([^()]*)\)", macro.body)
            for index, argument in enumerate(arguments.split(","))
            if argument.strip() == parameter
        )


def _show_macro_body(plain: list[bytes], written: Sequence[bytes], index: int) -> None:
    """`$` may stand in a name, so a pasted name parses as one."""
    head = _MACRO_HEAD.match(written[index])
    if not head:
        return
    line = b";".rjust(head.end()) + written[index][head.end() :]
    while True:
        plain[index] = _PASTE.sub(lambda paste: b"$" * len(paste[0]), line)
        if not line.rstrip().endswith(b"\\"):
            break
        line = written[index := index + 1]
    _end_statement(plain, index)


def _end_statement(plain: list[bytes], index: int) -> None:
    """The semicolon takes the place of the next line's first space, so no offset moves."""
    following = next((at for at in range(index + 1, len(plain)) if plain[at].strip(b"\r")), index)
    if following > index and plain[following].startswith(b" "):
        plain[following] = b";" + plain[following][1:]


def as_source(parsed_text: str) -> bytes:
    return re.sub(r"\$\$+", "##", parsed_text).replace(_VECTOR_STAND_IN, "vector").encode()


def _relative(path: str, root: str) -> str:
    path = posixpath.normpath(path)
    return path.removeprefix(f"{root}/") if path.startswith(f"{root}/") else ""


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def field(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))


def callee(node: Node | None) -> str:
    return field(node, "function") if node and node.type == "call_expression" else ""


def arguments_of(call: Node) -> list[Node]:
    listed = call.child_by_field_name("arguments")
    return [node for node in listed.named_children if node.type != "comment"] if listed else []


def declared_name(node: Node) -> str:
    while inner := node.child_by_field_name("declarator"):
        node = inner
    return text(node)


def function_name(function: Node) -> str:
    """As it is written, which may be through a macro."""
    declarators = (node for node in walk(function) if node.type == "function_declarator")
    return field(next(declarators, function), "declarator")


def lines_of(node: Node) -> range:
    return range(node.start_point.row + 1, node.end_point.row + 2)


def integer(node: Node) -> int | None:
    match = _INTEGER.fullmatch(text(node)) if node.type == "number_literal" else None
    return int(match[1], 0) if match else None


def operand(node: Node) -> str:
    """Its text, safe to put beside any operator."""
    return f"({text(node)})" if node.type in _LOOSE else text(node)


def call(name: str, arguments: Iterable[str]) -> str:
    return f"{name}({', '.join(arguments)})"
