"""Variants that have no symbols of their own: the entries of a table, or copies of one source."""

from dataclasses import dataclass

from crosslane.config.functions.build import flags_in
from crosslane.config.functions.statements import SYMBOL
from crosslane.config.functions.values import (
    defines_in,
    listed,
    matching,
    needs_in,
    plain_name,
    statements_in,
)
from crosslane.config.yaml_file import Value

REFERENCE = "reference"
_MOST_SIDES = 32


@dataclass(frozen=True, eq=False)
class GroupMember:
    """How a group gets its reference, or one of its variants."""

    name: str
    place: Value
    needs: frozenset[str]
    init: tuple[str, ...]  # statements that fill a table
    defines: tuple[str, ...]  # of a copy, as NAME=VALUE
    flags: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    struct: str  # the type of a table that is no global variable
    sources: tuple[Value, ...]  # those that each side has a copy of
    sides: tuple[GroupMember, ...]  # the reference comes first

    @property
    def is_table(self) -> bool:
        return not self.sources


def read_group(name: str, value: Value) -> Group:
    fields = value.fields((REFERENCE, "variants"), ("struct", "sources"))
    sources = listed(fields, "sources")
    if sources and "struct" in fields:
        fields["struct"].refuse("a group is a table or has sources, and not both")
    variants = fields["variants"].entries()
    if not 0 < len(variants) <= _MOST_SIDES or REFERENCE in variants:
        fields["variants"].refuse(f"it takes 1 to {_MOST_SIDES} variants, none named {REFERENCE}")
    members = {REFERENCE: fields[REFERENCE], **variants}
    sides = (_side(side, entry, is_copy=bool(sources)) for side, entry in members.items())
    struct = matching(fields["struct"], SYMBOL, "name of a type") if "struct" in fields else ""
    return Group(plain_name(name, value, "a group"), struct, sources, tuple(sides))


def _side(name: str, value: Value, *, is_copy: bool) -> GroupMember:
    needs = ("needs",) if name != REFERENCE else ()
    if is_copy:
        fields = value.fields((), (*needs, "defines", "flags"))
    else:
        fields = value.fields(("init",), needs)
    flags, forced = flags_in(fields)
    if forced:
        forced[0].refuse("-include cannot stand here", "Put it among the file's own flags.")
    init = statements_in(fields, "init")
    plain_name(name, value, "a variant")
    return GroupMember(name, value, needs_in(fields), init, defines_in(fields), flags)
