"""The entries under `functions`. One with `each` stands for a whole family."""

import functools
import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from more_itertools import ilen

from crosslane.config.functions.groups import Group, GroupMember
from crosslane.config.functions.kinds import parse_argument
from crosslane.config.functions.signature import TOLERANCES, Function, check_words
from crosslane.config.functions.sizes import check_limits
from crosslane.config.functions.statements import IDENTIFIER, MEMBER, SYMBOL, checked_value
from crosslane.config.functions.values import (
    Fields,
    blaming,
    listed,
    matching,
    needs_in,
    plain_name,
    statements_in,
)
from crosslane.config.yaml_file import Value

MAX_FUNCTIONS = 1000
_COMMON = "returns", "tolerance", "locals", "before", "after", "each"
_PLACEHOLDER = re.compile(rf"\$({IDENTIFIER})|\$\{{({IDENTIFIER})\}}")


@dataclass(frozen=True, eq=False)
class Symbol:
    name: str  # of a function, or of a table's entry
    place: Value
    needs: frozenset[str] = frozenset()
    takes: tuple[str, ...] | None = None  # what it is given, if not the arguments
    group: Group | None = None
    side: GroupMember | None = None

    @property
    def kind(self) -> str:
        """A variant as the `type` of its cases."""
        return self.side.name if self.side else type_name(self.name)

    @property
    def is_in_table(self) -> bool:
        return bool(self.group and self.group.is_table)

    @property
    def word(self) -> str:
        """By which the sources know it."""
        return re.split(r"\W", self.name.rpartition(":")[2])[0]


@dataclass(frozen=True)
class Declared:
    function: Function
    reference: Symbol
    variants: tuple[Symbol, ...]
    arguments: Value
    returns: Value
    items: tuple[Value, ...]  # of its arguments, and then of its locals
    headers: tuple[Value, ...] = ()  # its own, in place of the file's

    def completed(self, files: Collection[bytes]) -> "Declared":
        """With what its arguments take from the library's files, such as the names of an enum."""
        function = self.function
        texts = [*function.arguments, *function.locals]
        for index, one in enumerate(function.declared):
            with blaming(self.items[index]):
                texts[index] = one.rewritten(files) or texts[index]
        passed = len(function.arguments)
        rewritten = replace(function, arguments=tuple(texts[:passed]), locals=tuple(texts[passed:]))
        if rewritten == function:
            return self
        with blaming(self.arguments):
            rewritten.check()
        return replace(self, function=rewritten)


def type_name(symbol: str) -> str:
    return re.sub(r"\W+", "_", symbol.removesuffix("]"))


def read_symbol(value: Value, needs: frozenset[str] = frozenset()) -> Symbol:
    return Symbol(matching(value, SYMBOL, "name of a function"), value, needs)


def read_functions(value: Value, groups: Mapping[str, Group]) -> tuple[Declared, ...]:
    families = value.entries().items()
    rows = (row for _, entry in families for row in _rows(entry))
    if not 0 < ilen(itertools.islice(rows, MAX_FUNCTIONS + 1)) <= MAX_FUNCTIONS:
        value.refuse(f"it takes 1 to {MAX_FUNCTIONS:,} functions")
    found: dict[str, Declared] = {}
    for pattern, entry in families:
        for row in _rows(entry):
            filled = functools.partial(_filled, row=row)
            if (name := filled(pattern, entry)) in found:
                entry.refuse(
                    f"two functions are named {name}", "Put a $word of `each` in the name."
                )
            found[name] = _declared(name, entry.rewritten(filled) if row else entry, groups)
    return tuple(found.values())


def _rows(entry: Value) -> Iterator[dict[str, str]]:
    """`each` is a list of rows, or gives each word its values."""
    if not (each := entry.entries().get("each")):
        yield {}
    elif not each.is_mapping and each.items():
        yield from ({k: v.text() for k, v in row.entries().items()} for row in each.items())
    else:
        words = {word: _values(values) for word, values in each.entries().items()}
        if not (words and all(words.values())):
            each.refuse("`each` has no values", "Write it like {mode: [fast, slow], n: 0..3}.")
        yield from (
            dict(zip(words, row, strict=True)) for row in itertools.product(*words.values())
        )


def _values(value: Value) -> list[str]:
    found: list[str] = []
    for text in (item.text() for item in value.items()):
        ends = re.fullmatch(r"(\d{1,4}) ?\.\. ?(\d{1,4})", text)
        if ends:
            found += map(str, range(int(ends[1]), int(ends[2]) + 1))
        else:
            found.append(text)
    return found


def _filled(text: str, place: Value, row: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        if (word := found[1] or found[2]) not in row:
            place.refuse(
                f"`each` gives no value to ${word}", "Before a letter or _, write ${word}."
            )
        return row[word]

    return _PLACEHOLDER.sub(value, text)


def _variant(value: Value, function: Function) -> Symbol:
    fields = (
        value.fields(("symbol",), ("needs", "takes")) if value.is_mapping else {"symbol": value}
    )
    symbol = read_symbol(fields["symbol"], needs_in(fields))
    if "takes" not in fields:
        return symbol
    with blaming(fields["takes"]):
        takes = tuple(checked_value(one.text()) for one in fields["takes"].items())
        named = {one.name: one for one in function.declared}
        check_words(
            symbol.name, [named.get(one) or parse_argument(f"const {one}") for one in takes]
        )
    return replace(symbol, takes=takes)


def _sides(name: str, fields: Fields, groups: Mapping[str, Group]) -> list[Symbol]:
    group, place = groups[fields["group"].choice(groups, "group")], fields.get("entry")
    pattern, noun = (MEMBER, "entry of a table") if group.is_table else (IDENTIFIER, "name of C")
    entry = matching(place, pattern, noun) if place else name
    names = [side.name for side in group.sides[1:]]
    chosen = [one.choice(names, "variant") for one in listed(fields, "variants")] or names
    sides = group.sides[0], *(side for side in group.sides if side.name in chosen)
    return [Symbol(entry, place or fields["group"], s.needs, group=group, side=s) for s in sides]


def _declared(name: str, entry: Value, groups: Mapping[str, Group]) -> Declared:
    plain_name(name, entry, "a function")
    if "group" in entry.entries():
        fields = entry.fields(("group", "arguments"), ("entry", "variants", *_COMMON))
        reference, *variants = _sides(name, fields, groups)
        function = _function(name, reference.name, fields)
    else:
        fields = entry.fields(("reference", "variants", "arguments"), ("headers", *_COMMON))
        reference = read_symbol(fields["reference"])
        function = _function(name, reference.name, fields)
        variants = [_variant(one, function) for one in fields["variants"].items()]
    if not variants:
        fields["variants"].refuse(f"{name} has no variant")
    seen = {reference.kind}
    for variant in variants:
        if variant.kind in seen:
            variant.place.refuse(f"{name} names {variant.name} twice")
        seen.add(variant.kind)
    items = *listed(fields, "arguments"), *listed(fields, "locals")
    returns = fields.get("returns", fields["arguments"])
    headers = listed(fields, "headers")
    return Declared(function, reference, (*variants,), fields["arguments"], returns, items, headers)


def _function(name: str, reference: str, fields: Fields) -> Function:
    def texts(key: str) -> tuple[str, ...]:
        return tuple(" ".join(item.prose().split()) for item in listed(fields, key))

    arguments = fields["arguments"]
    items = *listed(fields, "arguments"), *listed(fields, "locals")
    terms = fields["tolerance"].fields((), TOLERANCES) if "tolerance" in fields else {}
    function = Function(
        name,
        reference,
        texts("arguments"),
        " ".join(fields["returns"].text().split()) if "returns" in fields else "void",
        tuple((kind, terms[kind].text()) for kind in TOLERANCES if kind in terms),
        texts("locals"),
        statements_in(fields, "before"),
        statements_in(fields, "after"),
    )
    for item, text in zip(items, (*function.arguments, *function.locals), strict=True):
        with blaming(item):
            parse_argument(text)
    for index, item in enumerate(items):
        with blaming(item):
            function.check_argument(index)
    for value, check in (
        (arguments, Function.check_extent),
        (fields.get("returns", arguments), Function.check_result),
        (fields.get("tolerance", arguments), Function.check_tolerance),
        (arguments, check_limits),
    ):
        with blaming(value):
            check(function)
    return function
