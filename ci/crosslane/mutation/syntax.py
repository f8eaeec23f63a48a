"""The functions of a source file as one compilation sees them, parsed by tree-sitter.

The preprocessor says which lines are compiled. The others are blanked, and so are macros that
stand for attributes, so that the parser meets plain C at the file's own offsets.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

_MARKER = re.compile(rb'# (\d+) "(.*)"')
_DEFINITION = re.compile(rb"#\s*define (\w+)(?:\(([^)]*)\))?(.*)")
_DECORATION = re.compile(r"\s*($|(static|inline|__attribute__|_Pragma|_*restrict_*)\b)")
_WORD = re.compile(rb"\w+")


@dataclass(frozen=True)
class Macro:
    parameters: tuple[str, ...] | None
    body: str


@dataclass(frozen=True)
class Compilation:
    lines: Mapping[str, frozenset[int]]  # the lines of code that each file gives to it
    macros: Mapping[str, Macro]
    is_cpp: bool

    @staticmethod
    def parse(preprocessed: bytes, root: str, *, is_cpp: bool) -> "Compilation":
        """From the output of `-E -fdirectives-only`. Files outside `root` are left out."""
        lines: dict[str, set[int]] = defaultdict(set)
        macros = {}
        file, number = "", 0
        for line in preprocessed.split(b"\n"):
            if marker := line.startswith(b"# ") and _MARKER.match(line):
                file, number = _relative(marker[2].decode(errors="replace"), root), int(marker[1])
                continue
            if file and (definition := _DEFINITION.match(line)):
                name, listed, body = definition.groups()
                names = None if listed is None else tuple(map(bytes.decode, _WORD.findall(listed)))
                macros[name.decode()] = Macro(names, body.decode(errors="replace"))
            elif file and line.strip() and not line.lstrip().startswith(b"#"):
                lines[file].add(number)
            number += 1
        return Compilation(
            {name: frozenset(found) for name, found in lines.items()}, macros, is_cpp
        )

    def functions(self, file: str, source: bytes) -> Iterator[Node]:
        grammar = tree_sitter_cpp if self.is_cpp else tree_sitter_c
        tree = Parser(Language(grammar.language())).parse(self._plain(file, source))
        return (node for node in walk(tree.root_node) if node.type == "function_definition")

    def _plain(self, file: str, source: bytes) -> bytes:
        def without_decoration(word: re.Match[bytes]) -> bytes:
            macro = self.macros.get(word[0].decode())
            is_decoration = macro and macro.parameters is None and _DECORATION.match(macro.body)
            return b" " * len(word[0]) if is_decoration else word[0]

        return b"\n".join(
            _WORD.sub(without_decoration, line) if number in self.lines[file] else b" " * len(line)
            for number, line in enumerate(source.split(b"\n"), 1)
        )

    def pastes(self, name: str, position: int, depth: int = 0) -> bool:
        """Whether a macro makes this argument part of a name, itself or through another macro."""
        macro = self.macros.get(name)
        if not macro or position >= len(macro.parameters or ()) or depth > 4:
            return False
        assert macro.parameters
        parameter = macro.parameters[position]
        return bool(re.search(rf"##\s*{parameter}\b|\b{parameter}\s*##", macro.body)) or any(
            self.pastes(callee, index, depth + 1)
            for callee, arguments in re.findall(r"(\w+)\(([^()]*)\)", macro.body)
            for index, argument in enumerate(arguments.split(","))
            if argument.strip() == parameter
        )


def _relative(path: str, root: str) -> str:
    path = posixpath.normpath(path)
    return path.removeprefix(f"{root}/") if path.startswith(f"{root}/") else ""


def walk(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        waiting += reversed(current.named_children)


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
