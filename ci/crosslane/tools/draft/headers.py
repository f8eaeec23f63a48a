"""What the compiler of one target sees in the headers."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from crosslane.change.builds import Configuration, plan_of, run_in_a_copy
from crosslane.change.unit import Entity, Unit, declared_name
from crosslane.config.functions.needs import flags_for, offered_by
from crosslane.config.matrix import Compiler, Target
from crosslane.subjects.declared.generated import POINTER, PREFIX
from crosslane.subjects.declared.prototypes import Prototype, read_prototypes
from crosslane.subjects.kinds.functions import Functions
from crosslane.toolchain.engines import Engine

_ONLY_TYPES = "-O0", "-g", "-fno-lto", "-nostdlib", "-Wl,-e,0,--unresolved-symbols=ignore-all"


@dataclass(frozen=True)
class SeenFunction:
    """A function, after the preprocessor."""

    file: str  # as in `Subject.files`
    names: tuple[str, ...]  # of its parameters; empty where one has none
    extents: tuple[str, ...]  # the number in the brackets of each, if it has any
    is_defined: bool


@dataclass(frozen=True)
class FrontEnd:
    """Its subject has no functions yet. A BuildError says why the headers cannot be read."""

    engine: Engine
    subject: Functions
    target: Target
    compiler: Compiler
    switches: Mapping[str, frozenset[str]]

    def _compile(self, options: Collection[str], more: str = "") -> bytes:
        generator, has = self.subject.generator, offered_by(self.target)
        plan = plan_of(self.engine, self.subject, Configuration(self.compiler, (self.target,)))
        unit = f"{self.subject.name}/{PREFIX}calls{generator.units[()]}"
        on = {macro: needs for macro, needs in self.switches.items() if needs <= has}
        flags = flags_for(self.target, {need for needs in on.values() for need in needs})
        compiler, *rest = plan["units"][unit][0]
        words = [
            compiler,
            *(f"-D{macro}=1" for macro in on),
            *rest,
            *flags,
            "-Wno-error",
            "-Wfatal-errors",
            *options,
        ]
        text = "\n".join([*generator.includes(has=has), more, ""]).encode()
        step = shlex.join([*words, f"src/{unit}", "-o", "out/0"])
        return run_in_a_copy(self.engine, self.subject, plan, [step], {f"src/{unit}": text})[0]

    @cached_property
    def _output(self) -> bytes:
        return self._compile(["-g0", "-E", "-dD"])

    def defines(self, macro: str) -> bool:
        return f"\n#define {macro} ".encode() in self._output

    @cached_property
    def functions(self) -> dict[str, SeenFunction]:
        found: dict[str, SeenFunction] = {}
        name = f"headers{self.subject.generator.units[()]}"
        unit = Unit(name, self._output, self.subject.files.__contains__)
        for entity in unit.entities:
            for symbol, parameters in _declared_in(entity):
                was = found.get(symbol)
                names = tuple(map(declared_name, parameters))
                texts = ((one.text or b"").decode("latin-1") for one in parameters)
                extents = tuple("".join(re.findall(r"\w\s*\[\s*(\d+)\s*\]$", one)) for one in texts)
                is_defined = bool(entity.function) or bool(was and was.is_defined)
                file = was.file if was else unit.place_at(entity.node.start_byte)[0]
                found[symbol] = SeenFunction(
                    file, was.names if was and all(was.names) else names, extents, is_defined
                )
        return found

    def prototypes(self, symbols: Collection[str]) -> dict[str, Prototype]:
        """It also shows that the headers compile."""
        seen = [one for one in symbols if one in self.functions]
        pointers = (f"__typeof__(&{one}) {POINTER}{at};" for at, one in enumerate(seen))
        found = read_prototypes(
            self._compile(_ONLY_TYPES, "\n".join([*pointers, f"int {POINTER}{len(seen)};"]))
        )
        return {one: prototype for at, one in enumerate(seen) if (prototype := found.get(at))}


def _declared_in(entity: Entity) -> Iterator[tuple[str, list[Node]]]:
    """A function that a typedef declares has no parameters here."""
    if entity.node.type not in ("declaration", "function_definition"):
        return
    for declarator in entity.node.children_by_field_name("declarator"):
        node: Node | None = declarator
        while node and node.type == "pointer_declarator":
            node = node.child_by_field_name("declarator")
        if not node:
            continue
        inner = node.child_by_field_name("declarator")
        if node.type == "function_declarator" and inner and b"*" not in (inner.text or b""):
            listed = node.child_by_field_name("parameters")
            parameters = [p for p in listed.named_children if p.text != b"void"] if listed else []
            yield entity.scope + declared_name(inner), parameters
        elif node.type == "identifier":
            yield entity.scope + declared_name(node), []
