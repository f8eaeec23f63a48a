"""Read a YAML file that a person wrote: strictly, within limits, every scalar as text."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import yaml

from crosslane.support.errors import InputError, suggestion

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 100_000  # with aliases expanded
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_NULL = "tag:yaml.org,2002:null"


@dataclass(frozen=True)
class Value:
    """A YAML node that names its file and line when it is not what the reader asks for."""

    path: Path
    node: yaml.Node
    name: str

    def refuse(self, cause: str, next_step: str = "") -> NoReturn:
        raise InputError(f"{self.path}, line {self.node.start_mark.line + 1}: {cause}", next_step)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode) or self.node.tag == _NULL:
            self.refuse(f"{self.name} needs a single value")
        if not self.node.value.strip().isprintable():
            self.refuse(f"{self.name} holds a character that cannot be printed")
        return str(self.node.value).strip()

    def prose(self) -> str:
        """Anything that a person wrote for other people."""
        if isinstance(self.node, yaml.ScalarNode):
            return str(self.node.value)
        return str(yaml.serialize(self.node)).strip()

    def number(self, digits: int = 9) -> int:
        if not (self.text().isdecimal() and len(self.text()) <= digits):
            self.refuse(f"{self.name} must be a whole number, not '{self.text()}'")
        return int(self.text())

    def choice(self, choices: Collection[str], noun: str) -> str:
        if self.text() not in choices:
            self.refuse(f"unknown {noun} '{self.text()}'", suggestion(self.text(), choices))
        return self.text()

    def items(self) -> list["Value"]:
        """A list. A lone value counts as a list of one, and no value as an empty list."""
        if isinstance(self.node, yaml.SequenceNode):
            return [Value(self.path, item, self.name) for item in self.node.value]
        return [] if self.node.tag == _NULL else [self]

    def entries(self) -> dict[str, "Value"]:
        if self.node.tag == _NULL:
            return {}
        if not isinstance(self.node, yaml.MappingNode):
            self.refuse(f"{self.name} must be a mapping of keys to values")
        own: dict[str, Value] = {}
        for key_node, value_node in self.node.value:
            key = Value(self.path, key_node, "a key")
            if key.text() in own:
                key.refuse(f"duplicate key '{key.text()}'", "Remove one of the two.")
            own[key.text()] = Value(self.path, value_node, f"'{key.text()}'")
        merged: dict[str, Value] = {}
        for base in reversed(own.pop("<<").items() if "<<" in own else []):
            merged |= base.entries()
        return merged | own

    def over(self, base: "Value") -> "Value":
        """Two mappings are joined key by key, at every depth. Anything else replaces the base."""
        is_empty = self.node.tag == _NULL
        if not isinstance(base.node, yaml.MappingNode) or not (
            is_empty or isinstance(self.node, yaml.MappingNode)
        ):
            return self
        own, inherited, mark = self.entries(), base.entries(), self.node.start_mark
        changed = {key: own[key].over(inherited[key]) for key in own.keys() & inherited}
        pairs = [
            (yaml.ScalarNode("", key, mark), value.node)
            for key, value in (inherited | own | changed).items()
        ]
        return Value(self.path, yaml.MappingNode(base.node.tag, pairs, mark), self.name)

    def with_text(self, text: str) -> "Value":
        """Another value, for which this one's line answers."""
        return Value(self.path, yaml.ScalarNode("", text, self.node.start_mark), self.name)

    def rewritten(self, change: Callable[[str, "Value"], str]) -> "Value":
        """With each text in it changed, but for the keys."""

        def copy(node: yaml.Node) -> yaml.Node:
            if isinstance(node, yaml.MappingNode):
                inner: Any = [(key, copy(value)) for key, value in node.value]
            elif isinstance(node, yaml.SequenceNode):
                inner = [copy(item) for item in node.value]
            else:
                inner = change(node.value, Value(self.path, node, self.name))
            return type(node)(node.tag, inner, node.start_mark, node.end_mark)

        return Value(self.path, copy(self.node), self.name)

    def fields(self, required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, "Value"]:
        """A mapping with fixed keys. Keys that start with `x-` are free to hold anchors."""
        entries = self.entries()
        for key, value in entries.items():
            if key not in required + optional and not key.startswith("x-"):
                value.refuse(f"unknown key '{key}'", suggestion(key, required + optional))
        for key in required:
            if key not in entries:
                self.refuse(f"{self.name} lacks the key '{key}'")
        return entries


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes // 1024} KiB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error


def read_yaml(path: Path, max_bytes: int = MAX_BYTES) -> Value:
    return parse_yaml(path, read_text(path, max_bytes))


def parse_yaml(path: Path, text: str) -> Value:
    try:
        node = yaml.compose(text, yaml.SafeLoader)
    except RecursionError as error:
        raise InputError(f"{path}: {_TOO_DEEP}") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        if (at := text.find("\N{NO-BREAK SPACE}")) >= 0:
            cause += f"; line {len(text[: at + 1].splitlines())} has a no-break space"
        raise InputError(f"{path}{line}: not valid YAML: {cause}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {error}") from error
    if node is None or node.tag == _NULL:
        raise InputError(f"{path}: the file is empty", "`crosslane init` writes one.")
    _check_limits(path, node)
    return Value(path, node, "the file")


def _check_limits(path: Path, root: yaml.Node) -> None:
    """An alias shares its anchor's node, so this walk is the first to expand them."""
    waiting: list[tuple[yaml.Node, tuple[yaml.Node, ...]]] = [(root, ())]
    values = 1
    while waiting:
        node, above = waiting.pop()
        if node in above:
            raise InputError(f"{path}, line {node.start_mark.line + 1}: an alias refers to itself")
        if isinstance(node, yaml.CollectionNode):
            inside = [*chain(*node.value)] if isinstance(node, yaml.MappingNode) else node.value
            waiting += [(child, (*above, node)) for child in inside]
            if (values := values + len(inside)) > MAX_VALUES:
                raise InputError(f"{path}: aliases expand to more than {MAX_VALUES:,} values")
            if len(above) >= MAX_DEPTH:
                raise InputError(f"{path}: {_TOO_DEEP}")
