"""From the changed tokens of one build to what must be seen to run, and the probes that see it."""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass, field
from enum import Enum, auto

from tree_sitter import Node

from crosslane.change.differences import Difference
from crosslane.change.sites import (
    HIT,
    ProbeSite,
    arms_of,
    entry_of,
    is_evaluated,
    is_straight,
    site_of,
)
from crosslane.change.tables import TableEntry, entry_at
from crosslane.change.unit import Entity, Place, Unit, declared_name
from crosslane.support.files import digest

MOST_PROBES = 2**16  # native/runner/probes.h
# A unit with probes gives no verdict, and compiles sooner with less optimization. At -O1, GCC 14
# makes wrong code of ggml's RVV dot product.
_DECLARATIONS = """\
#ifndef __clang__
#pragma GCC optimize("O2", "no-var-tracking")
#endif
extern unsigned char *xl_hits;
void *xl_opaque(const volatile void *);
void xl_entry(unsigned, const volatile void *, __SIZE_TYPE__, int);
"""
_VALUES = (  # the nodes that may hold a use of a table
    *("subscript_expression", "argument_list", "binary_expression", "cast_expression"),
    *("pointer_expression", "parenthesized_expression", "conditional_expression"),
    *("assignment_expression", "return_statement", "field_expression", "init_declarator"),
)
_VARIABLE = re.compile(rb"[{,]\s*[a-z_]\w*\s*(->|\[|[,}*+/-])")  # at the start of an entry
_INWARDS = {b"{": 1, b"}": -1}
_BORDERS = b";", b"{", b"}"


class Need(Enum):
    """What would show that a block was tested."""

    RUNS = auto()
    IS_USED = auto()  # a constant, one of whose uses must run
    MATTERS = auto()  # an entry of a table, without which some output must differ
    COMPILES = auto()


@dataclass(eq=False)
class Block:
    need: Need
    name: str  # of its function, its constant or its entry
    places: set[Place]
    spelling: str = ""
    probes: set[int] = field(default_factory=set)  # any of them will do
    entry: int | None = None  # its number, if it can be spoiled
    is_deletion: bool = False
    entered: set[int] = field(default_factory=set)  # the probes at its function's start


@dataclass
class _Insertion:
    offset: int
    text: str
    is_plain: bool  # a statement, which any function can take
    length: int = 0  # of what it wraps


class Probes:
    """The blocks of one build, and the text that makes each unit tell which of them ran."""

    def __init__(self, is_macro_use: Callable[[Place, bool], bool]) -> None:
        """`is_macro_use` is true of a line, edited or in a new function, whose `?` is a macro's."""
        self._is_macro_use = is_macro_use
        self.count = self.entries = 0
        self.entered: dict[str, set[int]] = defaultdict(set)  # by the head of a changed function
        self.can_be_entered = False  # something under test may call one of those
        self.bodies: dict[tuple[str, str], str] = {}  # a digest of each, by its unit and its name
        self.functions: dict[
            tuple[str, str], bool
        ] = {}  # whether each is new, by unit and bare name
        self.marks: dict[str, dict[str, set[int]]] = {}  # by unit and bare name
        self.mark_count = 0
        self._marks: dict[Unit, list[_Insertion]] = defaultdict(list)
        self.fragile: set[int] = set()  # those within expressions
        self._blocks: dict[object, Block] = {}
        self._numbers: dict[tuple[str, object], int] = {}
        self._insertions: dict[Unit, list[_Insertion]] = defaultdict(list)
        self._registered: dict[Unit, list[str]] = defaultdict(list)
        self._ordinals: Counter[object] = Counter()
        self._keys: dict[tuple[str, object], object] = {}

    @property
    def blocks(self) -> dict[object, Block]:
        """By a key that is the same in each unit and build which compiles the block."""
        return self._blocks

    def add(self, unit: Unit, difference: Difference, *, is_callable: bool = True) -> None:
        entity = difference.entity
        if entity.function:
            self._add_function(unit, difference, entity.function, is_callable)
        else:
            self._add_declaration(unit, difference)

    def _add_function(
        self, unit: Unit, difference: Difference, function: Node, is_callable: bool
    ) -> None:
        entity, tokens = difference.entity, difference.entity.tokens
        name = entity.scope + entity.name
        entered = self._probe(unit, entry_of(function))
        head = entity.text[
            : (function.child_by_field_name("body") or function).start_byte - entity.node.start_byte
        ]
        self.entered[f"{unit.source} {name} {digest(b' '.join(head.split()))}"] |= entered
        self.can_be_entered |= is_callable
        bare = unit.source, entity.name
        self.functions[bare] = self.functions.get(bare, False) or difference.is_new
        self.bodies[unit.source, name] = digest(entity.spelling[1])
        # The compiler may work it out where it is used, and then no probe within it is hit.
        is_folded = entity.is_constexpr and is_straight(function)
        uses = self._probe_uses(unit, entity.name, unit.entities) if is_folded else set()
        wanted: list[tuple[ProbeSite, int, bool]] = []
        new = set(difference.new)
        for index in difference.new:
            token = tokens[index]
            node = unit.node_at(token.start)
            inner = index + _INWARDS.get(token.text, 0)
            if inner != index and inner in new and tokens[inner].text not in _INWARDS:
                continue  # what a brace holds stands for it
            if token.text.startswith(b"#"):
                wanted += ((one, token.start, False) for one in _around(unit, entity, token.start))
                continue
            wanted += ((site_of(one, function), token.start, False) for one in [node])
            wanted += ((site_of(arm, function), _start_of(arm), False) for arm in arms_of(node))
            if is_callable and (entry := entry_at(node)) and _is_table(entry, node):
                self._add_entry(unit, entity, entry, token.start, node)
        for index in difference.gaps:
            after = tokens[min(index, len(tokens) - 1)].start
            wanted += ((site, after, True) for site in _around(unit, entity, after))
        for site, offset, is_deletion in wanted:
            is_harmless = site.is_doomed if is_deletion else site.is_inert
            is_harmless |= site.is_null_guard and self._is_macro_use(
                unit.place_at(offset), difference.is_new
            )
            need = Need.COMPILES if is_harmless or not is_callable else Need.RUNS
            start = site.node.start_byte if site.node != function else offset
            block = self._block(unit, (site.node.id, site.insertions), start, need, name)
            if not block.places:
                block.is_deletion = is_deletion
                block.spelling = digest(b"".join((site.node.text or b"").split()))
            block.places.add(unit.place_at(start if is_deletion else offset))
            block.probes |= self._probe(unit, site) | uses
            block.entered |= entered

    def _add_declaration(self, unit: Unit, difference: Difference) -> None:
        """A type or a prototype has no block. All cases run for it instead."""
        entity, tokens = difference.entity, difference.entity.tokens
        for index in (*difference.new, *(min(at, len(tokens) - 1) for at in difference.gaps)):
            start = tokens[index].start
            node = unit.node_at(start)
            if (entry := entry_at(node)) and not _has_word(entry.declaration, b"constexpr"):
                self._add_entry(unit, entity, entry, start, node)
            elif name := _constant_at(node, entity):
                block = self._block(unit, name, start, Need.IS_USED, name)
                if not block.places:
                    block.probes |= self._probe_uses(unit, name, unit.entities)
                is_shared = not any(_has_word(entity.node, w) for w in (b"static", b"constexpr"))
                if not block.probes and not (is_shared and entity.node.type == "declaration"):
                    block.need = Need.COMPILES  # nothing uses it
                block.places.add(unit.place_at(start))
            elif entity.node.has_error and not _is_assembly(entity):
                lost = self._block(
                    unit, entity.node.id, entity.node.start_byte, Need.RUNS, entity.name
                )
                if b"{" in entity.text and b"(" in entity.text.partition(b"{")[0]:
                    lost.places.add(unit.place_at(start))

    def _add_entry(
        self, unit: Unit, entity: Entity, entry: TableEntry, start: int, node: Node
    ) -> None:
        is_message = node.type.startswith("string") or node.type == '"'
        if not node.is_named and not is_message and node.type in "{},":
            return
        key = entry.declaration.id, entry.expression
        need = Need.COMPILES if is_message else Need.MATTERS
        block = self._block(unit, key, start, need, entry.expression)
        block.places.add(unit.place_at(start))
        if need is Need.COMPILES or (unit.source, key) in self._numbers:
            return
        block.need = need
        if block.entry is None:
            block.entry, self.entries = self.entries, self.entries + 1
        self._numbers[unit.source, key] = block.entry
        is_local = bool(entity.function) and not _has_word(entry.declaration, b"static")
        name = entry.expression if entity.function else entity.scope + entry.expression
        call = f"xl_entry({block.entry}, &{name}, sizeof({name}), {is_local:d});"
        if entity.function:
            self._insertions[unit].append(_Insertion(entry.declaration.end_byte, call, False))
        else:
            self._registered[unit].append(call)
        block.probes |= self._hide_uses(unit, entry, [entity] if entity.function else unit.entities)

    def _block(self, unit: Unit, own: object, start: int, need: Need, name: str) -> Block:
        if (unit.source, own) not in self._keys:
            where = unit.place_at(start), need is Need.MATTERS
            self._ordinals[unit.source, where] += 1
            self._keys[unit.source, own] = where, self._ordinals[unit.source, where]
        key = self._keys[unit.source, own]
        block = self._blocks.setdefault(key, Block(need, name, set()))
        if block.need is Need.COMPILES:  # another unit may do more with it
            block.need = need
        return block

    def _probe(self, unit: Unit, site: ProbeSite) -> set[int]:
        if not site.insertions or self.count >= MOST_PROBES:
            return set()
        if (key := (unit.source, site.insertions)) not in self._numbers:
            number = self._numbers[key] = self._number(is_fragile=site.is_in_expression)
            length = site.insertions[-1][0] - site.insertions[0][0]
            self._insertions[unit] += (
                _Insertion(
                    at,
                    _with_hit(unit, text, number),
                    not site.is_in_expression,
                    length * (1 - 2 * index),
                )
                for index, (at, text) in enumerate(site.insertions)
            )
        return {self._numbers[key]}

    def _number(self, *, is_fragile: bool) -> int:
        self.fragile |= {self.count} if is_fragile else set()
        self.count += 1
        return self.count - 1

    def _probe_uses(self, unit: Unit, name: str, entities: Iterable[Entity]) -> set[int]:
        uses = _uses(unit, name, entities)
        return {n for node, function in uses for n in self._probe(unit, site_of(node, function))}

    def _hide_uses(self, unit: Unit, entry: TableEntry, entities: Iterable[Entity]) -> set[int]:
        """Or the compiler would put a table's entries into the code, where none can be spoiled."""
        if (key := (unit.source, entry.declaration.id)) not in self._numbers:
            number = self._numbers[key] = self._number(is_fragile=True)
            before = _with_hit(
                unit, f"(*(__typeof__(&{entry.table}))((void){HIT}, xl_opaque(&", number
            )
            for node, _ in _uses(unit, entry.table, entities):
                parent = node.parent
                is_declared = parent and parent.child_by_field_name("declarator") == node
                is_other = is_declared or node.type == "field_identifier"
                if parent and parent.type in _VALUES and not is_other and is_evaluated(node):
                    self._insertions[unit].append(_Insertion(node.start_byte, before, False, 1))
                    self._insertions[unit].append(_Insertion(node.end_byte, ")))", False, -1))
        return {self._numbers[key]}

    def mark_functions(self, unit: Unit) -> None:
        """For the index of what each case enters. All probes must have been added."""
        marks: dict[str, set[int]] = defaultdict(set)
        unmarked = set()
        for entity in unit.entities:
            if not (function := entity.function):
                continue
            insertions, number = entry_of(function).insertions, self.count + self.mark_count
            # Of a header's function, the linker may keep another unit's copy.
            is_own = unit.place_at(function.start_byte)[0] == unit.source
            is_own |= _has_word(function, b"static") and not entity.scope
            if not (insertions and is_own and number < MOST_PROBES) or entity.is_constexpr:
                unmarked.add(entity.name)
                continue
            self.mark_count += 1
            marks[entity.name].add(number)
            self._marks[unit] += (
                _Insertion(at, _with_hit(unit, text, number), True) for at, text in insertions
            )
        self.marks[unit.source] = {name: marks[name] for name in marks.keys() - unmarked}

    def has_any(self, unit: Unit) -> bool:
        return bool(self._insertions[unit] or self._registered[unit])

    def overlay(
        self, units: Iterable[Unit], *, fragile: bool, marked: bool = False
    ) -> dict[str, bytes]:
        """Each unit's text with its probes. Without the `fragile` ones it is surer to compile."""
        texts = {}
        for unit in units:
            own = [one for one in self._insertions[unit] if fragile or one.is_plain]
            own = [*(self._marks[unit] if marked else []), *own]
            # At one offset, the inner ones close first, and then the outer ones open.
            own.sort(key=lambda one: (one.length >= 0, -one.length))
            calls = " ".join(self._registered[unit] if fragile else [])
            start = f"__attribute__((constructor)) static void xl_register(void) {{ {calls} }}"
            texts[unit.source] = unit.with_insertions(
                [(one.offset, one.text) for one in own],
                f'extern "C" {{\n{_DECLARATIONS}}}' if unit.is_cpp else _DECLARATIONS,
                start if calls else "",
            )
        return texts


def _with_hit(unit: Unit, text: str, number: int) -> str:
    hit = f"(xl_hits[{number}] = 1)"
    return text.replace(
        HIT, f"(__builtin_is_constant_evaluated() || {hit})" if unit.is_cpp else hit
    )


def _start_of(arm: Node) -> int:
    """Its brace may share a line with the condition, which did run."""
    inner = arm.named_children if arm.type == "compound_statement" else []
    return (inner[0] if inner else arm).start_byte


def _has_word(declaration: Node, word: bytes) -> bool:
    return any(child.text == word for child in declaration.children)


def _is_assembly(entity: Entity) -> bool:
    return bool(re.match(rb"_*asm_*\b", entity.text))


def _is_table(entry: TableEntry, node: Node) -> bool:
    """In a function, braces may also just gather values that are worked out there."""
    is_literal = node.type.endswith("_literal")
    is_array = "[" in entry.expression
    values = (entry.declaration.text or b"").partition(b"=")[2]
    is_fixed = _has_word(entry.declaration, b"const") and is_literal and is_array
    is_fixed &= not _VARIABLE.search(values)
    is_stored = _has_word(entry.declaration, b"static") or is_fixed
    return is_stored and not _has_word(entry.declaration, b"constexpr")


def _constant_at(node: Node, entity: Entity) -> str:
    """The name of what the node helps to give a value, if it does."""
    while node != entity.node and (parent := node.parent):
        if parent.type in ("init_declarator", "enumerator", "field_declaration"):
            value = parent.child_by_field_name("value") or parent.child_by_field_name(
                "default_value"
            )
            return declared_name(parent) if value == node else ""
        node = parent
    return ""


def _uses(unit: Unit, name: str, entities: Iterable[Entity]) -> Iterator[tuple[Node, Node]]:
    """Each with its function."""
    word = name.encode()
    for entity in entities:
        if entity.function and word in entity.text:
            for found in re.finditer(rb"\b%s\b" % re.escape(word), entity.text):
                node = unit.node_at(entity.node.start_byte + found.start())
                if node.type in ("identifier", "field_identifier"):
                    yield node, entity.function


def _around(unit: Unit, entity: Entity, offset: int) -> list[ProbeSite]:
    """The sites that border on the place just before the token at this offset."""
    function, tokens = entity.function, entity.tokens
    assert function
    index = bisect.bisect_left(tokens, offset, key=lambda token: token.start)
    before = next((t for t in tokens[:index][::-1] if not t.text.startswith(b"#")), tokens[0])
    after = next((t for t in tokens[index:] if not t.text.startswith(b"#")), tokens[-1])
    if before.text not in (*_BORDERS, b":"):
        sites = (site_of(unit.node_at(one.start), function) for one in (before, after))
        return [next(sites), *(one for one in sites if one.node.start_byte == after.start)]
    if after.text not in (b"}", b"case", b"default", b"else"):
        return [site_of(unit.node_at(after.start), function)]
    # At the end of a list of statements, its last one stands for the place.
    last = unit.node_at(before.start)
    while (
        last.parent
        and last.parent.end_byte == last.end_byte
        and last.parent.type != "case_statement"
    ):
        last = last.parent
    return [site_of(last, function)]


def callable_names(unit: Unit, outside: Set[str]) -> set[str]:
    """Its functions that other files name, or that its data or such functions lead to."""
    words: dict[str, set[str]] = defaultdict(set)
    unnamed = {""}  # data, and what C++ may call without naming it
    for entity in unit.entities:
        if entity.function or b"=" in entity.text:
            own = entity.name if entity.function else ""
            words[own].update(re.findall(r"\w+", entity.text.decode("latin-1")))
            if entity.scope or not own.isidentifier():
                unnamed.add(own)
    reached, waiting = set(), {*unnamed, *(outside & words.keys())}
    while waiting:
        reached |= waiting
        waiting = {word for name in waiting for word in words[name] if word in words} - reached
    return reached


def callers_of(unit: Unit, name: str) -> set[str]:
    """With itself, the unit's functions that lead to it."""
    functions = [one for one in unit.entities if one.function]
    reached: set[str] = set()
    waiting = {name}
    while waiting:
        reached |= waiting
        word = re.compile(rb"\b(%s)\b" % b"|".join(re.escape(one.encode()) for one in waiting))
        waiting = {one.name for one in functions if word.search(one.text)} - reached
    return reached
