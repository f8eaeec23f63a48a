"""Structs whose size or layout differs between two binaries, read from DWARF."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from elftools.elf.elffile import ELFFile

from crosslane.toolchain.machine_code import unit_source

_RECORDS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_SCOPES = ("DW_TAG_subprogram", "DW_TAG_lexical_block")
# Function bodies are most of the DWARF, and reading those of a large unit would take minutes.
_MAX_UNIT_WITH_LOCAL_TYPES = 100_000
_POINTER_BYTES = 8
_MAX_FIELDS = 6  # in a report


class StructChange(TypedDict):
    name: str
    base_size: int
    head_size: int
    fields: list[str]  # what happened to them, the causes first


@dataclass(frozen=True)
class _Field:
    type: str
    offset: int  # in bits, as is the size
    size: int


@dataclass(frozen=True)
class _Layout:
    size: int
    fields: dict[str, _Field]


def compare_structs(
    base: Path, head: Path, is_reached: Callable[[str], bool]
) -> list[StructChange]:
    old, new = _layouts(base, is_reached), _layouts(head, is_reached)
    changes: list[StructChange] = []
    for name, unit in sorted(old.keys() & new.keys()):
        before, after = old[name, unit], new[name, unit]
        fields = list(_field_changes(before.fields, after.fields))
        if not fields and before.size != after.size:
            fields = ["its alignment changed"]
        change = StructChange(name=name, base_size=before.size, head_size=after.size, fields=fields)
        if fields and change not in changes:
            changes.append(change)
    return changes


def describe_struct(struct: StructChange) -> str:
    before, after, fields = struct["base_size"], struct["head_size"], struct["fields"]
    if before == after:
        size = f"has another layout in its {after:,} bytes"
    else:
        size = f"{'grew' if after > before else 'shrank'} from {before:,} to {after:,} bytes"
    more = [f"and {len(fields) - _MAX_FIELDS} more"] if len(fields) > _MAX_FIELDS else []
    return f"Struct {struct['name']} {size}: {'; '.join(fields[:_MAX_FIELDS] + more)}."


def _field_changes(old: dict[str, _Field], new: dict[str, _Field]) -> Iterator[str]:
    def place(field: _Field) -> str:
        return f"{field.type}, {_amount(field.size)} at offset {field.offset / 8:g}"

    def spans(fields: dict[str, _Field]) -> list[tuple[int, int]]:
        return [(field.offset, field.size) for field in fields.values()]

    common = [name for name in new if name in old]
    moved = [name for name in common if old[name].offset != new[name].offset]
    if spans(old) == spans(new) and not moved:  # a new name is no new layout
        return
    yield from (f"{name} is new ({place(new[name])})" for name in new if name not in old)
    yield from (f"{name} is gone ({place(old[name])})" for name in old if name not in new)
    for name in (name for name in common if old[name].size != new[name].size):
        before, after = (f"{one.type} ({_amount(one.size)})" for one in (old[name], new[name]))
        yield f"{name} went from {before} to {after}"
    for name in moved:
        yield f"{name} moved from offset {old[name].offset / 8:g} to {new[name].offset / 8:g}"


def _amount(bits: int) -> str:
    count, unit = (bits, "bit") if bits % 8 else (bits // 8, "byte")
    return f"{count} {unit}{'s' if count != 1 else ''}"


def _layouts(path: Path, is_reached: Callable[[str], bool]) -> dict[tuple[str, str], _Layout]:
    """By name and unit, since two units may each have a struct of one name."""
    layouts = {}
    with path.open("rb") as file:
        for unit in ELFFile(file).get_dwarf_info(relocate_dwarf_sections=False).iter_CUs():
            source = unit_source(unit)
            if is_reached(source):
                is_small = unit.size <= _MAX_UNIT_WITH_LOCAL_TYPES
                for name, record in _records(unit.get_top_DIE(), "", is_small):
                    layouts[name, source] = _Layout(_size(record), dict(_fields(record, 0)))
    return layouts


def _records(scope: Any, prefix: str, with_local_types: bool) -> Iterator[tuple[str, Any]]:
    for entry in scope.iter_children():
        name = _name(entry)
        if name == "std" or name.startswith("__"):
            continue
        record = _type(entry) if entry.tag == "DW_TAG_typedef" else entry
        is_record = record and record.tag in _RECORDS and "DW_AT_byte_size" in record.attributes
        if is_record and name and (record is entry or not _name(record)):
            yield prefix + name, record
        is_scope = entry.tag in (*_RECORDS, "DW_TAG_namespace")
        is_local_scope = with_local_types and entry.tag in _SCOPES
        if (is_scope or is_local_scope) and entry.has_children:
            yield from _records(entry, f"{prefix}{name}::" if name else prefix, with_local_types)


def _fields(record: Any, start: int) -> Iterator[tuple[str, _Field]]:
    for member in record.iter_children():
        is_member = member.tag in ("DW_TAG_member", "DW_TAG_inheritance")
        if not is_member or "DW_AT_declaration" in member.attributes:
            continue
        kind = _type(member)
        offset = start + 8 * _number(member, "data_member_location")
        offset += _number(member, "data_bit_offset")
        if not _name(member) and not _name(kind) and kind.tag in _RECORDS:
            yield from _fields(kind, offset)
        else:
            size = _number(member, "bit_size") or 8 * _size(kind)
            yield _name(member) or _spell(kind), _Field(_spell(kind), offset, size)


def _name(entry: Any) -> str:
    name = entry.attributes.get("DW_AT_name")
    return str(name.value.decode(errors="replace")) if name else ""


def _number(entry: Any, attribute: str) -> int:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return found.value if found and isinstance(found.value, int) else 0


def _type(entry: Any) -> Any:
    return entry.get_DIE_from_attribute("DW_AT_type") if "DW_AT_type" in entry.attributes else None


def _extent(dimension: Any) -> int:
    if count := _number(dimension, "count"):
        return count
    is_bounded = "DW_AT_upper_bound" in dimension.attributes
    return _number(dimension, "upper_bound") + 1 if is_bounded else 0


def _size(kind: Any) -> int:
    if kind is None or "DW_AT_byte_size" in kind.attributes:
        return _number(kind, "byte_size") if kind else 0
    if kind.tag.endswith(("pointer_type", "reference_type")):
        return _POINTER_BYTES
    count = math.prod(map(_extent, kind.iter_children())) if kind.tag.endswith("array_type") else 1
    return count * _size(_type(kind))


def _spell(kind: Any) -> str:
    if kind is None or _name(kind):
        return _name(kind) if kind else "void"
    if kind.tag in _RECORDS or kind.tag == "DW_TAG_subroutine_type":
        return str(kind.tag.split("_")[2])
    if kind.tag == "DW_TAG_array_type":
        return _spell(_type(kind)) + "".join(f"[{_extent(one)}]" for one in kind.iter_children())
    return _spell(_type(kind)) + (" *" if kind.tag == "DW_TAG_pointer_type" else "")
