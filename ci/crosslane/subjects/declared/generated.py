"""The C that a functions file stands for."""

import itertools
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

from crosslane.config.functions.arguments import Argument
from crosslane.config.functions.entries import Declared, Symbol
from crosslane.config.functions.file import FunctionsFile
from crosslane.config.functions.groups import Group, GroupMember
from crosslane.config.functions.signature import Function
from crosslane.config.functions.statements import parse_statement
from crosslane.config.yaml_file import Value
from crosslane.subjects.declared.call_text import CallText, prelude, statement_text
from crosslane.subjects.declared.sources import CPP, HEADERS, NASM, Sources
from crosslane.support.files import digest_of
from crosslane.support.paths import native_dir

PREFIX = "crosslane-"  # of the generated files that lie among the sources
POINTER = "xl_prototype_"
FUNCTION, GROUP = "xl_function_", "xl_group_"  # so that an error names the entry that caused it
Headers = tuple[str, ...]
_AS_DOUBLE = """\
static inline double xl_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
"""


def _guarded(needs: Collection[str], lines: Iterable[str]) -> list[str]:
    condition = " && ".join(f"defined(XL_HAS_{need})" for need in sorted(needs))
    return [f"#if {condition}", *lines, "#endif"] if needs else list(lines)


def _for_target(has: Collection[str] | None, needs: frozenset[str], lines: list[str]) -> list[str]:
    """Where it is not known what the target `has`, the preprocessor decides."""
    if has is None:
        return _guarded(needs, lines)
    return lines if needs.issubset(has) else []


def _defined(head: str, statements: Iterable[str]) -> list[str]:
    return [f"static inline {head} {{", *(f"    {line}" for line in statements), "}"]


def copy_prefix(group: Group, side: GroupMember) -> str:
    """Of each symbol in that side's copy of the sources."""
    return f"xl_{group.name}_{side.name}_"


@dataclass(frozen=True, eq=False)
class Generator:
    file: FunctionsFile
    sources: Sources

    @cached_property
    def compiled(self) -> list[str]:
        named = [p.sources for p in self.file.parts] + [g.sources for g in self.file.groups]
        return [self.sources.places[one] for some in named for one in some]

    @cached_property
    def _headers(self) -> list[str]:
        named = [p.headers for p in self.file.parts] + [f.headers for f in self.file.functions]
        return [*dict.fromkeys(self.sources.header(one) for some in named for one in some)]

    @cached_property
    def is_cpp(self) -> bool:
        """Whether the units that include the headers are."""
        code = self.compiled or [name for name in self.sources.files if not name.endswith(HEADERS)]
        kinds = {name.endswith(CPP) for name in code if name.endswith((".c", *CPP))}
        is_cpp = kinds == {True} or any(name.endswith(CPP) for name in self._headers)
        is_cpp |= any("::" in one.reference.name for one in self.file.functions)
        return self.file.language == "c++" if self.file.language else is_cpp

    @property
    def extension(self) -> str:
        return "cpp" if self.is_cpp else "c"

    def _words(self, *, of_headers: bool) -> set[str]:
        words = set()
        for name, content in self.sources.files.items():
            is_header = name.endswith(HEADERS) or name in self._headers
            if is_header == of_headers and b"\0" not in content:
                words.update(re.findall(r"\w+", content.decode("latin-1")))
        return words

    @cached_property
    def header_words(self) -> set[str]:
        return self._words(of_headers=True)

    @cached_property
    def source_words(self) -> set[str]:
        return self._words(of_headers=False)

    @cached_property
    def tags(self) -> set[str]:
        """Those of the declared types that C names after `struct`."""
        structs = (one.c_type for d in self.file.functions for one in d.function.declared)
        wanted = {*structs, *(group.struct for group in self.file.groups)} - {""}
        texts = self.sources.files.values() if wanted else ()
        found = (tag for text in texts for tag in re.findall(rb"\bstruct\s+(\w+)\s*\{", text))
        return wanted & {tag.decode() for tag in found}

    def own_headers(self, declared: Declared | None) -> Headers:
        return tuple(map(self.sources.header, declared.headers)) if declared else ()

    @cached_property
    def units(self) -> dict[Headers, str]:
        """Functions with headers of their own get a unit for those. Its name ends so."""
        lists = dict.fromkeys([(), *map(self.own_headers, self.file.functions)])
        return {one: f"{f'-{digest_of(one)[:8]}' if one else ''}.{self.extension}" for one in lists}

    def includes(self, own: Headers = (), has: Collection[str] | None = None) -> list[str]:
        """For a target that `has` these needs, or else for all."""
        if own:
            return [f'#include "{header}"' for header in own]
        lines = []
        for part in self.file.parts:
            if headers := [f'#include "{self.sources.header(one)}"' for one in part.headers]:
                lines += _for_target(has, part.needs, headers)
        return lines

    def _external(self, declaration: str) -> str:
        linkage = ' "C"' if self.is_cpp else ""
        return f"extern{linkage} {declaration};"

    def _is_undeclared(self, name: str) -> bool:
        return "::" not in name and name not in self.header_words and name in self.source_words

    def declaration(self, symbol: Symbol, reference: str) -> list[str]:
        """A variant that no header mentions, as is usual in assembly, is like its reference."""
        is_copy = symbol.group and not symbol.is_in_table
        is_variant = not symbol.group and symbol.name != reference
        if is_copy or (is_variant and self._is_undeclared(symbol.name)):
            return [self._external(f"__typeof__({reference}) {self._name(symbol)}")]
        return []

    def _name(self, symbol: Symbol) -> str:
        if not (symbol.group and symbol.side):
            return symbol.name
        if symbol.group.is_table:
            return (f"xl_table_{symbol.group.name}." if symbol.group.struct else "") + symbol.name
        return copy_prefix(symbol.group, symbol.side) + symbol.name

    def pointer(self, symbol: Symbol) -> str:
        """C for the address of the function."""
        return f"&{'*' if symbol.is_in_table else ''}{self._name(symbol)}"

    def table(self, group: Group) -> list[str]:
        """The declarations that its statements need."""
        statements = (parse_statement(text) for side in group.sides for text in side.init)
        called = (one.name for one in statements if one.is_call and not one.values)
        lines = [
            self._external(f"void {n}(void)")
            for n in dict.fromkeys(called)
            if self._is_undeclared(n)
        ]
        if group.struct:
            kind = f"struct {group.struct}" if group.struct in self.tags else group.struct
            lines.append(f"static {kind} xl_table_{group.name};")
        return lines

    def filling(
        self, group: Group, side: GroupMember, has: Collection[str] | None = None
    ) -> list[str]:
        """Its statements, after those of the earlier sides that the target has."""

        def value(name: str) -> str:
            return f"&xl_table_{name}" if group.struct and name == group.name else name

        lines = []
        for one in group.sides[: group.sides.index(side) + 1]:
            lines += _for_target(has, one.needs, [statement_text(s, value) for s in one.init])
        return lines

    @cached_property
    def symbols(self) -> list[tuple[Symbol, Declared | None]]:
        """A reference needs nothing of its own, and is there wherever a variant is."""
        found: list[tuple[Symbol, Declared | None]] = [
            (symbol, one)
            for one in self.file.functions
            for symbol in (one.reference, *one.variants)
        ]
        if self.file.setup:
            found.append((self.file.setup, None))
        return found

    def _tables(self, headers: Headers) -> Iterator[tuple[int, Group]]:
        groups = enumerate(() if headers else self.file.groups, 1)
        return ((at, group) for at, group in groups if group.is_table)

    def prototypes(self, headers: Headers) -> str:
        """Each pointer has the line of its index, so that an error names its symbol."""
        lines = self.includes(headers)
        for number, group in self._tables(headers):
            lines += [f'#line 1 "{GROUP}{number}"', *self.table(group)]
        for index, (symbol, one) in enumerate(self.symbols, 1):
            if self.own_headers(one) != headers:
                continue
            own = self.declaration(symbol, one.reference.name) if one else []
            pointer = f"__typeof__({self.pointer(symbol)}) {POINTER}{index};"
            marker = f'#line {index} "{POINTER}"'
            lines += _guarded(symbol.needs, [marker, " ".join([*own, pointer])])
        return "\n".join([*lines, ""])

    def calls(self, headers: Headers) -> str:
        lines = [*self.includes(headers), prelude(is_cpp=self.is_cpp), _AS_DOUBLE]
        lines.append((native_dir() / "runner/functions/declared.h").read_text("utf-8"))
        for number, group in self._tables(headers):
            lines += [f'#line 1 "{PREFIX}{GROUP}{number}"', *self.table(group)]
            for side in group.sides:
                head = f"void {copy_prefix(group, side)}fill(void)"
                lines += _guarded(side.needs, _defined(head, self.filling(group, side)))
        for number, one in enumerate(self.file.functions, 1):
            if self.own_headers(one) == headers:
                lines += self._function(number, one)
        if not headers:
            lines += self._table_of_variants()
        return "\n".join([*lines, ""])

    def _function(self, number: int, one: Declared) -> list[str]:
        text, name = self.call_text(one.function), f"{FUNCTION}{number}"
        head = f"void {name}_prepare(void **tensors, xl_allocator *allocate)"
        lines = [f'#line 1 "{PREFIX}{name}"', *_defined(head, text.preparation())]
        lines += _defined(f"void {name}_conclude(void **tensors)", text.conclusion())
        lines += self._caller(f"{name}_0", one.reference, text)
        for index, variant in enumerate(one.variants, 1):
            own = f"{name}_{index}"
            fields = (
                f'"{one.function.entry(variant.kind)}"',
                self._callee(own, variant),
                self._callee(f"{name}_0", one.reference),
                json.dumps(json.dumps([variant.kind, asdict(one.function)])),
                f"{name}_prepare, {name}_conclude, {number}",
            )
            row = f"xl_variant {own}_row = {{{', '.join(fields)}}};"
            lines += _guarded(variant.needs, [*self._caller(own, variant, text), row])
        return lines

    def _table_of_variants(self) -> list[str]:
        rows = {
            f"{FUNCTION}{number}_{index}_row": variant.needs
            for number, one in enumerate(self.file.functions, 1)
            for index, variant in enumerate(one.variants, 1)
        }
        setup = f"{self.file.setup.name}();" if self.file.setup else ""
        return [
            *(f"extern xl_variant {row};" for row in rows),
            "const xl_variant *const xl_variants[] = {",
            *(line for row, needs in rows.items() for line in _guarded(needs, [f"&{row},"])),
            "0};",
            f"void xl_set_up(void) {{ {setup} }}",
        ]

    def call_text(
        self, function: Function, word: Callable[[Argument], str] | None = None
    ) -> CallText:
        def from_tensor(one: Argument) -> str:
            bits = f"((uint64_t *)tensors[{len(function.inputs)}])[{function.scalars.index(one)}]"
            return f"xl_double({bits})" if one.element.is_float else bits

        return CallText(function, word or from_tensor, self.is_cpp, self.tags)

    def _caller(self, name: str, symbol: Symbol, text: CallText) -> list[str]:
        pointer = self.pointer(symbol)
        statements = text.call(f"((__typeof__({pointer}))entry)", symbol.takes)
        lines = self.declaration(symbol, text.function.reference)
        lines += _defined(f"void {name}(void *entry, void **tensors)", statements)
        if symbol.is_in_table:
            lines += _defined(f"void *{name}_read(void)", [f"return (void *){self._name(symbol)};"])
        return lines

    def _callee(self, name: str, symbol: Symbol) -> str:
        if symbol.group and symbol.side and symbol.is_in_table:
            return f"{{0, {name}, {copy_prefix(symbol.group, symbol.side)}fill, {name}_read}}"
        return f"{{(void *){self.pointer(symbol)}, {name}, 0, 0}}"

    def copy_name(self, group: Group, side: GroupMember, source: Value) -> str:
        suffix = self.sources.places[source].rpartition(".")[2]
        suffix = "S" if suffix == "s" else suffix  # only that is preprocessed
        number = group.sources.index(source)
        return f"{PREFIX}{group.name}-{side.name}-{number}.{suffix}"

    def copies(self) -> Iterator[tuple[str, str]]:
        """A file that includes the source, so that each side has a unit of its own."""
        for group in self.file.groups:
            for side, source in itertools.product(group.sides, group.sources):
                mark = "%" if (path := self.sources.places[source]).endswith(NASM) else "#"
                yield self.copy_name(group, side, source), f'{mark}include "{path}"\n'
